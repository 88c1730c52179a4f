"""Novelty detection: flags recordings that are outside the training distribution.

A classifier predicts a class for any input, even noise. This test counts the features outside
their training range. A standardised distance misses more inputs: noise and tones differ from
speech by their low variances, and a variance cannot be many deviations below its mean.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from evofeat.problems.numerics.array_types import Array, BoolArray, FloatArray
from evofeat.problems.numerics.folds import assign_folds

_RANGE_QUANTILES = (0.01, 0.99)
_FALSE_POSITIVE_RATE = 0.01  # on held-out training recordings
_FOLD_COUNT = 5


@dataclass(eq=False)
class Novelty:
    """Each feature's range, `low` to `high`, and the `limit` on the fraction outside it."""

    low: FloatArray
    high: FloatArray
    limit: float

    @classmethod
    def fit(cls, features: Array, groups: ArrayLike | None = None) -> Self:
        """Set the limit on held-out groups, so that a new speaker alone is not flagged."""
        codes = None if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
        if codes is not None and not codes.any():
            codes = None
        labels = np.zeros(len(features), np.intp)
        folds = assign_folds(labels, codes, _FOLD_COUNT, np.random.default_rng(0))
        fractions = [
            _compute_outlier_fractions(features[folds == k], *_compute_range(features[folds != k]))
            for k in np.unique(folds)
        ]
        limit = np.quantile(np.concatenate(fractions), 1 - _FALSE_POSITIVE_RATE)
        return cls(*_compute_range(features), float(limit))

    def is_far(self, features: ArrayLike) -> BoolArray:
        """Return whether each row of `features` is far from the training data."""
        return _compute_outlier_fractions(np.asarray(features), self.low, self.high) > self.limit


def _compute_range(features: Array) -> tuple[FloatArray, FloatArray]:
    low, high = np.quantile(features, _RANGE_QUANTILES, axis=0)
    return low, high


def _compute_outlier_fractions(features: Array, low: FloatArray, high: FloatArray) -> FloatArray:
    return np.asarray(((features < low) | (features > high)).mean(axis=1))
