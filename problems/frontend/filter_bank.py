"""Filter-bank blocks: short-time spectra at any rate, through any bank, pooled over time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import ClassVar, NamedTuple, Self

import numpy as np

from evofeat.algorithms.errors import check_choice, check_integer
from evofeat.problems.filterbank.tiles import FrameLayout, SampleBuffer, SparseFilters
from evofeat.problems.frontend.band_contours import (
    POOLINGS,
    BandContours,
    count_contours,
    list_statistics,
)
from evofeat.problems.frontend.blocks import Block, Column, SignalScale
from evofeat.problems.numerics.array_types import Array, Float32Array, FloatArray
from evofeat.problems.numerics.signals import Signal

_MIN_FRAME_LENGTH, _MAX_FRAME_LENGTH = 16, 2**16
# Up to this rate a second of signal is cheap, so frames overlap more and have more lengths.
_MAX_DENSE_RATE = 8000
_EXPONENTS = (0.0, 0.1, 0.25, 0.5)
_INITIAL_WARP = 0.02  # Of the sample rate: 320 Hz at 16 kHz, where the mel scale has 700 Hz.


@dataclass(frozen=True)
class FilterBankBlock(Block):
    """Statistics of the compressed outputs of triangular filters.

    Attributes
    ----------
    sample_rate : int
    frame_length, hop_length : int
        In samples. Frames have a Hann taper.
    low_frequency, high_frequency : float
        The band that the filters cover, in Hz.
    warp_frequency : float
        Filters are spaced linearly below this frequency in Hz, and logarithmically above it.
    exponent : float
        Of the Box-Cox compression of band energies; 0 is the logarithm.
    level_emphasis : float
        Positive values give loud frames more weight, and negative values quiet frames.
    scale_count : int
        The number of octaves of temporal change that are measured, from two hops upwards.
    pooling : str
        "spectrum", "spectral_shape", "cepstra", "cepstral_dynamics", "dynamics", "transients",
        "quantiles", "quantile_gaps", "level_profile" or "time_profile".
    """

    family: ClassVar[str] = "filter_bank"
    start_share: ClassVar[float] = 0.21

    sample_rate: int
    frame_length: int
    hop_length: int
    low_frequency: float
    high_frequency: float
    warp_frequency: float
    exponent: float = 0.0
    level_emphasis: float = 0.0
    scale_count: int = 5
    pooling: str = "cepstra"

    def __post_init__(self) -> None:
        check_integer("frame_length", self.frame_length, _MIN_FRAME_LENGTH, _MAX_FRAME_LENGTH)
        check_integer("hop_length", self.hop_length, self.frame_length // 4)
        check_integer("scale_count", self.scale_count, 1, 16)
        check_choice("pooling", self.pooling, POOLINGS)

    @classmethod
    def create_initial(cls, scale: SignalScale) -> list[Self]:
        """Return every pooling of the whole band, at frame lengths that span four octaves."""
        rate = scale.sample_rate
        lengths = _list_frame_lengths(scale)[: 5 : 1 if rate <= _MAX_DENSE_RATE else 2]
        block = cls(rate, lengths[0], lengths[0], 0.0, rate / 2, _INITIAL_WARP * rate)
        return [
            replace(block._set_frame_length(length, scale), pooling=name)
            for length in lengths
            for name in POOLINGS
        ]

    def mutate(self, scale: SignalScale, rng: np.random.Generator) -> Self:
        """Return a block that differs in one gene. The band mutates most often."""
        match rng.choice(["band", "band", "band", "frame", "warp", "exponent", "level", "pooling"]):
            case "band":
                return self._mutate_band(rng)
            case "frame":
                lengths = _list_frame_lengths(scale)
                length = self.frame_length * rng.choice([0.5, 2])
                return self._set_frame_length(int(np.clip(length, lengths[0], lengths[-1])), scale)
            case "warp":
                warp = self.warp_frequency * rng.choice([0.2, 5]) / self.sample_rate
                return replace(self, warp_frequency=self._to_hertz(np.clip(warp, 1e-3, 2)))
            case "exponent":
                return replace(self, exponent=float(rng.choice(_EXPONENTS)))
            case "level":
                emphasis = np.clip(self.level_emphasis + rng.choice([-0.75, 0.75]), -2.25, 2.25)
                return replace(self, level_emphasis=float(emphasis))
        return replace(self, pooling=str(rng.choice(list(POOLINGS))))

    def draw(self, scale: SignalScale, rng: np.random.Generator) -> Self:
        """Return a block whose genes are all random."""
        block = replace(
            self,
            low_frequency=0.0,
            high_frequency=self.sample_rate / 2,
            warp_frequency=self._to_hertz(10 ** rng.uniform(-2.5, 0)),
            exponent=float(rng.choice(_EXPONENTS, p=[0.55, 0.15, 0.15, 0.15])),
            level_emphasis=float(rng.choice([-0.75, 0, 0, 0.75])),
            pooling=str(rng.choice(list(POOLINGS))),
        )
        length = int(rng.choice(_list_frame_lengths(scale)))
        return block._set_frame_length(length, scale)._mutate_band(rng)

    @staticmethod
    def compute_batch(blocks: Sequence[FilterBankBlock], signals: Sequence[Signal]) -> list[Array]:
        """Compute one FFT for each framing, and one set of contours for each bank."""
        features, buffer = dict[int, Array](), None
        for taper, hop, filters, banks in _plan_framings(tuple(blocks)):
            # Framings are in ascending length, so the buffer is rebuilt only to add padding.
            if buffer is None or buffer.lengths.min() < 2 * len(taper):
                buffer = SampleBuffer([_pad_samples(s, 2 * len(taper)) for s, _ in signals])
                peaks = buffer.normalise_samples()
            layout = FrameLayout(1 + (buffer.lengths - len(taper)) // hop)
            starts = buffer.locate_frames(layout, hop)
            energies = buffer.compute_band_energies(layout, starts, taper, filters)
            for members, part in zip(banks, np.split(energies, len(banks), axis=1), strict=True):
                bank = blocks[members[0]]
                contours = BandContours(
                    part,
                    layout,
                    peaks,
                    frame_length=bank.frame_length,
                    exponent=bank.exponent,
                    level_emphasis=bank.level_emphasis,
                    scale_count=bank.scale_count,
                )
                features |= {index: contours.pool(blocks[index].pooling) for index in members}
        return [features[index] for index in range(len(blocks))]

    def describe_columns(self) -> list[Column]:
        """Name each column after its band in Hz, or its cepstrum, and its statistic."""
        kind = POOLINGS[self.pooling]
        count = count_contours(kind, self.frame_length)
        if kind.endswith("cepstra"):
            contours = [(f"c{i}", self.low_frequency, self.high_frequency) for i in range(count)]
        else:
            edges = self.compute_band_edges(count).tolist()
            contours = [
                (f"band{i + 1}_{float(f'{edges[i + 1]:.3g}'):g}hz", edges[i], edges[i + 2])
                for i in range(count)
            ]
        return [
            Column(f"{name}_{statistic}", low, high, duration / self.sample_rate)
            for statistic, hop_count in list_statistics(self.pooling, self.scale_count)
            for duration in [max(hop_count * self.hop_length, self.frame_length)]
            for name, low, high in contours
        ]

    def compute_band_edges(self, band_count: int) -> FloatArray:
        """Return `band_count + 2` frequencies: filter `i` spans edges `i` to `i + 2`."""
        return self._unwarp(np.linspace(0, 1, band_count + 2))

    def _unwarp(self, positions: FloatArray) -> FloatArray:
        """Return the frequencies at `positions`, which run from 0 to 1 over the warped band."""
        low, high = np.log1p(
            np.divide([self.low_frequency, self.high_frequency], self.warp_frequency)
        )
        return np.asarray(self.warp_frequency * np.expm1(low + positions * (high - low)))

    def _mutate_band(self, rng: np.random.Generator) -> Self:
        """Narrow the band to a random part of itself or, less often, widen it."""
        width = rng.choice([0.25, 0.5, 0.5, 0.75, 1.5])
        start = (1 - width) * rng.choice([0, 0.25, 0.5, 0.75, 1])
        low, high = self._unwarp(np.array([start, start + width])).clip(0, self.sample_rate / 2)
        if high - low < 4 * self.sample_rate / self.frame_length:
            return self
        return replace(
            self, low_frequency=round(float(low), 2), high_frequency=round(float(high), 2)
        )

    def _set_frame_length(self, length: int, scale: SignalScale) -> Self:
        """Return the block with frames of `length`. They overlap more where there are fewer."""
        frames_per_recording = scale.typical_length / length
        is_sparse = frames_per_recording > 128 and scale.sample_rate > _MAX_DENSE_RATE
        hop = length // (1 if is_sparse else 2 if frames_per_recording > 8 else 4)
        scale_count = int(np.clip(np.log2(scale.typical_length / hop) - 1, 2, 6))
        return replace(self, frame_length=length, hop_length=hop, scale_count=scale_count)

    def _to_hertz(self, fraction_of_rate: float) -> float:
        return float(f"{fraction_of_rate * self.sample_rate:.4g}")


def _list_frame_lengths(scale: SignalScale) -> list[int]:
    """Return the powers of two from 1/256 to 1/4 of the typical recording."""
    shortest = max(scale.typical_length // 256, _MIN_FRAME_LENGTH)
    count = max((scale.typical_length // (4 * shortest)).bit_length(), 1)
    return [shortest << octave for octave in range(count)]


class _Framing(NamedTuple):
    """One short-time spectrum, and the stacked filters of the distinct banks that read it."""

    taper: Float32Array
    hop_length: int
    filters: SparseFilters
    banks: list[list[int]]  # The indices of each bank's blocks, which differ only in pooling.


@lru_cache(maxsize=32)
def _plan_framings(blocks: tuple[FilterBankBlock, ...]) -> list[_Framing]:
    """Return the framings of `blocks`, in ascending frame length."""
    by_framing: dict[tuple[int, int], dict[FilterBankBlock, list[int]]] = {}
    for index, block in enumerate(blocks):
        banks = by_framing.setdefault((block.frame_length, block.hop_length), {})
        banks.setdefault(replace(block, pooling="cepstra"), []).append(index)
    return [
        _Framing(
            np.hanning(length + 2)[1:-1].astype(np.float32),
            hop,
            SparseFilters.from_matrix(np.vstack([_build_matrix(bank) for bank in banks])),
            list(banks.values()),
        )
        for (length, hop), banks in sorted(by_framing.items())
    ]


def _pad_samples(samples: Float32Array, min_length: int) -> Float32Array:
    shortfall = min_length - len(samples)
    return np.pad(samples, (0, shortfall), "reflect") if shortfall > 0 else samples


def _build_matrix(block: FilterBankBlock) -> Float32Array:
    """Return the fine filters, then the coarse ones. Each sums to 1 and spans a bin or more."""
    frequencies = np.fft.rfftfreq(block.frame_length, 1 / block.sample_rate)
    parts = []
    for kind in ("fine", "coarse"):
        edges = block.compute_band_edges(count_contours(kind, block.frame_length))
        widths = np.maximum(np.diff(edges), frequencies[1])[:, None]
        offsets = frequencies - edges[1:-1, None]
        parts.append(np.maximum(1 - np.maximum(-offsets / widths[:-1], offsets / widths[1:]), 0))
    matrix = np.vstack(parts)
    return np.asarray(matrix / matrix.sum(axis=1, keepdims=True), np.float32)
