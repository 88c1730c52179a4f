"""Approximate SVM training in time linear in the row count, and in bounded memory.

The decision function is restricted to the kernel functions of some landmark rows (the Nystroem
approximation). Each shard of the rows is solved in the primal with L-BFGS, and the shards'
coefficients are averaged.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize

from evofeat.algorithms.parallel import limit_blas_threads
from evofeat.classifiers.kernels import Kernel, SupportVectors
from evofeat.preprocessing import Matrix, split_rows
from evofeat.problems.numerics.array_types import Array, Float32Array, FloatArray, IndexArray

# Maps outputs (n_rows, n_models, n_outputs) and targets to row losses and output gradients.
type Loss = Callable[[Array, Array], tuple[Array, Array]]

_MAX_SHARD_ROWS = 20_000
_BATCH_ROWS = 4096
_MAX_ITERATIONS = 60
_HINGE_WIDTH = 0.5  # The hinge is quadratic over this range, so that it is differentiable.
_CURVATURE = 0.1  # The mean second derivative of the loss that the preconditioner assumes.
_JITTER = 1e-3  # Relative to the kernel's diagonal. Bounds the float32 cancellation error.


def _compute_smooth_hinge(violations: Array) -> tuple[Array, Array]:
    """Return a smoothed `max(violations, 0)` and its derivative."""
    shifted = violations + _HINGE_WIDTH / 2
    slopes = np.clip(shifted / _HINGE_WIDTH, 0, 1)
    return slopes * (shifted - slopes * _HINGE_WIDTH / 2), slopes


def compute_hinge_loss(outputs: Array, labels: Array) -> tuple[Array, Array]:
    """Return the hinge loss summed over the pairs of a row's class and each other class."""
    rows = np.arange(len(labels))
    violations = 1 + outputs - outputs[rows, :, labels][..., None]
    violations[rows, :, labels] = -_HINGE_WIDTH
    losses, gradients = _compute_smooth_hinge(violations)
    gradients[rows, :, labels] = -gradients.sum(axis=2)
    return losses.sum(axis=2), gradients


def compute_epsilon_loss(outputs: Array, targets: Array, epsilon: float) -> tuple[Array, Array]:
    """Return the epsilon-insensitive loss of support vector regression."""
    residuals = outputs - targets[:, None, None]
    (upper, upper_slopes), (lower, lower_slopes) = (
        _compute_smooth_hinge(sign * residuals - epsilon) for sign in (1, -1)
    )
    return (upper + lower).sum(axis=2), upper_slopes - lower_slopes


def _draw_shards(
    weights: FloatArray, rng: np.random.Generator
) -> tuple[list[IndexArray], FloatArray]:
    """Return each shard's row indices, and each row's probability of being in a given shard.

    Equal weights give a partition. A heavy row, such as one of a rare class, is in several shards.
    """
    shard_count = ceil(len(weights) / _MAX_SHARD_ROWS)
    if shard_count == 1:
        return [np.arange(len(weights))], np.ones(len(weights))
    rates = np.minimum((1 + weights / weights.mean()) / (2 * shard_count), 1)
    phases = (rng.permutation(len(weights)) + 0.5) / len(weights)
    offsets = np.arange(shard_count) / shard_count
    return [np.flatnonzero((phases + offset) % 1 < rates) for offset in offsets], rates


