"""Statistics over time of an encoder's layers, combined over the windows of a recording."""

from typing import NamedTuple

import numpy as np

from evofeat.problems.numerics.array_types import Array, Float32Array

POOLINGS = ("mean", "level_mean", "deviation", "feed_forward")
LEVEL_EXPONENT = 0.25  # In "level_mean", a frame's weight is its power to this exponent.

_DEVIATION_OFFSET = 0.01  # Bounds the logarithm for a unit that is never active.


class WindowMoments(NamedTuple):
    """The moments of each layer over one window. The arrays are (layers, units).

    In `mean` and `variance`, the units of the output precede those of the feed-forward network.
    """

    frame_count: float
    level_sum: float
    level_mean: Array
    mean: Array
    variance: Array


def merge_moments(first: WindowMoments, second: WindowMoments) -> WindowMoments:
    """Return the moments of the frames of both windows."""
    frame_count, level_sum = (
        first.frame_count + second.frame_count,
        first.level_sum + second.level_sum,
    )
    share, level_share = second.frame_count / frame_count, second.level_sum / level_sum
    offset = second.mean - first.mean
    return WindowMoments(
        frame_count,
        level_sum,
        first.level_mean + level_share * (second.level_mean - first.level_mean),
        first.mean + share * offset,
        (1 - share) * (first.variance + share * offset**2) + share * second.variance,
    )


def compute_statistics(moments: WindowMoments) -> Float32Array:
    """Return (layers, poolings, width), in the order of `POOLINGS`."""
    width, deviation = moments.level_mean.shape[1], np.sqrt(moments.variance)
    feed_forward = _fold_units(np.log(deviation[:, width:] + _DEVIATION_OFFSET), width)
    statistics = moments.mean[:, :width], moments.level_mean, deviation[:, :width], feed_forward
    return np.stack(statistics, axis=1, dtype=np.float32)


def _fold_units(values: Array, width: int) -> Array:
    """Reduce (layers, units) to (layers, width) by sums with alternating signs.

    This is a count sketch: it keeps the distances between recordings in fewer columns.
    """
    parts = np.pad(values, ((0, 0), (0, -values.shape[1] % width))).reshape(len(values), -1, width)
    return np.asarray(parts[:, ::2].sum(axis=1) - parts[:, 1::2].sum(axis=1))
