"""Conversion of any scikit-learn scorer to an error, which is 0 for perfect predictions."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import check_scoring

from evofeat.algorithms.errors import InputError
from evofeat.problems.numerics.array_types import Array, FloatArray
from evofeat.problems.selection.wrapper.dataset import Dataset

type Scorer = Callable[..., float]


def make_scorer(estimator: BaseEstimator, scoring: str | Scorer | None) -> Scorer:
    """Return scikit-learn's scorer for `scoring`."""
    try:
        scorer: Scorer = check_scoring(estimator, scoring)
    except ValueError as error:
        raise InputError(f"invalid scoring={scoring!r}: {error}") from error
    return scorer


def find_perfect_score(scorer: Scorer, dataset: Dataset) -> float:
    """Return the score of perfect predictions, or 0 if `scorer` needs more than predictions."""
    y = dataset.y
    oracle = _OracleClassifier() if dataset.is_classification else _OracleRegressor()
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        if np.isfinite(score := float(scorer(oracle.fit(None, y), np.zeros((len(y), 1)), y))):
            return round(score, 9)  # Log loss clips its probabilities.
    return 0.0


class _Oracle(BaseEstimator):
    """Predicts the target that it was fitted on."""

    def fit(self, X: object, y: Array) -> Self:
        self.y_, self.classes_ = y, np.unique(y)
        return self

    def predict(self, X: object) -> Array:
        return self.y_


class _OracleRegressor(RegressorMixin, _Oracle):
    pass


class _OracleClassifier(ClassifierMixin, _Oracle):
    def predict_proba(self, X: object) -> FloatArray:
        return np.asarray(self.y_[:, None] == self.classes_, float)

    def decision_function(self, X: object) -> FloatArray:
        margins = 2 * self.predict_proba(X) - 1
        return margins[:, 1] if len(self.classes_) == 2 else margins