@dataclass
class NystroemSolver:
    """Minimises the weighted `loss` plus half the squared norm of `output_count` functions."""

    kernel: Kernel
    loss: Loss
    output_count: int
    landmark_count: int
    n_jobs: int | None = None

    def solve(
        self, X: Matrix, targets: Array, weights: FloatArray, rng: np.random.Generator
    ) -> list[SupportVectors]:
        """Return one model for each column of the (n_rows, n_models) loss `weights`.

        The models share their landmarks and kernel matrices, so a second one costs little.
        """
        row_count, total_weight = X.shape[0], weights[:, 0].sum()
        landmark_count = min(self.landmark_count, row_count)
        indices = rng.choice(row_count, landmark_count, False, weights[:, 0] / total_weight)
        landmarks = X[np.sort(indices)].astype(np.float32)
        shards, inclusion_rates = _draw_shards(weights[:, 0], rng)
        shape = landmark_count, weights.shape[1], self.output_count
        solution, total = np.zeros(shape), np.zeros(shape)
        with limit_blas_threads():
            gram, factor = self._build_preconditioner(landmarks, total_weight)
            for rows in shards:
                problem = _Shard(
                    self._compute_features(X, rows, landmarks),
                    targets[rows],
                    weights[rows] / inclusion_rates[rows, None],
                    gram,
                    factor,
                    self.loss,
                )
                solution = problem.solve(solution)
                total += problem.compute_coefficients(solution)
                del problem  # Frees the features before the next shard's are allocated.
        counts = np.array([landmark_count])
        return [
            SupportVectors(landmarks, model, model.sum(axis=1), counts, *self.kernel)
            for model in (total / len(shards)).transpose(1, 2, 0)
        ]

    def _compute_features(self, X: Matrix, rows: IndexArray, landmarks: Matrix) -> Float32Array:
        """Return the kernel matrix plus 1, which makes the coefficients' sum an intercept."""
        features = np.empty((len(rows), landmarks.shape[0]), np.float32)
        for batch in split_rows(features, _BATCH_ROWS):
            features[batch] = self.kernel.compute_matrix(X[rows[batch]], landmarks, self.n_jobs)
        features += 1
        return features

    def _build_preconditioner(
        self, landmarks: Matrix, total_weight: float
    ) -> tuple[Float32Array, FloatArray]:
        """Return the landmarks' kernel matrix, and the Cholesky factor of a Hessian estimate."""
        gram = self.kernel.compute_matrix(landmarks, landmarks.astype(np.float64), self.n_jobs)
        gram += 1
        gram[np.diag_indices_from(gram)] *= 1 + _JITTER
        # The landmarks are a weighted sample of the rows, so they estimate the loss's Hessian.
        hessian = gram @ gram.T
        hessian *= _CURVATURE * total_weight / len(gram)
        hessian += gram
        hessian[np.diag_indices_from(hessian)] *= 1 + 1e-12 * len(gram)
        return gram.astype(np.float32), cholesky(hessian.T, overwrite_a=True, check_finite=False)


@dataclass
class _Shard:
    """The objective on some rows. Its variables are `factor @ coefficients`."""

    features: Float32Array
    targets: Array
    weights: FloatArray
    gram: Float32Array
    factor: FloatArray
    loss: Loss

    def solve(self, start: FloatArray) -> FloatArray:
        options = {"maxiter": _MAX_ITERATIONS, "maxfun": 2 * _MAX_ITERATIONS, "ftol": 1e-4}
        result = minimize(
            self._evaluate, start.ravel(), jac=True, method="L-BFGS-B", options=options
        )
        return np.asarray(result.x).reshape(start.shape)

    def compute_coefficients(self, variables: FloatArray) -> FloatArray:
        columns = variables.reshape(len(self.factor), -1)
        coefficients = solve_triangular(self.factor, columns, check_finite=False)
        return np.asarray(coefficients).reshape(len(self.factor), self.weights.shape[1], -1)

    def _evaluate(self, variables: FloatArray) -> tuple[float, FloatArray]:
        row_count, landmark_count = self.features.shape
        coefficients = self.compute_coefficients(variables).reshape(landmark_count, -1)
        coefficients32 = coefficients.astype(np.float32)
        outputs = (self.features @ coefficients32).reshape(*self.weights.shape, -1)
        losses, slopes = self.loss(outputs, self.targets)
        slopes = (slopes * self.weights[..., None]).reshape(row_count, -1).astype(np.float32)
        norm_gradient = self.gram @ coefficients32
        value = np.vdot(self.weights, losses) + np.vdot(coefficients, norm_gradient) / 2
        gradient = (slopes.T @ self.features).T + norm_gradient
        preconditioned = solve_triangular(self.factor, gradient, trans="T", check_finite=False)
        return float(value), preconditioned.ravel()
