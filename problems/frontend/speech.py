"""The prosody features and modulation banks of `ModulationCepstra`, as blocks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import ClassVar, Self

import numpy as np
import soxr

from evofeat.algorithms.errors import check_choice, check_integer
from evofeat.problems.filterbank.kernels import Dynamics, Filters
from evofeat.problems.filterbank.modulation import analysis, contours, encoding
from evofeat.problems.filterbank.spectra import Spectra
from evofeat.problems.frontend.blocks import Block, Column, SignalScale
from evofeat.problems.numerics.array_types import Array
from evofeat.problems.numerics.playback import MIN_PLAYBACK_RATE, SPEECH_RATE, choose_playback_rate
from evofeat.problems.numerics.signals import Signal

_WINDOWS = tuple(encoding.MEMBERS)[:3]
_EMPHASIS_SCALES = np.array(
    [encoding.GENE_SCALES[f"{use}_emphasis"] for use in ("still", "moving", "contrast")]
).ravel()


@dataclass(frozen=True)
class _SpeechBlock(Block):
    """A block that resamples to `sample_rate`, and analyses the result as if at `nominal_rate`.

    The two differ outside the audio range: EEG is sped up and ultrasound slowed down, to the
    time scale for which the speech analysis is designed.
    """

    sample_rate: int
    nominal_rate: int

    def __post_init__(self) -> None:
        check_integer("sample_rate", self.sample_rate, 1, 500_000)
        check_integer("nominal_rate", self.nominal_rate, MIN_PLAYBACK_RATE, SPEECH_RATE)

    @staticmethod
    def compute_batch(blocks: Sequence[_SpeechBlock], signals: Sequence[Signal]) -> list[Array]:
        """Analyse each signal once for both block types, and keep its spectra in its cache."""
        by_rates = defaultdict(list)
        for block in blocks:
            by_rates[block.sample_rate, block.nominal_rate].append(block)
        features: dict[Block, Array] = {}
        for (sample_rate, nominal_rate), group in by_rates.items():
            resampled = [_resample_signal(signal, sample_rate) for signal in signals]
            by_signal = analysis.load_windowed_spectra(resampled, nominal_rate, _WINDOWS)
            for window, parts in zip(_WINDOWS, zip(*by_signal, strict=True), strict=True):
                if readers := [block for block in group if block.get_window() == window]:
                    spectra = Spectra.join(parts)
                    features |= {block: block.compute_from_spectra(spectra) for block in readers}
        return [features[block] for block in blocks]

    def get_window(self) -> float:
        """Return the frame length of the spectra that the block reads. All share one summary."""
        return _WINDOWS[0]

    def compute_from_spectra(self, spectra: Spectra) -> Array:
        """Return the features of each signal, given their spectra for `get_window`."""
        raise NotImplementedError


@dataclass(frozen=True)
class ProsodyBlock(_SpeechBlock):
    """Statistics of pitch, rhythm, voicing, harmonics and timbre. The block has no genes."""

    family: ClassVar[str] = "prosody"
    start_share: ClassVar[float] = 0.1875

    @classmethod
    def create_initial(cls, scale: SignalScale) -> list[Self]:
        """Return the one block."""
        return [cls(*_choose_rates(scale))]

    def compute_from_spectra(self, spectra: Spectra) -> Array:
        """Return the bank-independent summary of each signal."""
        return spectra.summary

    def describe_columns(self) -> list[Column]:
        """Return the names that `ModulationCepstra` uses."""
        return [Column(name) for name in analysis.get_summary_names()]


@dataclass(frozen=True)
class ModulationBlock(_SpeechBlock):
    """The means, trends and modulation spectra of mel cepstra, pitch and voicing.

    Attributes
    ----------
    sample_rate, nominal_rate : int
        The signal is resampled to the first, and analysed as if it had the second.
    window : float
        The frame length in seconds, at `nominal_rate`.
    emphasis : tuple of float
        The flattened `ModulationBank.emphasis`: the log weight that each cue gives a frame.
    """

    family: ClassVar[str] = "modulation"
    start_share: ClassVar[float] = 0.5625

    window: float
    emphasis: tuple[float, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("window", self.window, _WINDOWS)

    @classmethod
    def create_initial(cls, scale: SignalScale) -> list[Self]:
        """Return the three banks from which `ModulationCepstra` starts."""
        rate, nominal_rate = _choose_rates(scale)
        banks = [_build_mel_bank(nominal_rate, window) for window in _WINDOWS]
        return [
            cls(rate, nominal_rate, b.window, tuple(b.emphasis.ravel().tolist())) for b in banks
        ]

    def mutate(self, scale: SignalScale, rng: np.random.Generator) -> Self:
        """Return a block that weights the frames differently."""
        steps = rng.normal(size=len(self.emphasis)) * (rng.random(len(self.emphasis)) < 0.4)
        limits = encoding.GENE_LIMIT * _EMPHASIS_SCALES
        emphasis = np.clip(self.emphasis + steps * _EMPHASIS_SCALES, -limits, limits)
        return replace(self, emphasis=tuple(emphasis.round(3).tolist()))

    def get_window(self) -> float:
        """Return `window`."""
        return self.window

    def compute_from_spectra(self, spectra: Spectra) -> Array:
        """Return the contour features of each signal."""
        return np.asarray(contours.compute_contour_features(spectra, *_pack_block(self))[0])

    def describe_columns(self) -> list[Column]:
        """Return the names that `ModulationCepstra` uses."""
        frame_duration = self.window * self.nominal_rate / self.sample_rate
        return [Column(name, time_scale=frame_duration) for name in contours.get_contour_names()]


def _choose_rates(scale: SignalScale) -> tuple[int, int]:
    playback_rate = choose_playback_rate(scale.sample_rate)
    if playback_rate > SPEECH_RATE:
        return SPEECH_RATE, SPEECH_RATE
    return scale.sample_rate, playback_rate


def _resample_signal(signal: Signal, sample_rate: int) -> Signal:
    if signal[1] == sample_rate:
        return signal
    key = "resampled", sample_rate
    if key not in signal.cache:
        signal.cache[key] = Signal(soxr.resample(*signal, sample_rate), sample_rate)
    resampled: Signal = signal.cache[key]
    return resampled


def _build_mel_bank(nominal_rate: int, window: float) -> encoding.ModulationBank:
    framing = analysis.get_centred_framing(nominal_rate, window)
    return encoding.modulation_bank(np.zeros(encoding.N_GENES), framing)


@lru_cache(maxsize=64)
def _pack_block(block: ModulationBlock) -> tuple[Filters, Dynamics]:
    bank = _build_mel_bank(block.nominal_rate, block.window)
    emphasis = np.reshape(block.emphasis, bank.emphasis.shape)
    return contours.pack_modulation_banks([replace(bank, emphasis=emphasis)])
