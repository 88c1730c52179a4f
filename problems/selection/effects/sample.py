"""The data that the hypothesis tests use."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array, csr_array

from evofeat.problems.numerics.array_types import Array, Float32Array, FloatArray, IndexArray
from evofeat.problems.selection.design import Design
from evofeat.problems.selection.sparse import scale_sparse_columns

_KEY_FEATURES = 16  # that are compared to detect repeated rows
_MIN_CONTINUOUS_FEATURES = 4
_MIN_DISTINCT_ROWS = 5


@dataclass(frozen=True)
class Sample:
    """Unweighted rows of a design, with their target.

    Attributes
    ----------
    design : Design
        A design without terms, for all the rows of the table.
    rows : int array of shape (n_rows,)
        The rows that are tested.
    responses : array of shape (n_rows, n_responses)
        The one-hot classes, or the regression target.
    is_classification : bool
    groups : int array of shape (n_rows,), default=None
        Codes, from 0, of two or more groups within which rows may be dependent.
    sparse_table : sparse array, default=None
        The whole table, if `design` has only the columns that passed screening.
    """

    design: Design
    rows: IndexArray
    responses: FloatArray
    is_classification: bool
    groups: IndexArray | None = None
    sparse_table: csc_array | None = None

    @cached_property
    def features(self) -> Float32Array:
        """The centred features, of shape (n_features, n_rows)."""
        values = self.design.values
        if len(self.rows) < values.shape[1]:
            values = values.take(self.rows, axis=1)
        return np.asarray(values - values.mean(axis=1, keepdims=True))

    @cached_property
    def squared_norms(self) -> FloatArray:
        """Each feature's sum of squares."""
        return np.asarray(np.einsum("ij,ij->i", self.features, self.features), float)

    @cached_property
    def n_tests(self) -> int:
        """The number of features that could have been selected, screened ones included."""
        if self.sparse_table is not None:
            return self.design.n_columns
        return max(1, int(np.count_nonzero(self.squared_norms)))

    @cached_property
    def design_effect(self) -> float:
        """Kish's factor by which dependence within groups inflates a test statistic."""
        if self.groups is None:
            return 1.0
        sizes = np.bincount(self.groups)
        features = self.features.T
        if self.is_classification:  # The signal itself must not count as dependence.
            one_hot = self.responses.astype(np.float32)
            features = features - one_hot @ ((one_hot / one_hot.sum(axis=0)).T @ features)
        responses = self.responses - self.responses.mean(axis=0)
        correlation = (
            _compute_intraclass_correlations(features, self.groups).max()
            * _compute_intraclass_correlations(responses, self.groups).mean()
        )
        return float(1 + (sizes @ sizes / sizes.sum() - 1) * correlation)

    def compute_covariances(self, responses: Float32Array) -> Float32Array:
        """Return the products of all unit-variance features with centred `responses`."""
        if self.sparse_table is not None:
            return np.asarray(self._scaled_table.T @ responses)
        scales = np.sqrt(len(self.rows) / self.squared_norms.clip(min=1e-6), dtype=np.float32)
        return np.asarray(self.features @ responses * scales[:, None])

    @cached_property
    def _scaled_table(self) -> csc_array:
        assert self.sparse_table is not None
        return scale_sparse_columns(self.sparse_table[self.rows])


def draw_test_rows(design: Design, weights: FloatArray, rng: np.random.Generator) -> IndexArray:
    """Return rows that can count as independent and of equal weight.

    Copies of a row count as that row with their summed weight, unless the table is so discrete
    that rows can be equal by chance. A row of less than the mean weight may be left out.
    """
    rows = np.flatnonzero(weights)
    features = np.flatnonzero(design.values[: len(design.owners)].any(axis=1))
    values = design.values[features[:: max(1, len(features) // _KEY_FEATURES)]][:, rows]
    keys = (values * np.sqrt(np.c_[2 : len(values) + 2])).sum(axis=0)
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    n_continuous = sum(len(np.unique(row)) >= 0.9 * len(first) for row in values)
    weights = weights[rows]
    if len(first) >= _MIN_DISTINCT_ROWS and n_continuous >= _MIN_CONTINUOUS_FEATURES:
        rows, weights = rows[first], np.bincount(inverse, weights)
    return np.sort(rows[rng.random(len(rows)) * weights.mean() < weights])


def whiten_responses(responses: Array, max_components: int | None = None) -> FloatArray:
    """Return the centred principal components of `responses`, largest first, at unit variance."""
    centred = responses - responses.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    kept = np.flatnonzero(variances > max(1e-8 * variances[-1], 1e-10))[::-1][:max_components]
    return np.asarray(centred @ (axes[:, kept] / np.sqrt(variances[kept])))


def _compute_intraclass_correlations(centred: Array, groups: IndexArray) -> FloatArray:
    """Return, for each column, the mean correlation of two rows of one group, from 0 to 1."""
    sizes, n_rows = np.bincount(groups), len(groups)
    sums = csr_array((np.ones(n_rows, np.float32), (groups, np.arange(n_rows)))) @ centred
    squares = np.einsum("ij,ij->j", centred, centred).clip(min=1e-12)
    covariances = (np.square(sums).sum(axis=0) - squares) / (sizes @ (sizes - 1))
    return np.asarray((covariances * n_rows / squares).clip(0, 1))
