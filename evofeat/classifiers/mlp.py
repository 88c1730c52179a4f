"""The multilayer perceptron of Sidorov et al."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from evofeat.problems.numerics.array_types import Array, FloatArray


class SizedMLP(ClassifierMixin, BaseEstimator):
    """A network with one hidden layer of (features + classes) / 2 units.

    It trains for at most `max_iter` epochs without early stopping, whose validation split would
    ignore groups.
    """

    def __init__(self, *, max_iter: int = 200, random_state: int | None = None) -> None:
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train on `X` of shape (n_samples, n_features)."""
        features, labels = validate_data(self, X, y)
        self.classes_ = unique_labels(labels)
        self.network_ = MLPClassifier(
            ((features.shape[1] + len(self.classes_)) // 2,),
            activation="tanh",  # With two or three units, every ReLU can become inactive.
            learning_rate_init=0.01,
            max_iter=self.max_iter,
            random_state=self.random_state,
        )
        # Reaching `max_iter` is the stopping criterion.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.network_.fit(features, labels)
        self.n_iter_ = self.network_.n_iter_
        return self

    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """Return class probabilities of shape (n_samples, n_classes)."""
        check_is_fitted(self)
        return np.asarray(self.network_.predict_proba(validate_data(self, X, reset=False)))

    def predict(self, X: ArrayLike) -> Array:
        """Return the most probable class of each row."""
        class_indices = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[class_indices])
