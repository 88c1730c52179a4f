import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline

from evofeat import GainRatioSelector, InputError, compare, make_classifier
from evofeat.validation import check_class_target, check_dataset_target

RATINGS = np.arange(1, 5.1, 0.25)


def is_accepted(check, y):
    try:
        check(y)
    except InputError:
        return False
    return True


@pytest.mark.parametrize(
    ("y", "by_estimator", "as_dataset"),
    [
        (np.repeat(RATINGS, 4), False, False),
        (np.repeat(RATINGS, 100).astype(str), False, False),
        (np.arange(120), False, False),
        (np.repeat(np.arange(30), 2), True, False),
        (np.repeat(RATINGS[:6], 2), True, False),
        (np.repeat(["1.1", "1.10", "1.2", "1.20", "2.1", "2.10"], 3), True, True),
        (np.repeat(np.arange(30), 3), True, True),
        ([f"class {index}" for index in range(30)], True, True),
        ([0.5, 1.5], True, True),
    ],
)
def test_detects_continuous_target(y, by_estimator, as_dataset):
    assert is_accepted(check_class_target, y) == by_estimator
    assert is_accepted(check_dataset_target, y) == as_dataset


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize(("class_count", "fold_count"), [(12, 5), (12, 2), (30, 2)])
def test_estimator_accepts_training_folds_of_accepted_target(class_count, fold_count):
    y = np.repeat(np.arange(class_count), 3)
    X = y[:, None] + np.random.default_rng(0).normal(0, 0.3, (len(y), 3))
    pipeline = make_pipeline(GainRatioSelector(), make_classifier(calibrate=False))
    assert len(compare({"svm": pipeline}, X, y, folds=fold_count).predictions) == len(y)


@pytest.mark.parametrize(("class_count", "is_warned"), [(20, False), (21, True)])
def test_compare_warns_of_many_numeric_classes(class_count, is_warned):
    y = np.repeat(np.arange(class_count), 5)
    X = np.random.default_rng(0).normal(size=(len(y), 2))
    warnings = compare({"dummy": DummyClassifier()}, X, y).warnings
    assert any("--task regression" in warning for warning in warnings) == is_warned
