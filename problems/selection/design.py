"""The numeric features by which the closed-form models represent a table's columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csc_array

from evofeat.problems.numerics.array_types import (
    Array,
    BoolArray,
    Float32Array,
    FloatArray,
    IndexArray,
)

MAX_Z_SCORE = 5.0
_BLOCK_VALUES = 2**18  # table values standardised at a time, which bounds temporary memory
_MAX_INDICATORS = 128  # per categorical column, for its most frequent categories
_MIN_CATEGORY_ROWS = 3


@dataclass(frozen=True)
class Design:
    """A standardised design matrix, and the mapping between its features and a table's columns.

    A numeric column has one feature, and a categorical column one per category. A column that was
    screened out has none. The features of non-linear terms follow those of the columns.

    Attributes
    ----------
    values : float32 array of shape (n_features, n_rows)
    owners : int array of shape (n_column_features,)
        The column of each feature that precedes the terms, in ascending order.
    fallback_ranking : int array of shape (n_columns,)
        The order of the columns that a ranking of features does not cover.
    terms : tuple of tuples of int, default=()
        The columns that each of the remaining features depends on.
    """

    values: Float32Array
    owners: IndexArray
    fallback_ranking: IndexArray
    terms: tuple[tuple[int, ...], ...] = ()

    @property
    def n_columns(self) -> int:
        """The number of columns in the table."""
        return len(self.fallback_ranking)

    @cached_property
    def is_identity(self) -> bool:
        """Whether the features are exactly the columns."""
        return not self.terms and np.array_equal(self.owners, np.arange(self.n_columns))

    @cached_property
    def feature_counts(self) -> IndexArray:
        """Each column's number of features, without the terms."""
        return np.bincount(self.owners, minlength=self.n_columns)

    @cached_property
    def varying(self) -> BoolArray:
        """Whether each column has a non-constant feature."""
        is_varying = self.values[: len(self.owners)].any(axis=1)
        return np.bincount(self.owners, is_varying, self.n_columns) > 0

    @cached_property
    def _members(self) -> IndexArray:
        """Each feature's columns, padded by repetition to shape (n_features, max_order)."""
        order = max(map(len, self.terms), default=1)
        padded_terms = [np.resize(term, order) for term in self.terms]
        return np.vstack([self.owners[:, None].repeat(order, axis=1), *padded_terms])

    def expand_masks(self, masks: BoolArray) -> BoolArray:
        """Convert column masks to feature masks. A term requires all its columns."""
        if self.is_identity:
            return masks
        has_terms = masks[:, self._members[len(self.owners) :]].all(axis=2)
        return np.hstack([masks.take(self.owners, axis=1), has_terms])

    def rank_columns(self, feature_ranking: IndexArray) -> IndexArray:
        """Rank all columns, each by the best feature that depends on it."""
        columns = np.concatenate([self._members[feature_ranking].ravel(), self.fallback_ranking])
        return drop_repeated_indices(columns)

    def restrict_columns(self, mask: BoolArray) -> Self:
        """Return the design, without terms, of only the columns in `mask`."""
        features = np.flatnonzero(mask[self.owners])
        return replace(self, values=self.values[features], owners=self.owners[features], terms=())

    def add_terms(self, terms: Sequence[tuple[int, ...]], values: Sequence[Float32Array]) -> Self:
        """Return a design that has one more feature for each of `terms`."""
        if not terms:
            return self
        return replace(self, values=np.vstack([self.values, *values]), terms=(*self.terms, *terms))


def drop_repeated_indices(indices: IndexArray) -> IndexArray:
    """Return the first occurrence of each index, in order."""
    return indices.take(np.sort(np.unique(indices, return_index=True)[1]))


def build_design(X: Array, weights: FloatArray, categorical: Sequence[int] = ()) -> Design:
    """Standardise a dense table, in which the `categorical` columns hold integer codes.

    A missing number becomes the column's mean, and a constant column becomes 0.
    """
    columns = np.arange(X.shape[1])
    values = np.empty(X.shape[::-1], np.float32)
    width = max(16, _BLOCK_VALUES // len(X))
    for start in range(0, len(values), width):
        block = np.ascontiguousarray(X[:, start : start + width].T, dtype=float)
        values[start : start + width] = standardise_rows(block, weights)
    if not len(categorical):
        return Design(values, columns, columns)
    parts = list(values[:, None])
    for column in categorical:
        indicators = encode_indicators(X[:, column], weights)
        indicators -= (indicators @ weights / weights.sum())[:, None]
        # One scale for all the categories makes the ridge penalty shrink rare ones more.
        variance = np.square(indicators).mean(axis=0) @ weights / weights.sum()
        parts[column] = (indicators / (np.sqrt(variance) or 1)).astype(np.float32)
    return Design(np.vstack(parts), columns.repeat(list(map(len, parts))), columns)


def restore_numeric_columns(
    design: Design, X: Array | csc_array, categorical: Sequence[int]
) -> FloatArray:
    """Return the design's features as (n_rows, n_features), with numbers in their own units.

    A missing number becomes the column's mean.
    """
    is_numeric = ~np.isin(design.owners, categorical)
    numbers = X[:, design.owners[is_numeric]]
    numbers = numbers.toarray() if isinstance(numbers, csc_array) else numbers
    is_known = ~np.isnan(numbers)
    means = numbers.sum(axis=0, where=is_known) / is_known.sum(axis=0).clip(min=1)
    # Rounding must not make a constant column vary.
    means = np.fmax(np.fmin(means, np.fmax.reduce(numbers)), np.fmin.reduce(numbers))
    features = design.values.T.astype(float)
    features[:, is_numeric] = np.where(is_known, numbers, means)
    return features


def encode_indicators(codes: Array, weights: FloatArray) -> FloatArray:
    """Return indicators of shape (n_categories, n_rows), the most frequent category first.

    Rare categories have none, and two categories share one. A column that is constant, or that
    identifies the rows, gives one row of zeros.
    """
    categories, counts = np.unique(codes[weights > 0], return_counts=True)
    order = np.argsort(-counts, kind="stable")[:_MAX_INDICATORS]
    frequent = categories[order[counts[order] >= _MIN_CATEGORY_ROWS]]
    if len(categories) < 2 or not len(frequent):
        return np.zeros((1, len(codes)))
    return np.asarray(codes == frequent[: 1 if len(categories) == 2 else None, None], float)


def standardise_rows(block: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the weighted z-scores of each row, clipped. NaN and constant rows become 0."""
    is_valid = ~np.isnan(block) & (weights > 0)
    is_complete = bool(is_valid.all())
    where = True if is_complete else is_valid  # Masked operations are several times slower.
    minima = block.min(axis=1, where=where, initial=np.inf, keepdims=True)
    ranges = block.max(axis=1, where=where, initial=-np.inf, keepdims=True) - minima
    # Scaling to [0, 1] first makes a constant exactly 0, and prevents overflow of the squares.
    block = np.subtract(block, minima, out=np.zeros_like(block), where=where)
    block /= np.where(ranges > 0, ranges, 1)
    total_weight = weights.sum() if is_complete else (is_valid @ weights).clip(min=1e-300)
    np.subtract(block, (block @ weights / total_weight)[:, None], out=block, where=where)
    deviations = np.sqrt(np.square(block) @ weights / total_weight)
    block /= np.where(deviations > 0, deviations, 1)[:, None]
    return np.asarray(block.clip(-MAX_Z_SCORE, MAX_Z_SCORE, out=block))
