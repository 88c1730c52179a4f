"""Compiled kernels from spectra to statistics. Kernels that call each other share one file."""

from typing import Any, NamedTuple, Self

import numpy as np

from evofeat.problems.numerics.array_types import (
    Array,
)
from evofeat.problems.numerics.compilation import compile_callee, compile_writer
from evofeat.problems.numerics.simd import (
    WIDTH,
    allocate_aligned_zeros,
    broadcast_scalar,
    load_vector,
    split_exponent,
    store_vector,
    sum_lanes,
)

# Track indices of a modulation front end. From LEVEL on they are the cues of `Dynamics.emphasis`.
PRESENT, ACTIVE, PITCH, LEVEL, VOICING, TIME, TIME_SQUARED, ACCENT, ONSET = range(9)
# Indices of the contour statistics. From POWERS on there is one for each modulation band.
MEAN, CONTRAST, VARIANCE, THIRD, LINEAR, QUADRATIC, CUBIC, STEP2, STEP4, POWERS = range(10)
_STATIC, _DYNAMIC, _CONTRAST, _WEIGHTED = range(4)  # Rows of `Scratch.weights`.
_LOG_2 = np.log(2)


class Filters(NamedTuple):
    """Several banks of one shape, as float32 arrays."""

    matrix: Array  # (banks, filters, bins)
    spans: Array  # (banks, filters, 2): each filter is zero outside this range of bins
    floor: Array  # (banks, filters)
    projection: Array  # (banks, cepstra, filters)


class Dynamics(NamedTuple):
    """The frame weights and modulation filters of several banks, as float32 arrays."""

    emphasis: Array  # (banks, 3, cues): log weights of frames for static, dynamic, contrast
    lags: Array  # (banks, bands, WIDTH): modulation filters, as weights on an autocorrelation
    n_dynamic: int  # Number of cepstra that get dynamic statistics.


class Scratch(NamedTuple):
    """The aligned working arrays of a kernel call, each with a whole number of tiles per row."""

    logs: Array  # (filters * WIDTH,)
    contours: Array  # (2 + cepstra, frames)
    weights: Array  # (4, frames): static, dynamic and contrast weights, and a weighted contour

    @classmethod
    def allocate(cls, filters: Filters, n_frames: Array) -> Self:
        """Return the arrays for `filters` and recordings of `n_frames`."""
        n_cepstra, n_filters = filters.projection.shape[1:]
        size = (int(n_frames.max()) // WIDTH + 2) * WIDTH  # Lagged loads read one more tile.
        rows = allocate_aligned_zeros((6 + n_cepstra) * size).reshape(-1, size)
        return cls(allocate_aligned_zeros(n_filters * WIDTH), rows[4:], rows[:4])


@compile_callee
def _compute_log(x: Any) -> Any:
    """Return the natural log to float32 precision, from the series for 2 artanh(s)."""
    mantissa, exponent = split_exponent(x)
    s = (mantissa - 1) / (mantissa + 1)
    s2 = s * s
    return s * (2 + s2 * (2 / 3 + s2 * (2 / 5 + s2 * (2 / 7)))) + exponent * _LOG_2


@compile_callee
def _compute_exp(x: Any) -> Any:
    """Return exp(x) for moderate x, as the 64th power of the Taylor series of exp(x / 64)."""
    y = x * (1 / 64)
    y = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (1 / 720))))))
    for _ in range(6):
        y = y * y
    return y


