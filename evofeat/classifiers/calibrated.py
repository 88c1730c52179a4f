"""Calibrated probabilities and a fitted threshold for any classifier."""

from collections.abc import Hashable, Iterable

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, get_tags

from evofeat.classifiers.base import (
    BaseCalibratedClassifier,
    RandomStateLike,
    Split,
    TrainingData,
    expand_binary_margins,
)
from evofeat.preprocessing import Matrix
from evofeat.problems.numerics.array_types import FloatArray, IndexArray

_PROBABILITY_OFFSET = 1e-3  # Keeps the logarithm of a zero probability finite.


class CalibratedClassifier(BaseCalibratedClassifier):
    """Any classifier, with probabilities and a two-class threshold fitted on held-out groups.

    Parameters
    ----------
    estimator : classifier
        Needs `decision_function` or `predict_proba`. It is fitted once per inner fold, and once
        on all rows.
    calibrate : bool, default=True
        False omits the inner folds, `predict_proba` and the threshold.
    sensitivity, specificity : float, default=None
        See `make_classifier`.
    positive : class label, default=None
        See `make_classifier`.
    random_state : int, RandomState or None, default=None
        The seed of the inner folds. None is 0.

    Attributes
    ----------
    estimator_ : classifier
        `estimator`, fitted on all rows.
    calibration_ : Calibration or None
        The mapping from scores to probabilities.
    threshold_ : float
        The score above which the second of two classes is predicted.
    """

    _saved = ("estimator_", "classes_", "calibration_", "threshold_")

    def __init__(
        self,
        estimator: BaseEstimator,
        *,
        calibrate: bool = True,
        sensitivity: float | None = None,
        specificity: float | None = None,
        positive: Hashable = None,
        random_state: RandomStateLike = None,
    ) -> None:
        self.estimator = estimator
        self.calibrate = calibrate
        self.sensitivity = sensitivity
        self.specificity = specificity
        self.positive = positive
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = get_tags(self.estimator).input_tags.sparse
        return tags

    def _fit_models(
        self, data: TrainingData, labels: IndexArray, splits: list[Split], rng: np.random.Generator
    ) -> Iterable[tuple[IndexArray, FloatArray]]:
        def fit_estimator(rows: IndexArray | slice) -> BaseEstimator:
            estimator = clone(self.estimator)
            if hasattr(estimator, "n_neighbors"):  # A fold of a tiny table may have fewer rows.
                estimator.set_params(n_neighbors=min(estimator.n_neighbors, len(labels[rows])))
            params = {} if data.weights is None else {"sample_weight": data.weights[rows]}
            return estimator.fit(data.X[rows], data.y[rows], **params)

        self.estimator_ = fit_estimator(slice(None))
        return [
            (test, _score_classes(fit_estimator(train), data.X[test])) for train, test in splits
        ]

    def _compute_scores(self, X: Matrix) -> FloatArray:
        return _score_classes(self.estimator_, X)


def _score_classes(classifier: BaseEstimator, X: Matrix) -> FloatArray:
    # A loaded network also has `decision_function`, so `predict_proba` takes precedence.
    if hasattr(classifier, "predict_proba"):
        return np.asarray(np.log(classifier.predict_proba(X) + _PROBABILITY_OFFSET), dtype=float)
    scores = np.asarray(classifier.decision_function(X), dtype=float)
    return expand_binary_margins(scores) if scores.ndim == 1 else scores
