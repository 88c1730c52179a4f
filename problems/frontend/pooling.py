"""Statistics that pool the (contours, frames) arrays of a batch of recordings over time."""

from typing import NamedTuple

import numpy as np

from evofeat.problems.numerics.array_types import Float32Array, IndexArray
from evofeat.problems.numerics.compilation import compile_reducer

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95, 1.0)
MIN_DEVIATION = 0.01  # Keeps the statistics of a constant contour finite.
_HISTOGRAM_SIZE = 128
# The offset keeps a quantile off the jump at a whole number of equal weights.
_INNER_QUANTILES = np.array(QUANTILES[:-1]) - 0.0013


class WeightedFrames(NamedTuple):
    """Each recording's range of frames, and frame weights that sum to 1 in each range."""

    starts: IndexArray
    counts: IndexArray
    weights: Float32Array


def compute_moments(contours: Float32Array, frames: WeightedFrames) -> Float32Array:
    """Return (recordings, 3, contours): the mean, the log standard deviation and the skewness."""
    moments = np.empty((len(frames.starts), 3, len(contours)), np.float32)
    _write_moments(contours, *frames, moments)
    return moments


def compute_differences(
    contours: Float32Array, frames: WeightedFrames, scale_count: int
) -> Float32Array:
    """Return (recordings, 3, scales, contours) statistics of undecimated Haar differences.

    Scale `s` compares the means of two adjacent runs of `2**s` frames. The statistics are the log
    power, the skewness, and the mean magnitude over the RMS, which is low for impulsive contours.
    """
    statistics = np.empty((len(frames.starts), 3, scale_count, len(contours)), np.float32)
    buffers = np.empty((2, frames.counts.max()), np.float32)
    _write_differences(contours, *frames, buffers, statistics)
    return statistics


def compute_quantiles(contours: Float32Array, frames: WeightedFrames) -> Float32Array:
    """Return (recordings, quantiles, contours): the `QUANTILES`, interpolated in a histogram."""
    quantiles = np.empty((len(frames.starts), len(QUANTILES), len(contours)), np.float32)
    _write_quantiles(contours, *frames, np.empty(_HISTOGRAM_SIZE + 2, np.float32), quantiles)
    return quantiles


def compute_part_means(
    contours: Float32Array, frames: WeightedFrames, orders: IndexArray, part_count: int
) -> Float32Array:
    """Return (recordings, parts, contours) means over equal parts of each recording's frames.

    The frames are taken in the order of the recording's row in `orders`.
    """
    means = np.empty((len(frames.starts), part_count, len(contours)), np.float32)
    _write_part_means(contours, *frames, orders, means)
    return means


@compile_reducer
def _write_moments(
    contours: Float32Array,
    starts: IndexArray,
    counts: IndexArray,
    all_weights: Float32Array,
    out: Float32Array,
) -> None:
    for recording in range(len(starts)):
        weights = all_weights[starts[recording] :]
        for index in range(len(contours)):
            contour = contours[index][starts[recording] :]
            mean = second = third = np.float32(0)
            for frame in range(counts[recording]):
                mean += weights[frame] * contour[frame]
            for frame in range(counts[recording]):
                offset = contour[frame] - mean
                second += weights[frame] * offset * offset
                third += weights[frame] * offset * offset * offset
            deviation = np.sqrt(second) + MIN_DEVIATION
            out[recording, 0, index] = mean
            out[recording, 1, index] = np.log(deviation)
            out[recording, 2, index] = third / (deviation * deviation * deviation)


@compile_reducer
def _write_differences(
    contours: Float32Array,
    starts: IndexArray,
    counts: IndexArray,
    all_weights: Float32Array,
    buffers: Float32Array,
    out: Float32Array,
) -> None:
    for recording in range(len(starts)):
        start, count = starts[recording], counts[recording]
        for index in range(len(contours)):
            means, length = contours[index][start:], count
            for scale in range(out.shape[2]):
                lag = min(1 << scale, length // 2)
                length -= lag
                later, merged = means[lag:], buffers[scale % 2]
                weights = all_weights[start + (count - length) // 2 :]
                total = first = second = third = np.float32(0)
                for frame in range(length):
                    step, weight = later[frame] - means[frame], weights[frame]
                    total += weight
                    first += weight * abs(step)
                    second += weight * step * step
                    third += weight * step * step * step
                # A loop that may write to its input is vectorised or not by a run-time test of
                # the addresses, which would make the sums above depend on the batch.
                for frame in range(length):
                    merged[frame] = np.float32(0.5) * (later[frame] + means[frame])
                means = merged
                deviation = np.sqrt(second / total + MIN_DEVIATION**2)
                out[recording, 0, scale, index] = 2 * np.log(deviation)
                out[recording, 1, scale, index] = third / (
                    total * deviation * deviation * deviation
                )
                out[recording, 2, scale, index] = first / (total * deviation)


@compile_reducer
def _write_quantiles(
    contours: Float32Array,
    starts: IndexArray,
    counts: IndexArray,
    all_weights: Float32Array,
    histogram: Float32Array,
    out: Float32Array,
) -> None:
    for recording in range(len(starts)):
        weights = all_weights[starts[recording] :]
        for index in range(len(contours)):
            contour = contours[index][starts[recording] :]
            low = high = contour[0]
            for frame in range(counts[recording]):
                low = contour[frame] if contour[frame] < low else low
                high = contour[frame] if contour[frame] > high else high
            span = high - low if high - low > MIN_DEVIATION else MIN_DEVIATION
            bin_width = np.float32(span / _HISTOGRAM_SIZE)
            for current_bin in range(len(histogram)):
                histogram[current_bin] = 0
            for frame in range(counts[recording]):
                # Each value is shared by two bins, so that the result is continuous in the input.
                position = (contour[frame] - low) / bin_width
                lower_bin = np.uintp(np.int32(position))
                upper_weight = weights[frame] * (position - np.float32(np.int32(position)))
                histogram[lower_bin] += weights[frame] - upper_weight
                histogram[lower_bin + np.uintp(1)] += upper_weight
            current_bin, mass_below = 0, 0.0
            for row in range(len(_INNER_QUANTILES)):
                quantile = _INNER_QUANTILES[row]
                while (
                    current_bin < _HISTOGRAM_SIZE and mass_below + histogram[current_bin] < quantile
                ):
                    mass_below += histogram[current_bin]
                    current_bin += 1
                offset = (quantile - mass_below) / histogram[current_bin] - 0.5
                value = low + (current_bin + offset) * bin_width
                out[recording, row, index] = low if value < low else high if value > high else value
            out[recording, -1, index] = high


@compile_reducer
def _write_part_means(
    contours: Float32Array,
    starts: IndexArray,
    counts: IndexArray,
    all_weights: Float32Array,
    orders: IndexArray,
    out: Float32Array,
) -> None:
    part_count = out.shape[1]
    for recording in range(len(starts)):
        for part in range(part_count):
            first = part * counts[recording] // part_count
            stop = (part + 1) * counts[recording] // part_count
            frames = orders[recording][first : stop + (stop == first)]
            for index in range(len(contours)):
                total = weighted_sum = np.float32(0)
                for position in range(len(frames)):
                    frame = np.uintp(starts[recording] + frames[position])
                    total += all_weights[frame]
                    weighted_sum += all_weights[frame] * contours[index, frame]
                out[recording, part, index] = weighted_sum / total