@compile_callee
def _compute_cepstra(
    power: Array, filters: Filters, bank: int, logs: Array, contours: Array
) -> None:
    """Write the cepstra of (tiles, bins, WIDTH) `power` into (cepstra, frames) `contours`."""
    matrix, spans, floor, projection = filters
    n_cepstra, n_filters = projection.shape[1:]
    for tile in range(len(power)):
        offset = tile * power.shape[1] * WIDTH
        for band in range(n_filters):
            energy = broadcast_scalar(floor[bank, band])
            for k in range(spans[bank, band, 0], spans[bank, band, 1]):
                energy += matrix[bank, band, np.uintp(k)] * load_vector(power, offset + k * WIDTH)
            store_vector(logs, band * WIDTH, energy)
        for band in range(n_filters):
            store_vector(logs, band * WIDTH, _compute_log(load_vector(logs, band * WIDTH)))
        for i in range(0, n_cepstra, 2):  # Unrolled by two, which halves the loads.
            j = i + (i + 1 < n_cepstra)
            first, second = broadcast_scalar(0), broadcast_scalar(0)
            for band in range(n_filters):
                level = load_vector(logs, band * WIDTH)
                first += projection[bank, i, band] * level
                second += projection[bank, j, band] * level
            store_vector(contours, i * contours.shape[1] + tile * WIDTH, first)
            store_vector(contours, j * contours.shape[1] + tile * WIDTH, second)


@compile_callee
def _compute_frame_weights(
    tracks: Array, mask: int | np.intp, emphasis: Array, weights: Array
) -> None:
    """Write weights that sum to 1: the `mask` track times `exp(emphasis @ cues)`."""
    total = broadcast_scalar(0)
    for tile in range(len(tracks)):
        offset, exponent = tile * tracks.shape[1] * WIDTH, broadcast_scalar(0)
        for cue in range(len(emphasis)):
            exponent += emphasis[cue] * load_vector(tracks, offset + (LEVEL + cue) * WIDTH)
        weight = _compute_exp(exponent) * load_vector(tracks, offset + mask * WIDTH)
        store_vector(weights, tile * WIDTH, weight)
        total += weight
    scale = 1 / sum_lanes(total)
    for t in range(0, len(tracks) * WIDTH, WIDTH):
        store_vector(weights, t, scale * load_vector(weights, t))


@compile_callee
def _compute_mean_and_variance(contour: Array, weights: Array, n_frames: int) -> Any:
    """Return the weighted mean and variance of `contour`."""
    sums, squares = broadcast_scalar(0), broadcast_scalar(0)
    for t in range(0, n_frames, WIDTH):
        sums += load_vector(weights, t) * load_vector(contour, t)
    mean = sum_lanes(sums)
    for t in range(0, n_frames, WIDTH):
        deviation = load_vector(contour, t) - mean
        squares += load_vector(weights, t) * deviation * deviation
    return mean, sum_lanes(squares)


@compile_writer
def write_cepstral_moments(
    power: Array,
    tracks: Array,
    first_tiles: Array,
    n_frames: Array,
    filters: Filters,
    scratch: Scratch,
    out: Array,
) -> None:
    """Write each cepstrum's mean and variance to `out`, as (banks, recordings, 2, cepstra).

    Banks are the inner loop, so that a recording's spectra stay in the CPU cache.
    """
    logs, contours, weights = scratch.logs, scratch.contours, scratch.weights[0]
    for recording in range(len(n_frames)):
        first, length = first_tiles[recording], n_frames[recording]
        stop = first + (length + WIDTH - 1) // WIDTH
        _compute_frame_weights(tracks[first:stop], np.intp(PRESENT), weights[:0], weights)
        for bank in range(len(out)):
            _compute_cepstra(power[first:stop], filters, bank, logs, contours)
            for i in range(out.shape[3]):
                mean, variance = _compute_mean_and_variance(contours[i], weights, length)
                out[bank, recording, 0, i] = mean
                out[bank, recording, 1, i] = variance


