"""Kernel matrices and the decision functions of kernel machines, computed with BLAS."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from evofeat.preprocessing import Matrix, split_rows
from evofeat.problems.numerics.array_types import Array, FloatArray
lazy from evofeat.algorithms.parallel import limit_blas_threads, map_threads

KERNEL_NAMES = ("linear", "poly", "rbf", "sigmoid")

_BATCH_ROWS = 2048  # Fixed, because the rounding of a matrix product depends on its shape.
_MAX_BATCH_SIZE = 2**22  # kernel values in memory during prediction


class Kernel(NamedTuple):
    """A kernel function, with the parameters of scikit-learn's `SVC`."""

    name: str
    gamma: float
    coef0: float
    degree: int

    def compute_matrix(self, rows: Matrix, vectors: Matrix, n_jobs: int | None = None) -> Array:
        """Return the (n_rows, n_vectors) kernel matrix, in the dtype of `vectors`."""
        matrix = np.empty((rows.shape[0], vectors.shape[0]), vectors.dtype)
        squared_norms = row_norms(vectors, squared=True)

        def fill_batch(batch: slice) -> None:
            batch_rows, values = rows[batch].astype(vectors.dtype, copy=False), matrix[batch]
            if issparse(rows) or issparse(vectors):
                values[:] = safe_sparse_dot(batch_rows, vectors.T, dense_output=True)
            else:
                np.matmul(batch_rows, vectors.T, out=values)
            if self.name == "rbf":
                values *= 2
                values -= squared_norms
                values -= row_norms(batch_rows, squared=True)[:, None]
                np.minimum(values, 0, out=values)
            self._apply(values)

        map_threads(fill_batch, split_rows(rows, _BATCH_ROWS), n_jobs)
        return matrix

    def _apply(self, values: Array) -> None:
        """Convert dot products, or negated squared distances for "rbf", to kernel values."""
        if self.name == "linear":
            return
        values *= self.gamma
        if self.name == "rbf":
            np.exp(values, out=values)
            return
        values += self.coef0
        values[:] = values**self.degree if self.name == "poly" else np.tanh(values)


@dataclass(eq=False)
class SupportVectors:
    """A kernel machine in libsvm's layout, with `counts` consecutive `vectors` for each class.

    If `counts` has one element, each row of `coefficients` gives one output from all vectors.
    """

    vectors: Matrix
    coefficients: Array
    intercepts: Array
    counts: Array
    kernel: str
    gamma: float
    coef0: float
    degree: int

    @classmethod
    def from_svm(cls, svm: BaseEstimator, vectors: Matrix, kernel: Kernel) -> Self:
        """Return the function of a fitted scikit-learn SVM whose support vectors are `vectors`."""
        coefficients = svm.dual_coef_.toarray() if issparse(svm.dual_coef_) else svm.dual_coef_
        # libsvm assigns a margin of exactly 0 to the second of two classes, so it must be positive.
        intercepts = svm.intercept_ + (np.finfo(float).tiny if len(coefficients) == 1 else 0)
        return cls(vectors, coefficients, intercepts, svm.n_support_, *kernel)

    def __call__(self, rows: Matrix) -> FloatArray:
        """Return the outputs, of shape (n_rows, n_outputs): one per pair of classes for libsvm."""
        vector_count = self.vectors.shape[0]
        if not vector_count:  # Every regression target was within epsilon of the intercept.
            return np.tile(self.intercepts, (rows.shape[0], 1))
        kernel = Kernel(self.kernel, self.gamma, self.coef0, self.degree)
        vectors = self.vectors.astype(np.float64, copy=False)
        batches = split_rows(rows, _MAX_BATCH_SIZE // vector_count)
        with limit_blas_threads():
            return np.vstack(
                [self.combine(kernel.compute_matrix(rows[b], vectors)) for b in batches]
            )

    def combine(self, kernel_matrix: Array) -> FloatArray:
        """Return the outputs for the rows of an (n_rows, n_vectors) kernel matrix."""
        with limit_blas_threads():
            if len(self.counts) <= 2:
                return np.asarray(kernel_matrix @ self.coefficients.T + self.intercepts)
            ends = np.cumsum(self.counts)
            # sums[i][:, r] is the contribution of class i's vectors against the r-th other class.
            sums = [
                kernel_matrix[:, start:end] @ self.coefficients[:, start:end].T
                for start, end in zip(ends - self.counts, ends, strict=True)
            ]
        pairs = combinations(range(len(sums)), 2)
        margins = np.column_stack([sums[i][:, j - 1] + sums[j][:, i] for i, j in pairs])
        return np.asarray(margins + self.intercepts)


def count_votes(margins: FloatArray, class_count: int) -> FloatArray:
    """Return each class's one-versus-one votes, plus a term in (-1/3, 1/3) for its margins.

    `margins` has a column for each pair of classes, positive for the first, as in libsvm.
    """
    votes, totals = np.zeros((2, len(margins), class_count))
    pairs = combinations(range(class_count), 2)
    for (first, second), margin in zip(pairs, margins.T, strict=True):
        votes[:, first] += margin > 0
        votes[:, second] += margin <= 0
        totals[:, first] += margin
        totals[:, second] -= margin
    return np.asarray(votes + totals / (3 * (np.abs(totals) + 1)))


def compute_min_margins(margins: FloatArray, class_count: int) -> FloatArray:
    """Return each class's smallest one-versus-one margin, of shape (n_rows, class_count)."""
    minima = np.full((len(margins), class_count), np.inf)
    pairs = combinations(range(class_count), 2)
    for (first, second), margin in zip(pairs, margins.T, strict=True):
        minima[:, first] = np.minimum(minima[:, first], margin)
        minima[:, second] = np.minimum(minima[:, second], -margin)
    return minima
