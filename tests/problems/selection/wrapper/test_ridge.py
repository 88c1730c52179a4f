import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.datasets import make_classification, make_regression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.preprocessing import scale

from evofeat.problems.selection.wrapper import ridge
from evofeat.problems.selection.wrapper.dataset import Dataset, make_inner_splits
from evofeat.problems.selection.wrapper.ridge import RidgeValidator, compute_penalty

# (rows, columns, mask size): precomputed Gram matrices, LAPACK, then primal and dual systems.
SHAPES = [(120, 20, 7), (200, 150, 140), (60, 1500, 9), (60, 1500, 300)]


def draw_mask(n_features, size):
    return np.random.default_rng(size).permutation(n_features) < size


class ShrunkCovariance:
    def __init__(self, shrinkage):
        self.shrinkage = shrinkage

    def fit(self, X):
        scatter = np.cov(X.T, ddof=0) + self.shrinkage * np.eye(X.shape[1])
        self.covariance_ = scatter / (1 + self.shrinkage)


@pytest.mark.parametrize("n_classes", [3, 9])
@pytest.mark.parametrize(("n_rows", "n_features", "size"), SHAPES)
def test_classification_errors_match_shrunk_discriminant(n_rows, n_features, size, n_classes):
    X, y = make_classification(
        n_rows,
        n_features,
        n_informative=9,
        n_classes=n_classes,
        weights=np.r_[2, [1] * (n_classes - 1)] / (n_classes + 1),
        random_state=0,
    )
    dataset, mask = Dataset(X, y, make_inner_splits(y)), draw_mask(n_features, size)
    columns, weights = scale(X)[:, mask], 1 / np.bincount(y)[y]
    smooth, error_rates = [], []
    for train, test in dataset.splits:
        shrunk = ShrunkCovariance(compute_penalty(size, dataset))
        model = LinearDiscriminantAnalysis(
            "lsqr", priors=[1 / n_classes] * n_classes, covariance_estimator=shrunk
        )
        odds = model.fit(columns[train], y[train]).decision_function(columns[test])
        true_probabilities = softmax(ridge._LOGIT_SCALE * odds, axis=1)[
            np.arange(len(test)), y[test]
        ]
        smooth.append(np.average(1 - true_probabilities, weights=weights[test]))
        error_rates.append(np.average(odds.argmax(axis=1) != y[test], weights=weights[test]))
    assert_allclose(RidgeValidator(dataset)(mask[None])[0], smooth, rtol=1e-3)
    assert_allclose(RidgeValidator(dataset, smooth=False)(mask[None])[0], error_rates)


@pytest.mark.parametrize(("n_rows", "n_features", "size"), SHAPES)
def test_regression_errors_match_weighted_ridge(n_rows, n_features, size):
    X, y = make_regression(n_rows, n_features, noise=10, bias=50, random_state=0)
    sample_weight = np.random.default_rng(0).integers(1, 4, n_rows).astype(float)
    dataset = Dataset(X, y, make_inner_splits(y, is_classification=False), False, sample_weight)
    mask, predicted = draw_mask(n_features, size), np.empty(n_rows)
    columns = X[:, mask] / np.sqrt(np.cov(X[:, mask].T, aweights=sample_weight, ddof=0).diagonal())
    for train, test in dataset.splits:
        model = Ridge(float(compute_penalty(size, dataset) * sample_weight[train].sum()))
        predicted[test] = model.fit(columns[train], y[train], sample_weight[train]).predict(
            columns[test]
        )
    error = RidgeValidator(dataset)(mask[None])[0] @ dataset.split_weights
    assert error == pytest.approx(1 - r2_score(y, predicted, sample_weight=sample_weight), rel=1e-3)


def test_errors_are_independent_of_batch_and_n_jobs():
    X, y = make_classification(1500, 120, n_informative=9, n_classes=4, random_state=0)
    dataset = Dataset(X, y, make_inner_splits(y))
    masks = np.array([draw_mask(120, size) for size in range(1, 100)])
    serial = RidgeValidator(dataset)
    assert_array_equal(
        RidgeValidator(dataset, n_jobs=2)(masks), [serial(m[None])[0] for m in masks]
    )
