"""Fitness classifiers for spline banks. Each predicts the labels of a split's test rows."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.svm import SVC

from evofeat.algorithms.errors import InputError
from evofeat.problems.filterbank.ridge import compute_held_out_outputs, standardise_columns
from evofeat.problems.filterbank.splits import Split
from evofeat.problems.numerics.array_types import (
    FloatArray,
    IndexArray,
)

type FitnessClassifier = Callable[[FloatArray, IndexArray, Split], IndexArray]

_MAX_KERNEL_ROWS = 4000  # Bounds the memory of a precomputed kernel matrix.


def make_fitness_classifier(estimator: BaseEstimator | str | None, seed: int) -> FitnessClassifier:
    """Return the fitness classifier for None (the paper's SVM), "ridge" or an estimator."""
    if estimator is None:
        return predict_cubic_svm
    if isinstance(estimator, str) and estimator == "ridge":
        return predict_quadratic_ridge
    if (
        isinstance(estimator, str)
        or not hasattr(estimator, "get_params")
        or not is_classifier(estimator)
    ):
        raise InputError(f"estimator must be None, 'ridge' or a classifier, got {estimator!r}")
    parameters = estimator.get_params()
    unseeded = [n for n in parameters if n.endswith("random_state") and parameters[n] is None]
    return partial(
        _predict_with_estimator, clone(estimator).set_params(**dict.fromkeys(unseeded, seed))
    )


def predict_cubic_svm(features: FloatArray, labels: IndexArray, split: Split) -> IndexArray:
    """Standardise, then use `SVC(kernel="poly", degree=3, coef0=1)`.

    The classifier of Vignolo et al., section 4.2. Resampling counts become sample weights, which
    gives the same SVM from fewer rows.
    """
    scaled = standardise_columns(features, _get_row_weights(split, len(labels)))
    gamma = 1 / max(int(scaled.any(axis=0).sum()), 1)
    train, test = scaled[split.train], scaled[split.test]
    if len(train) > _MAX_KERNEL_ROWS:
        svm = SVC(kernel="poly", degree=3, coef0=1, gamma=gamma, random_state=0)
    else:
        svm = SVC(kernel="precomputed", random_state=0)
        train, test = (_compute_cube(rows @ (gamma * train.T) + 1) for rows in (train, test))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return np.asarray(svm.fit(train, labels[split.train], split.counts).predict(test))


def predict_quadratic_ridge(features: FloatArray, labels: IndexArray, split: Split) -> IndexArray:
    """Predict by ridge regression on features and pairwise products, in time linear in rows."""
    weights = _get_row_weights(split, len(labels))
    scaled = np.clip(standardise_columns(features, weights), -5, 5)
    first, second = np.triu_indices(scaled.shape[1])
    # The products' scale is that of a polynomial kernel with gamma = 1 / features.
    products = scaled[:, first] * (scaled / np.sqrt(scaled.shape[1]))[:, second]
    terms = np.hstack([scaled, products])
    outputs = compute_held_out_outputs(
        terms, labels, weights, [split.test], penalty=scaled.shape[1]
    )
    return np.asarray(outputs[split.test].argmax(axis=1))


def _predict_with_estimator(
    estimator: BaseEstimator, features: FloatArray, labels: IndexArray, split: Split
) -> IndexArray:
    rows = np.repeat(split.train, split.counts)
    fitted = clone(estimator).fit(features[rows], labels[rows])
    return np.asarray(fitted.predict(features[split.test]))


def _get_row_weights(split: Split, n_rows: int) -> FloatArray:
    return np.asarray(np.bincount(split.train, split.counts, n_rows), dtype=float)


def _compute_cube(values: FloatArray) -> FloatArray:
    return values * values * values  # Several times faster than `values**3`.
