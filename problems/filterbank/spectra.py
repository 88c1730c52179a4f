"""Power spectra, which are independent of the filter bank and computed once per search."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from evofeat.problems.filterbank.banks import TINY
from evofeat.problems.filterbank.tiles import FrameLayout, SampleBuffer, SparseFilters
from evofeat.problems.numerics.array_types import (
    Float32Array,
    FloatArray,
    IndexArray,
)
from evofeat.problems.numerics.ragged import RaggedLayout
from evofeat.problems.numerics.simd import WIDTH, allocate_aligned_zeros

ACTIVE_DB = 30  # Frames within this many dB of a recording's loudest frame are active.
_MIN_FRAME_SAMPLES = 16  # Lengthens the frames at very low sample rates.


@dataclass(frozen=True)
class Framing:
    """Symmetric Hamming frames of `window` seconds, one every `step` seconds.

    A frame has at least 16 samples at `sample_rate`. The defaults are those of Vignolo et al.,
    section 4.2.
    """

    sample_rate: int = 8000
    window: float = 0.030
    step: float = 0.0075

    @cached_property
    def taper(self) -> Float32Array:
        """The Hamming window."""
        length = max(round(self.window * self.sample_rate), _MIN_FRAME_SAMPLES)
        return np.hamming(length).astype(np.float32)

    @property
    def shortest(self) -> float:
        """The minimum duration in seconds that contains one frame after resampling."""
        return (len(self.taper) + 1) / self.sample_rate

    @property
    def hop(self) -> int:
        """The number of samples between consecutive frames."""
        return max(round(self.step * self.sample_rate), 1)

    @property
    def n_fft(self) -> int:
        """The FFT length: the frame length rounded up to a power of two."""
        return 1 << (len(self.taper) - 1).bit_length()

    @property
    def frequencies(self) -> FloatArray:
        """The frequency of each FFT bin, in Hz."""
        return np.linspace(0, self.sample_rate / 2, self.n_fft // 2 + 1)


@dataclass(frozen=True)
class Spectra:
    """The power spectra of recordings, in tiles of `WIDTH` frames.

    Each recording starts a new tile, and its last tile is zero-padded. `tracks` are per-frame
    values that are independent of the bank; the first track is 1 for a frame and 0 for padding.
    """

    power: Float32Array  # (tiles, bins, WIDTH)
    tracks: Float32Array  # (tiles, tracks, WIDTH)
    n_frames: IndexArray  # (recordings,)
    summary: FloatArray  # (recordings, k): the bank-independent features
    framing: Framing

    def __len__(self) -> int:
        return len(self.n_frames)

    @cached_property
    def first_tiles(self) -> IndexArray:
        """The index of each recording's first tile."""
        n_tiles = -(-self.n_frames // WIDTH)
        return np.asarray(np.cumsum(n_tiles) - n_tiles)

    def split_recordings(self) -> list[Self]:
        """Return the spectra of each recording, as views of these arrays."""
        bounds = [*self.first_tiles.tolist(), len(self.power)]
        return [
            type(self)(
                self.power[start:stop],
                self.tracks[start:stop],
                self.n_frames[index : index + 1],
                self.summary[index : index + 1],
                self.framing,
            )
            for index, (start, stop) in enumerate(pairwise(bounds))
        ]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Concatenate the recordings of all `parts`, in order."""
        powers = [part.power for part in parts]
        power = allocate_aligned_zeros(sum(p.size for p in powers))
        return cls(
            np.concatenate(powers, out=power.reshape(-1, *powers[0].shape[1:])),
            np.concatenate([part.tracks for part in parts]),
            np.concatenate([part.n_frames for part in parts]),
            np.concatenate([part.summary for part in parts]),
            parts[0].framing,
        )


def speech_spectra(samples: Float32Array, framing: Framing) -> Spectra:
    """Return the spectra of a recording's active frames.

    The summary holds the mean, minimum and maximum log energy (Vignolo et al., section 4.2).
    A recording shorter than one frame is zero-padded.
    """
    return compute_speech_spectra([samples], framing)


def compute_speech_spectra(recordings: Sequence[Float32Array], framing: Framing) -> Spectra:
    """Return the joined `speech_spectra` of a batch of recordings."""
    taper = framing.taper
    buffer = SampleBuffer(recordings, margin=len(taper))
    excess = buffer.lengths - len(taper)
    frames = RaggedLayout(1 + np.maximum(excess, 0) // framing.hop)
    starts = buffer.locate_frames(frames, framing.hop)
    starts -= frames.repeat_values(np.maximum(-excess, 0) // 2)
    energy = buffer.compute_frame_energies(starts, taper)
    is_active = energy >= frames.repeat_values(frames.compute_max(energy)) * 10 ** (-ACTIVE_DB / 10)
    active, level = FrameLayout(frames.compute_sum(is_active)), np.log(energy[is_active] + TINY)
    summary = [active.compute_mean(level), -active.compute_max(-level), active.compute_max(level)]
    bins = np.arange(framing.n_fft // 2 + 1)
    identity = SparseFilters.from_ranges(bins, np.ones_like(bins))
    power = buffer.compute_band_energies(active, starts[is_active], taper, identity)
    tracks = active.build_tiles([np.ones(len(level))])
    return Spectra(power, tracks, active.counts, np.column_stack(summary), framing)
