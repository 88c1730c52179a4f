"""Statistics of many sequences of different lengths, which are concatenated in one array.

Each method is a few NumPy calls for all sequences together, so a batch of recordings holds the
GIL no longer than one. A sequence's result never depends on the other sequences.
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from evofeat.problems.numerics.array_types import Array, BoolArray, FloatArray, IndexArray

PERCENTS = (5, 25, 50, 75, 95)


class RaggedLayout:
    """The partition of an array's last axis into sequences with the positive lengths `counts`."""

    def __init__(self, counts: ArrayLike) -> None:
        self.counts: IndexArray = np.asarray(counts, np.intp)
        self.stops: IndexArray = self.counts.cumsum()
        self.starts: IndexArray = self.stops - self.counts

    @cached_property
    def positions(self) -> IndexArray:
        """The index of each element within its sequence."""
        return np.arange(self.stops[-1]) - self.repeat_values(self.starts)

    def repeat_values(self, values: Array) -> Array:
        """Return each sequence's value for every one of its elements."""
        return values.repeat(self.counts, axis=-1)

    def select_elements(self, mask: BoolArray) -> RaggedLayout:
        """Return the layout of `values[mask]`. Every sequence must keep an element."""
        return RaggedLayout(self.compute_sum(mask))

    def compute_sum(self, values: Array) -> Array:
        """Return each sequence's sum; for booleans, the number of true elements."""
        return np.add.reduceat(values, self.starts, axis=-1)

    def compute_mean(self, values: Array, weights: Array | None = None) -> FloatArray:
        """Return each sequence's mean, optionally with `weights`, which may be a boolean mask."""
        if weights is None:
            return np.asarray(self.compute_sum(values) / self.counts)
        return np.asarray(self.compute_sum(values * weights) / self.compute_sum(weights))

    def subtract_mean(self, values: Array) -> FloatArray:
        """Return each element minus the mean of its sequence."""
        return np.asarray(values - self.repeat_values(self.compute_mean(values)))

    def compute_std(self, values: Array) -> FloatArray:
        """Return each sequence's standard deviation."""
        return np.sqrt(self.compute_mean(self.subtract_mean(values) ** 2))

    def compute_max(self, values: Array) -> Array:
        """Return each sequence's maximum."""
        return np.maximum.reduceat(values, self.starts)

    def find_span(self, mask: BoolArray) -> tuple[IndexArray, IndexArray]:
        """Return the indices of each sequence's first and last element in `mask`."""
        (indices,) = mask.nonzero()
        first, stop = indices.searchsorted(self.starts), indices.searchsorted(self.stops)
        return indices[first], indices[stop - 1]

    def find_max(self, values: Array) -> IndexArray:
        """Return the index of each sequence's first maximum."""
        return self.find_span(values == self.repeat_values(self.compute_max(values)))[0]

    def pad_rows(self, values: Array) -> Array:
        """Return one row for each sequence, filled up with infinity, which sorts last."""
        rows = np.full((len(self.counts), self.counts.max()), np.inf, values.dtype)
        rows[np.arange(rows.shape[1]) < self.counts[:, None]] = values
        return rows

    def get_order_statistics(self, values: Array, ranks: IndexArray) -> Array:
        """Return the values with the 0-based `ranks`, of shape (..., sequences)."""
        rows = self.pad_rows(values)
        rows.sort()
        return np.asarray(rows[np.arange(len(rows)), ranks])

    def compute_percentiles(self, values: Array) -> FloatArray:
        """Return the `PERCENTS` percentiles, interpolated linearly, as (percents, sequences)."""
        positions = np.array(PERCENTS)[:, None] / 100 * (self.counts - 1)
        ranks = np.array([positions, np.ceil(positions)], np.intp)
        below, above = self.get_order_statistics(values, ranks)
        return np.asarray(below + positions % 1 * (above - below))

    def compute_part_means(self, values: Array, part_count: int) -> FloatArray:
        """Return the means of equal (parts, sequences), weighting boundary values fractionally."""
        edges = np.arange(part_count + 1)[:, None] * self.repeat_values(self.counts) / part_count
        shares_below = np.clip(edges - self.positions, 0, 1)
        return self.compute_mean(values * (shares_below[1:] - shares_below[:-1])) * part_count

    def compute_differences(
        self, values: FloatArray, usable: BoolArray, lag: int
    ) -> tuple[RaggedLayout, FloatArray]:
        """Return the differences at `lag` between `usable` values, and their layout.

        A sequence without any such pair gets one zero.
        """
        is_pair = usable & (self.positions >= lag)
        is_pair[lag:] &= usable[:-lag]
        differences = np.zeros(len(values))
        np.subtract(values[lag:], values[:-lag], out=differences[lag:], where=is_pair[lag:])
        is_pair[self.starts] = self.compute_sum(is_pair) == 0
        return self.select_elements(is_pair), differences[is_pair]

    def smooth_values(self, values: FloatArray, width: float) -> FloatArray:
        """Apply a Gaussian filter with standard deviation `width`, replicating the edge values."""
        radius = int(4 * width + 0.5)
        weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / width) ** 2)
        repeats = np.ones(len(values), np.intp)
        repeats[self.starts] += radius
        repeats[self.stops - 1] += radius
        padded = values.repeat(repeats)
        sums = np.zeros(len(padded) - 2 * radius)
        for shift, weight in enumerate(weights):
            sums += weight * padded[shift : shift + len(sums)]
        offsets = self.repeat_values(2 * radius * np.arange(len(self.counts)))
        return np.asarray(sums[np.arange(len(values)) + offsets] / weights.sum())