@compile_callee
def _compute_shape(contour: Array, tracks: Array, weights: Array, out: Array) -> None:
    """Write the third moment about `out[MEAN]`, and three trends over TIME."""
    third, linear, quadratic, cubic = (
        broadcast_scalar(0),
        broadcast_scalar(0),
        broadcast_scalar(0),
        broadcast_scalar(0),
    )
    for tile in range(len(tracks)):
        deviation = load_vector(contour, tile * WIDTH) - out[MEAN]
        time = load_vector(tracks, (tile * tracks.shape[1] + TIME) * WIDTH)
        weighted = deviation * load_vector(weights, tile * WIDTH)
        third += weighted * deviation * deviation
        linear += weighted * time
        quadratic += weighted * time * time
        cubic += weighted * time * (time * time - 0.6)
    out[THIRD], out[LINEAR] = sum_lanes(third), sum_lanes(linear)
    out[QUADRATIC], out[CUBIC] = sum_lanes(quadratic), sum_lanes(cubic)


@compile_callee
def _compute_dynamics(
    contour: Array, length: int, weights: Array, lags: Array, scratch: Array, out: Array
) -> None:
    """Write the second and fourth moments of the first difference, and the modulation powers."""
    contour[length] = contour[length - 1]  # The difference at the last frame is zero.
    mean, _ = _compute_mean_and_variance(contour, weights, length)
    second, fourth = broadcast_scalar(0), broadcast_scalar(0)
    for t in range(0, length, WIDTH):
        step = load_vector(contour, t + 1) - load_vector(contour, t)
        weighted = load_vector(weights, t) * step * step
        second += weighted
        fourth += weighted * step * step
        store_vector(scratch, t, (load_vector(contour, t) - mean) * load_vector(weights, t))
    out[STEP2], out[STEP4] = sum_lanes(second), sum_lanes(fourth)

    store_vector(scratch, length, broadcast_scalar(0))
    even, odd = broadcast_scalar(0), broadcast_scalar(0)  # Each lane is one autocorrelation lag.
    for t in range(0, length, 2):
        even += scratch[np.uintp(t)] * load_vector(scratch, t)
        odd += scratch[np.uintp(t + 1)] * load_vector(scratch, t + 1)
    for band in range(len(lags)):
        out[POWERS + band] = length * sum_lanes((even + odd) * load_vector(lags, band * WIDTH))


@compile_writer
def write_contour_statistics(
    power: Array,
    tracks: Array,
    first_tiles: Array,
    n_frames: Array,
    filters: Filters,
    dynamics: Dynamics,
    scratch: Scratch,
    out: Array,
) -> None:
    """Write (banks, recordings, contours, POWERS + bands) for pitch, voicing and the cepstra.

    The cepstra after the first `n_dynamic` get only MEAN, CONTRAST and VARIANCE.
    """
    emphasis, lags, n_dynamic = dynamics
    logs, contours, weights = scratch
    for recording in range(len(n_frames)):
        first, length = first_tiles[recording], n_frames[recording]
        stop = first + (length + WIDTH - 1) // WIDTH
        own_tracks = tracks[first:stop]
        for tile in range(stop - first):
            for i in range(2):
                offset = (tile * tracks.shape[1] + (VOICING if i else PITCH)) * WIDTH
                store_vector(contours[i], tile * WIDTH, load_vector(own_tracks, offset))
        for bank in range(len(out)):
            _compute_cepstra(power[first:stop], filters, bank, logs, contours[2:])
            for use in range(3):
                mask = PRESENT if use == _DYNAMIC else ACTIVE
                _compute_frame_weights(own_tracks, mask, emphasis[bank, use], weights[use])
            for i in range(len(contours)):
                contour, row = contours[i], out[bank, recording, i]
                mean, row[VARIANCE] = _compute_mean_and_variance(contour, weights[_STATIC], length)
                contrast_mean, _ = _compute_mean_and_variance(contour, weights[_CONTRAST], length)
                row[MEAN], row[CONTRAST] = mean, contrast_mean - mean
                if i < 2 + n_dynamic:
                    _compute_shape(contour, own_tracks, weights[_STATIC], row)
                    _compute_dynamics(
                        contour, length, weights[_DYNAMIC], lags[bank], weights[_WEIGHTED], row
                    )
