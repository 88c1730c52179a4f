"""Short-time band energies of a batch of recordings, in tiles of shape (bands, WIDTH frames)."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.fft import rfft

from evofeat.problems.numerics.array_types import Array, Float32Array, FloatArray, IndexArray
from evofeat.problems.numerics.compilation import compile_reducer, compile_writer
from evofeat.problems.numerics.ragged import RaggedLayout
from evofeat.problems.numerics.simd import WIDTH, broadcast_scalar, load_vector, store_vector

_FFT_BATCH_SAMPLES = 2**17  # The frames of one FFT call stay in the CPU cache.
# SciPy transforms groups of frames with SIMD code, and the remainder with scalar code that may
# round differently. No remainder makes a frame's result independent of its batch.
_FFT_FRAME_MULTIPLE = 16


class FrameLayout(RaggedLayout):
    """The frames of a batch of recordings. Each recording starts a new tile."""

    @cached_property
    def tiles(self) -> RaggedLayout:
        """The layout of the recordings' tiles."""
        return RaggedLayout(-(-self.counts // WIDTH))

    @cached_property
    def lanes(self) -> IndexArray:
        """Each frame's index in a flattened (tiles, WIDTH) array."""
        return self.positions + self.repeat_values(WIDTH * self.tiles.starts)

    def build_tiles(self, tracks: Sequence[Array]) -> Float32Array:
        """Return per-frame `tracks` as zero-padded (tiles, tracks, WIDTH)."""
        padded = np.zeros((len(tracks), self.tiles.stops[-1] * WIDTH), np.float32)
        padded[:, self.lanes] = tracks
        return np.ascontiguousarray(padded.reshape(len(tracks), -1, WIDTH).swapaxes(0, 1))


class SparseFilters(NamedTuple):
    """A (bands, bins) matrix in compressed sparse row form."""

    bounds: IndexArray  # Band `i` has the entries from `bounds[i]` to `bounds[i + 1]`.
    bins: IndexArray
    weights: Float32Array

    @classmethod
    def from_matrix(cls, matrix: Array) -> Self:
        """Return the nonzero entries of `matrix`."""
        bands, bins = matrix.nonzero()
        bounds = bands.searchsorted(np.arange(len(matrix) + 1))
        return cls(bounds, bins.copy(), matrix[bands, bins].astype(np.float32))

    @classmethod
    def from_ranges(cls, starts: IndexArray, widths: IndexArray) -> Self:
        """Return bands that each sum `widths` bins from `starts`."""
        layout = RaggedLayout(widths)
        bins = layout.repeat_values(starts) + layout.positions
        return cls(np.append(0, layout.stops), bins, np.ones(len(bins), np.float32))


class SampleBuffer:
    """The samples of a batch of recordings in one array, with `margin` zeros around each."""

    def __init__(self, recordings: Sequence[Float32Array], margin: int = 0) -> None:
        self.lengths: IndexArray = np.array([len(samples) for samples in recordings])
        self.starts: IndexArray = np.cumsum(self.lengths + margin) - self.lengths
        zeros = np.zeros(margin, np.float32)
        parts = [zeros, *(part for samples in recordings for part in (samples, zeros))]
        self.samples: Float32Array = np.concatenate(parts, dtype=np.float32)

    def normalise_samples(self) -> FloatArray:
        """Give each recording a zero mean and a peak of 1, and return the peaks it had."""
        peaks = np.empty(len(self.starts))
        _normalise_recordings(self.samples, self.starts, self.lengths, peaks)
        return peaks

    def locate_frames(self, layout: RaggedLayout, hop: int) -> IndexArray:
        """Return the sample index of each frame of `layout`, with `hop` samples between frames."""
        return layout.repeat_values(self.starts) + hop * layout.positions

    def compute_frame_energies(self, starts: IndexArray, taper: Float32Array) -> FloatArray:
        """Return the sum of squares of each tapered frame that begins at `starts`."""
        energies = np.empty(len(starts))
        _sum_frame_squares(self.samples, starts, taper, energies)
        return energies

    def compute_band_energies(
        self, layout: FrameLayout, starts: IndexArray, taper: Float32Array, filters: SparseFilters
    ) -> Float32Array:
        """Return the filtered power spectra of the frames at `starts`, as (tiles, bands, WIDTH).

        Frames are zero-padded to a power of two. Lanes after a recording's last frame are zero.
        """
        fft_length, tiles = 1 << (len(taper) - 1).bit_length(), layout.tiles
        sizes = np.minimum(tiles.repeat_values(layout.counts) - WIDTH * tiles.positions, WIDTH)
        bounds = np.append(0, sizes.cumsum()).tolist()
        step = max(_FFT_BATCH_SAMPLES * len(sizes) // (fft_length * len(starts)), 1)
        energies = np.empty((len(sizes), len(filters.bounds) - 1, WIDTH), np.float32)
        frames = np.zeros((min(step, len(sizes)) * WIDTH, fft_length), np.float32)
        power = np.empty((fft_length // 2 + 1, WIDTH), np.float32)
        for first in range(0, len(sizes), step):
            batch = starts[bounds[first] : bounds[min(first + step, len(sizes))]]
            _cut_frames(self.samples, batch, taper, frames)
            spectra = rfft(frames[: len(batch) + -len(batch) % _FFT_FRAME_MULTIPLE])
            _filter_spectra(spectra, sizes[first : first + step], *filters, power, energies[first:])
        return energies


@compile_reducer
def _normalise_recordings(
    buffer: Float32Array, starts: IndexArray, lengths: IndexArray, peaks: FloatArray
) -> None:
    for recording in range(len(starts)):
        samples, total, peak = buffer[starts[recording] :], 0.0, np.float32(1e-30)
        for index in range(lengths[recording]):
            total += samples[index]
        mean = np.float32(total / lengths[recording])
        for index in range(lengths[recording]):
            magnitude = abs(samples[index] - mean)
            peak = magnitude if magnitude > peak else peak
        for index in range(lengths[recording]):
            samples[index] = (samples[index] - mean) / peak
        peaks[recording] = peak


@compile_reducer
def _sum_frame_squares(
    samples: Float32Array, starts: IndexArray, taper: Float32Array, energies: FloatArray
) -> None:
    for row in range(len(starts)):
        frame, total = samples[starts[row] :], np.float32(0)
        for index in range(len(taper)):
            value = frame[index] * taper[index]
            total += value * value
        energies[row] = total


@compile_writer
def _cut_frames(
    samples: Float32Array, starts: IndexArray, taper: Float32Array, frames: Float32Array
) -> None:
    for row in range(len(starts)):
        frame = samples[starts[row] :]
        for index in range(len(taper)):
            frames[row, index] = frame[index] * taper[index]


@compile_writer
def _filter_spectra(
    spectra: Array,
    sizes: IndexArray,
    bounds: IndexArray,
    bins: IndexArray,
    weights: Float32Array,
    power: Float32Array,
    energies: Float32Array,
) -> None:
    """Filter the power of complex (frames, bins) `spectra`, with `sizes` frames in each tile."""
    first = 0
    for tile in range(len(sizes)):
        block = spectra[first:]
        first += sizes[tile]
        for k in range(len(power)):
            store_vector(power, k * WIDTH, broadcast_scalar(0))
            for frame in range(sizes[tile]):
                value = block[frame, k]
                power[k, frame] = value.real * value.real + value.imag * value.imag
        for band in range(len(bounds) - 1):
            energy = broadcast_scalar(0)
            for entry in range(bounds[band], bounds[band + 1]):
                energy += weights[entry] * load_vector(power, bins[entry] * WIDTH)
            store_vector(energies, (tile * energies.shape[1] + band) * WIDTH, energy)
