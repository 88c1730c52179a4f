"""Held-out scores of kernel ridge regression in closed form, and their derivatives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import squareform

from evofeat.problems.numerics.array_types import Array, Float32Array, FloatArray, IndexArray
from evofeat.problems.numerics.linalg import invert_positive_definite

_RIDGE_PENALTY = 0.2  # 1 / C of the final SVM.
_SOFTMAX_SCALES = (2, 3, 4, 6, 8, 12, 16)
_PROBABILITY_OFFSET = 0.05  # Bounds the loss of a mislabelled recording.


class HeldOutFit(NamedTuple):
    """Each row's score, and the derivative of their mean by each condensed squared distance."""

    row_scores: FloatArray
    sensitivity: Float32Array


class KernelRidgeScorer:
    """Scores a kernel by how well each fold is predicted from the other folds.

    For classes, a row's score is the class-balanced log softmax probability of its label. For a
    continuous target it is `-log(1 + error**2)`, with the error in standard deviations.

    Parameters
    ----------
    target : ndarray of shape (n_rows,)
        Integer class codes, or floats for regression.
    """

    def __init__(self, target: Array) -> None:
        self._is_continuous = target.dtype.kind == "f"
        self._row_weights = np.ones(len(target), np.float32)
        if self._is_continuous:
            outputs = (target - target.mean())[:, None] / (target.std() or 1)
        else:
            _, self._labels, counts = np.unique(target, return_inverse=True, return_counts=True)
            self._row_weights[:] = len(target) / (len(counts) * counts[self._labels])
            outputs = np.eye(len(counts))[self._labels] - 1 / len(counts)
        self._targets = outputs.astype(np.float32)

    def fit(self, kernel: Float32Array, folds: Sequence[IndexArray]) -> HeldOutFit:
        """Score a condensed `kernel` on `folds`, which partition the rows.

        With A the inverse of the regularised kernel and a = A y, the held-out residuals of fold f
        are r = inv(A[f, f]) a[f], so one inversion serves all folds.
        """
        matrix = squareform(kernel, checks=False)
        np.fill_diagonal(matrix, 1 + _RIDGE_PENALTY / self._row_weights)
        inverse = invert_positive_definite(matrix)
        coefficients = inverse @ self._targets
        residuals = np.empty_like(coefficients)
        fold_rows = [inverse[fold] for fold in folds]
        fold_inverses = [
            invert_positive_definite(rows.take(fold, axis=1))
            for fold, rows in zip(folds, fold_rows, strict=True)
        ]
        for fold, fold_inverse in zip(folds, fold_inverses, strict=True):
            residuals[fold] = fold_inverse @ coefficients[fold]
        row_scores, output_gradient = self._score_residuals(residuals)

        # The derivative by the kernel is a sum over folds of outer products, left.T @ right.
        left, right = [], []
        for fold, rows, fold_inverse in zip(folds, fold_rows, fold_inverses, strict=True):
            left.append((fold_inverse @ output_gradient[fold]).T @ rows)
            right.append(coefficients.T - residuals[fold].T @ rows)
        symmetric = np.matmul(np.vstack(left + right).T, np.vstack(right + left), out=inverse)
        sensitivity = squareform(symmetric, checks=False)
        sensitivity *= kernel
        sensitivity *= np.float32(-0.5 / len(residuals))
        return HeldOutFit(row_scores.astype(float), sensitivity)

    def compute_chance_scores(self) -> FloatArray:
        """Return each row's score under a model that ignores the features."""
        return self._score_residuals(self._targets)[0].astype(float)

    def _score_residuals(self, residuals: Float32Array) -> tuple[Array, Array]:
        """Return each row's score, and its derivative by the held-out outputs.

        The softmax scale is the best of a few, so that a kernel gains nothing by merely making
        the outputs larger.
        """
        if self._is_continuous:
            return -np.log1p(residuals[:, 0] ** 2), 2 * residuals / (1 + residuals**2)
        outputs, rows = self._targets - residuals, np.arange(len(residuals))
        scales = np.array(_SOFTMAX_SCALES, np.float32)
        odds = np.exp(scales[:, None, None] * (outputs - outputs.max(axis=1, keepdims=True)))
        probabilities = odds / odds.sum(axis=2, keepdims=True)
        correct = probabilities[:, rows, self._labels]
        scores = self._row_weights * np.log(correct + _PROBABILITY_OFFSET)
        best = scores.sum(axis=1).argmax()
        gradient = -probabilities[best]
        gradient[rows, self._labels] += 1
        factors = scales[best] * correct[best] / (correct[best] + _PROBABILITY_OFFSET)
        return scores[best], gradient * (self._row_weights * factors)[:, None]
