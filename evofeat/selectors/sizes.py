"""Masks of specified sizes."""

import numpy as np
from numpy.typing import ArrayLike

from evofeat.algorithms.errors import InputError
from evofeat.problems.numerics.array_types import BoolArray, FloatArray, IndexArray


def validate_sizes(sizes: ArrayLike, n_features: int) -> IndexArray:
    """Return `sizes` as a sorted array, or raise if any is not from 1 to `n_features`."""
    array = np.sort(np.ravel(sizes))
    if array.dtype.kind not in "iu" or not array.size or array[0] < 1 or array[-1] > n_features:
        raise InputError(
            f"sizes must be integers from 1 to the {n_features} feature(s) of X, got {sizes!r}"
        )
    return array


def build_top_k_masks(scores: FloatArray, sizes: IndexArray) -> BoolArray:
    """Return a mask of the highest `scores` for each size. `scores` may have a row per size."""
    ranks = np.argsort(-scores, kind="stable").argsort()
    return np.asarray(ranks < sizes[:, None])
