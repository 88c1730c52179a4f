"""Discretisation of columns, for contingency tables and for bit counts."""

from functools import cached_property

import numpy as np

from evofeat.problems.numerics.array_types import IndexArray
from evofeat.problems.selection.design import Design
from evofeat.problems.selection.effects.kernels import CodeArray, WordArray, assign_levels

MAX_LEVELS = 24
RESOLUTIONS = (2, 3, 4, 8, MAX_LEVELS)
"""The numbers of bins per ordered column in the grids that are tested."""

_MAX_QUANTILE_ROWS = 4096


class Levels:
    """The varying columns of a design, as up to `MAX_LEVELS` values, quantiles or categories.

    The interaction search indexes columns by their position in `columns`.

    Attributes
    ----------
    columns : int array of shape (n_columns,)
        The columns' indices in the table.
    features : int array of shape (n_columns,)
        Each column's first feature in the design.
    is_categorical : bool array of shape (n_columns,)
        Whether a column's levels have no order.
    codes : uint8 array of shape (n_columns, n_rows)
    """

    def __init__(self, design: Design, rng: np.random.Generator) -> None:
        self.columns = np.flatnonzero(design.varying)
        self.features = np.searchsorted(design.owners, self.columns)
        feature_counts = design.feature_counts[self.columns]
        self.is_categorical = feature_counts > 1
        is_unchanged = len(self.features) == len(design.values)
        values = design.values if is_unchanged else design.values[self.features]
        for index in np.flatnonzero(self.is_categorical):
            start = self.features[index]
            indicators = design.values[start : start + min(feature_counts[index], MAX_LEVELS - 1)]
            values[index] = np.where(indicators.max(axis=0) > 0, indicators.argmax(axis=0), 99)
        n_rows = values.shape[1]
        rows = rng.permutation(n_rows)[:_MAX_QUANTILE_ROWS]
        sample = values.take(rows, axis=1) if len(rows) < n_rows else values.copy()
        sample.sort()
        self.codes, counts = assign_levels(values, sample, MAX_LEVELS)
        self._n_levels: IndexArray = np.count_nonzero(counts, axis=1)
        self._fractions = counts / n_rows

    @cached_property
    def bins(self) -> CodeArray:
        """Each level's bin, of shape (n_resolutions, n_columns, MAX_LEVELS)."""
        last_levels = self._n_levels[:, None] - 1
        own_bins = np.minimum(np.arange(MAX_LEVELS), last_levels)
        mid_ranks = self._fractions.cumsum(axis=1) - self._fractions / 2
        mid_ranks = np.take_along_axis(mid_ranks, own_bins, axis=1)
        bins = np.empty((len(RESOLUTIONS), *own_bins.shape), np.uint8)
        for resolution_bins, resolution in zip(bins, RESOLUTIONS, strict=True):
            is_exact = self.is_categorical[:, None] | (last_levels < resolution)
            resolution_bins[:] = np.where(is_exact, own_bins, mid_ranks * resolution)
        return bins

    @cached_property
    def splits(self) -> WordArray:
        """Three splits of each column's levels in two, as bit sets of shape (3, n_columns).

        They are the upper half, the middle half and the exclusive or of those: the Walsh functions
        of four quartiles. A column of two levels has only the first, and 0 for the others.
        """
        cumulative, n_levels = self._fractions.cumsum(axis=1), self._n_levels

        def find_cut(quantile: float, lowest: IndexArray | int, highest: IndexArray) -> IndexArray:
            return np.asarray(
                np.clip(abs(cumulative - quantile).argmin(axis=1) + 1, lowest, highest)
            )

        upper = (1 << n_levels) - (1 << find_cut(0.5, 1, n_levels - 1))
        start = find_cut(0.25, 1, n_levels - 2)
        middle = (1 << find_cut(0.75, start + 1, n_levels - 1)) - (1 << start.clip(min=0))
        return np.array([upper, *(n_levels > 2) * np.array([middle, upper ^ middle])], np.uint32)
