import numpy as np
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import recall_score

from evofeat import InputError, make_classifier
from evofeat.classifiers.calibration import Calibration, HeldOutScores, split_inner_folds
from evofeat.classifiers.factories import CLASSIFIER_NAMES
from evofeat.fitting import fit_steps


def draw_table(row_count, prevalence, seed, column_count=8, shift=1.5):
    rng = np.random.default_rng(seed)
    is_present = np.arange(row_count) < prevalence * row_count
    X = rng.normal(size=(row_count, column_count))
    X[:, :4] += is_present[:, None] * shift / 2
    return X, np.where(is_present, "ill", "well")


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 7)), min_size=2, max_size=40))
def test_inner_folds_keep_every_class_in_training(pairs):
    labels, groups = (np.unique(values, return_inverse=True)[1] for values in np.transpose(pairs))
    splits = split_inner_folds(labels, groups, np.random.default_rng(0))
    held_out = [row for _, test in splits for row in test]
    assert sorted(held_out) == np.flatnonzero(np.bincount(labels)[labels] > 1).tolist()
    for train, test in splits:
        assert set(labels[train]) == set(labels)
        assert set(train).isdisjoint(test)


def test_one_class_groups_are_held_out_whole():
    groups = np.repeat(np.arange(12), 5)
    splits = split_inner_folds((groups < 2).astype(int), groups, np.random.default_rng(0))
    assert len(splits) == 5
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in splits)


def test_calibration_recovers_a_logistic_model():
    rng = np.random.default_rng(0)
    margins = rng.normal(size=20_000)
    labels = (rng.random(20_000) < expit(3 * margins - 4)).astype(int)
    priors = np.bincount(labels) / len(labels)
    held_out = HeldOutScores(np.outer(margins, [-0.5, 0.5]), labels, np.ones(len(labels)))
    calibration = Calibration.fit(held_out, priors)
    probabilities = calibration.compute_probabilities(held_out.scores)[:, 1]
    np.testing.assert_allclose(probabilities, expit(3 * margins - 4), atol=0.02)
    threshold = (np.log(priors[1] / priors[0]) + 4) / 3
    assert calibration.compute_balanced_threshold() == pytest.approx(threshold, abs=0.02)


def test_groups_prevent_confidence_from_memorised_speakers():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 8)
    X, y = rng.normal(size=(60, 30))[groups] + rng.normal(0, 0.2, (480, 30)), groups % 2
    forwarded, routed, ungrouped = (make_classifier() for _ in range(3))
    fit_steps([forwarded], X[:320], y[:320], groups[:320])
    with sklearn.config_context(enable_metadata_routing=True):
        routed.fit(X[:320], y[:320], groups=groups[:320])
    ungrouped.fit(X[:320], y[:320])
    np.testing.assert_array_equal(forwarded.predict_proba(X), routed.predict_proba(X))
    assert routed.predict_proba(X[320:]).max(axis=1).mean() < 0.6
    assert ungrouped.predict_proba(X[320:]).max(axis=1).mean() > 0.7


@pytest.mark.parametrize("name", ["rbf", "knn"])
@pytest.mark.parametrize("labels", ["ab", "aab", "aaaaaaab", "aaabbbc", "aaaaaabb"])
def test_tiny_classes_give_probabilities(labels, name):
    y = np.array(list(labels))
    X = np.unique(y, return_inverse=True)[1][:, None] + np.linspace(0, 0.1, len(y))[:, None]
    model = make_classifier(name, calibrate=True)
    fit_steps([model], X, y, groups=y)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    np.testing.assert_array_equal(model.predict(X), y)


def test_balanced_classes_keep_the_svm_threshold():
    X, y = draw_table(200, 0.47, 0)
    assert make_classifier().fit(X, y)[-1].threshold_ == 0


@pytest.mark.parametrize("name", CLASSIFIER_NAMES)
def test_threshold_balances_the_recalls_of_imbalanced_classes(name):
    (X, y), (X_test, y_test) = (draw_table(size, 0.1, size, 30, 2.5) for size in (400, 3000))
    model = make_classifier(name, calibrate=True).fit(X, y)
    predicted = model.predict(X_test)
    assert recall_score(y_test, predicted, average=None).min() > 0.55
    np.testing.assert_array_equal(predicted == "well", model.decision_function(X_test) > 0)
    np.testing.assert_array_equal(predicted == "ill", model.predict_proba(X_test)[:, 0] > 0.1)


def test_default_svm_without_calibration_misses_the_minority_class():
    (X, y), (X_test, y_test) = (draw_table(size, 0.1, size, 100) for size in (400, 2000))
    recalls = [
        recall_score(y_test, model.fit(X, y).predict(X_test), pos_label="ill")
        for model in (make_classifier(calibrate=False), make_classifier())
    ]
    assert recalls[0] < 0.25
    assert recalls[1] > 0.5


@pytest.mark.parametrize("name", ["rbf", "logistic"])
@pytest.mark.parametrize(
    ("options", "label"),
    [
        ({"sensitivity": 0.9, "positive": "ill"}, "ill"),
        ({"specificity": 0.9, "positive": "ill"}, "well"),
        ({"sensitivity": 0.9}, "ill"),
        ({"sensitivity": 0.9, "positive": "well"}, "well"),
    ],
)
def test_fixed_recall_is_reached_on_new_rows(name, options, label):
    (X, y), (X_test, y_test) = (draw_table(size, 0.3, size) for size in (1000, 5000))
    predicted = make_classifier(name, **options).fit(X, y).predict(X_test)
    assert recall_score(y_test, predicted, pos_label=label) == pytest.approx(0.9, abs=0.035)


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({"sensitivity": 90}, "aabb", "sensitivity must be a fraction > 0 and < 1, got 90"),
        ({"sensitivity": 0.9, "specificity": 0.9}, "aabb", "either sensitivity or specificity"),
        ({"specificity": 0.9, "calibrate": False}, "aabb", "require calibrate=True"),
        ({"sensitivity": 0.9, "positive": "c"}, "aabb", "no class 'c'"),
        ({"sensitivity": 0.9}, "aabc", "require 2 classes, got 3"),
        ({"sensitivity": 0.9}, "aaab", "class b requires at least 2 rows"),
    ],
)
def test_invalid_operating_point_is_named(options, labels, message):
    with pytest.raises(InputError, match=message):
        make_classifier(**options).fit(np.eye(4), list(labels))


@pytest.mark.parametrize("is_group_target", [True, False])
def test_fixed_recall_holds_for_unit_that_has_the_class(is_group_target):
    def draw_groups(group_count):
        rng, groups = np.random.default_rng(group_count), np.repeat(np.arange(group_count), 5)
        y = (groups if is_group_target else np.arange(len(groups))) % 2
        return rng.normal(size=(len(y), 2)) + 0.5 * y[:, None], y, groups

    (X, y, groups), (X_test, y_test, _) = draw_groups(300), draw_groups(2000)
    model = make_classifier("logistic", sensitivity=0.8)
    fit_steps(list(model), X, y, groups)
    margins = model.decision_function(X_test[y_test == 1])
    if is_group_target:
        margins = margins.reshape(-1, 5).mean(axis=1)
    assert np.mean(margins > 0) == pytest.approx(0.8, abs=0.07)
