"""Frozen replacements for scikit-learn's classifiers and regressors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from evofeat.classifiers.kernels import count_votes
from evofeat.models.functions import Function, Trees
from evofeat.models.transformers import FrozenStep
from evofeat.problems.numerics.array_types import Array


@dataclass(eq=False, repr=False)
class _Predictor(FrozenStep):
    function: Function

    def _compute_outputs(self, X: ArrayLike) -> Array:
        is_tree = isinstance(self.function, Trees)
        return self.function(self._validate_input(X, allow_nan=is_tree, allow_sparse=not is_tree))


@dataclass(eq=False, repr=False)
class Regressor(RegressorMixin, _Predictor):
    """Predict `function` times `scale` plus `centre`."""

    centre: float = 0.0
    scale: float = 1.0

    def predict(self, X: ArrayLike) -> Array:
        """Return one value for each row, or several if there were several targets."""
        values = self._compute_outputs(X) * self.scale + self.centre
        return values[:, 0] if values.shape[1] == 1 else values


@dataclass(eq=False, repr=False)
class Classifier(ClassifierMixin, _Predictor):
    """Predict the class with the highest output.

    `outputs` is their type: "margins", "logits" or "probabilities". A single margin or
    logit is that of the second of two classes.
    """

    classes_: Array
    outputs: str

    def predict(self, X: ArrayLike) -> Array:
        """Return the class of each row."""
        values = self._compute_outputs(X)
        is_binary = values.shape[1] < len(self.classes_)
        indices = (values[:, 0] > 0).astype(int) if is_binary else values.argmax(axis=1)
        return np.asarray(self.classes_[indices])

    @available_if(lambda self: self.outputs != "probabilities")  # type: ignore[untyped-decorator]
    def decision_function(self, X: ArrayLike) -> Array:
        """Return margins of shape (n_rows, n_classes), or (n_rows,) for two classes."""
        values = self._compute_outputs(X)
        return values[:, 0] if values.shape[1] == 1 else values

    @available_if(lambda self: self.outputs != "margins")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Array:
        """Return probabilities of shape (n_rows, n_classes)."""
        values = self._compute_outputs(X)
        if self.outputs == "probabilities":
            return values
        return np.asarray(
            expit(np.hstack([-values, values])) if values.shape[1] == 1 else softmax(values, axis=1)
        )


@dataclass(eq=False, repr=False)
class PairwiseClassifier(ClassifierMixin, _Predictor):
    """Predict the class with the most one-versus-one votes, as a multiclass `SVC` does.

    Ties go to the first class, or with `break_ties` to the one with the largest margins.
    """

    classes_: Array
    break_ties: bool

    def predict(self, X: ArrayLike) -> Array:
        """Return the class of each row."""
        scores = self.decision_function(X)
        return np.asarray(self.classes_[(scores if self.break_ties else scores.round()).argmax(1)])

    def decision_function(self, X: ArrayLike) -> Array:
        """Return each class's votes, plus a term in (-1/3, 1/3) for its margins."""
        return count_votes(self._compute_outputs(X), len(self.classes_))
