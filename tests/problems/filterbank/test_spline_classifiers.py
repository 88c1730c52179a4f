import numpy as np
import pytest
from sklearn.datasets import make_circles, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from evofeat.problems.filterbank.spline import classifiers
from evofeat.problems.filterbank.spline.classifiers import (
    make_fitness_classifier,
    predict_cubic_svm,
    predict_quadratic_ridge,
)
from evofeat.problems.filterbank.splits import draw_split

X, Y = make_classification(500, 12, n_informative=6, n_classes=4, scale=None, random_state=0)
SPLIT = draw_split(Y, None, np.random.default_rng(0))


@pytest.mark.parametrize("kernel_rows", [0, 4000])
def test_weighted_svm_matches_svm_on_resampled_rows(monkeypatch, kernel_rows):
    monkeypatch.setattr(classifiers, "_MAX_KERNEL_ROWS", kernel_rows)
    reference = make_fitness_classifier(
        make_pipeline(StandardScaler(), SVC(kernel="poly", coef0=1)), 0
    )
    assert np.array_equal(predict_cubic_svm(X, Y, SPLIT), reference(X, Y, SPLIT))


def test_quadratic_ridge_separates_circles():
    rings, labels = make_circles(300, noise=0.05, factor=0.4, random_state=0)
    split = draw_split(labels, None, np.random.default_rng(0))
    assert np.array_equal(predict_quadratic_ridge(rings, labels, split), labels[split.test])


def test_seeds_unseeded_classifier():
    forest = RandomForestClassifier(1)
    first, repeated, other = (
        make_fitness_classifier(forest, seed)(X, Y, SPLIT) for seed in (0, 0, 1)
    )
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("estimator", ["svm", Ridge()])
def test_rejects_non_classifier(estimator):
    with pytest.raises(ValueError, match="or a classifier"):
        make_fitness_classifier(estimator, 0)
