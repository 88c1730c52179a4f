"""The base of classifiers whose probabilities and threshold are fitted on held-out groups."""

from collections.abc import Hashable, Iterable
from numbers import Integral
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from evofeat.algorithms.errors import InputError
from evofeat.classifiers.calibration import Calibration, HeldOutScores, split_inner_folds
from evofeat.classifiers.thresholds import OperatingPoint, average_by_group
from evofeat.preprocessing import Matrix
from evofeat.problems.numerics.array_types import Array, FloatArray, IndexArray

type RandomStateLike = int | np.random.RandomState | None
type Split = tuple[IndexArray, IndexArray]

FLOAT_INPUT = frozendict(dtype=(np.float64, np.float32), accept_sparse="csr")


class TrainingData(NamedTuple):
    """Validated arguments of `fit`. `weights` is None if no `sample_weight` was given."""

    X: Matrix
    y: Array
    groups: IndexArray | None
    weights: FloatArray | None

    @classmethod
    def validate(
        cls,
        estimator: BaseEstimator,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None,
        sample_weight: ArrayLike | None,
    ) -> Self:
        """Return the data without its rows of zero weight, and with `groups` as integer codes."""
        matrix, targets = validate_data(estimator, X, y, **FLOAT_INPUT)
        for name, values in (("groups", groups), ("sample_weight", sample_weight)):
            if values is not None and (shape := np.asarray(values).shape) != targets.shape:
                raise InputError(f"{name} must have shape {targets.shape}, got {shape}")
        codes = None
        if groups is not None:
            codes = np.unique(np.asarray(groups).astype(str), return_inverse=True)[1]
        if sample_weight is None:
            return cls(matrix, targets, codes, None)
        weights = np.asarray(sample_weight, dtype=float)
        if not np.isfinite(weights).all() or weights.min() < 0 or not weights.any():
            raise InputError("sample_weight must be finite and >= 0, and not all weights zero")
        rows = slice(None) if weights.all() else np.flatnonzero(weights)
        groups_kept = None if codes is None else codes[rows]
        return cls(matrix[rows], targets[rows], groups_kept, weights[rows])

    @property
    def row_weights(self) -> FloatArray:
        """The weight of each row."""
        return np.ones(len(self.y)) if self.weights is None else self.weights


def make_generator(random_state: RandomStateLike) -> np.random.Generator:
    """Return a generator for `random_state`. None is seed 0, so that fitting is deterministic."""
    if random_state is None or isinstance(random_state, Integral):
        return np.random.default_rng(int(random_state or 0))
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))


class BaseCalibratedClassifier(ClassifierMixin, BaseEstimator):
    """Fits `calibration_` and `threshold_` on the held-out class scores of a subclass."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    calibrate: bool
    sensitivity: float | None
    specificity: float | None
    positive: Hashable
    random_state: RandomStateLike

    @property
    def operating_point(self) -> OperatingPoint:
        """The settings that fix the threshold."""
        return OperatingPoint(self.sensitivity, self.specificity, self.positive)

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the classifier on all rows, and its probabilities and threshold on inner folds.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            The features.
        y : array of shape (n_samples,)
            The class labels.
        sample_weight : array of shape (n_samples,), default=None
            The weight of each row.
        groups : array of shape (n_samples,), default=None
            Rows of one group, such as a speaker, are held out together. If the class belongs to
            the group, a fixed sensitivity or specificity holds for the groups' mean scores.
        """
        point = self.operating_point
        point.validate(self.calibrate)
        data = TrainingData.validate(self, X, y, groups, sample_weight)
        check_classification_targets(data.y)
        self.classes_, labels = np.unique(data.y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"y must have at least 2 classes, got 1 class: {self.classes_[0]}")
        if point.is_fixed:
            point.find_target_class(self.classes_)  # Fails before the training, not after it.
        rng = make_generator(self.random_state)
        splits = split_inner_folds(labels, data.groups, rng) if self.calibrate else []
        results = list(self._fit_models(data, labels, splits, rng))
        self.calibration_, self.threshold_ = None, 0.0
        if self.calibrate:
            rows = np.concatenate([labels[:0], *(rows for rows, _ in results)])
            scores = np.vstack([np.empty((0, len(self.classes_))), *(s for _, s in results)])
            held_out = HeldOutScores(scores, labels[rows], data.row_weights[rows])
            priors = np.bincount(labels, data.row_weights) / data.row_weights.sum()
            self.calibration_ = Calibration.fit(held_out, priors)
            if point.is_fixed:
                by_group = average_by_group(held_out, rows, labels, data.groups)
                self.threshold_ = point.choose_threshold(by_group, self.classes_)
            elif (
                len(set(held_out.labels)) == len(self.classes_) == 2
                and self._maximises_mean_recall()
            ):
                self.threshold_ = self.calibration_.compute_balanced_threshold()
        return self

    def decision_function(self, X: ArrayLike) -> FloatArray:
        """Return scores of shape (n_samples, n_classes).

        For two classes the shape is (n_samples,), and `threshold_` is subtracted, so that the
        second class is predicted where the score is positive.
        """
        matrix = self._validate_input(X)
        if len(self.classes_) > 2:
            return self._compute_multiclass_decision(matrix)
        scores = self._compute_scores(matrix)
        return np.asarray(scores[:, 1] - scores[:, 0] - self.threshold_)

    def predict(self, X: ArrayLike) -> Array:
        """Return the class of each row, which need not be the most probable class."""
        decision = self.decision_function(X)
        indices = (
            (decision > 0).astype(int) if decision.ndim == 1 else self._choose_classes(decision)
        )
        return np.asarray(self.classes_[indices])

    @available_if(lambda self: self.calibrate)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """Return (n_samples, n_classes) probabilities, under the training class frequencies."""
        scores = self._compute_scores(self._validate_input(X))
        if self.calibration_ is None:
            raise InputError("predict_proba requires a fit with calibrate=True")
        return self.calibration_.compute_probabilities(scores)

    def _validate_input(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **FLOAT_INPUT)

    def _fit_models(
        self, data: TrainingData, labels: IndexArray, splits: list[Split], rng: np.random.Generator
    ) -> Iterable[tuple[IndexArray, FloatArray]]:
        """Fit the final model, and return held-out row indices with their class scores."""
        raise NotImplementedError

    def _compute_scores(self, X: Matrix) -> FloatArray:
        """Return the final model's class scores, of shape (n_samples, n_classes)."""
        raise NotImplementedError

    def _compute_multiclass_decision(self, X: Matrix) -> FloatArray:
        return self._compute_scores(X)

    def _choose_classes(self, decision: FloatArray) -> IndexArray:
        return np.asarray(decision.argmax(axis=1))

    def _maximises_mean_recall(self) -> bool:
        """Return whether the default threshold should maximise the mean recall."""
        return True


def expand_binary_margins(margins: FloatArray) -> FloatArray:
    """Return the (n_rows, 2) class scores whose difference is `margins`."""
    return np.column_stack([-margins / 2, margins / 2])
