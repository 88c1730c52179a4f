"""Convolution blocks: the kernels of MiniRocket (Dempster et al., 2021) on the waveform."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import ClassVar, Self

import numpy as np

from evofeat.algorithms.errors import check_integer
from evofeat.problems.filterbank.tiles import SampleBuffer
from evofeat.problems.frontend.blocks import Block, Column, SignalScale
from evofeat.problems.numerics.array_types import Array, Float32Array, IndexArray
from evofeat.problems.numerics.compilation import compile_reducer
from evofeat.problems.numerics.signals import Signal

_TAP_COUNT = 9
# Each of the 84 kernels is 2 at three taps and -1 at the other six.
_POSITIVE_TAPS = np.array(list(combinations(range(_TAP_COUNT), 3)))
_STATISTICS = ("log_magnitude", "positive_rate", "peak_asymmetry")
_MAX_POSITIONS = 1024  # Outputs are sampled evenly, so the cost does not grow with the duration.


@dataclass(frozen=True)
class ConvolutionBlock(Block):
    """The size and asymmetry of the outputs of 84 dilated kernels.

    Unlike MiniRocket's, the thresholds are relative to each output's own mean magnitude, so a
    block learns nothing from the training data.

    Attributes
    ----------
    sample_rate : int
    dilation : int
        The distance between taps, in samples.
    threshold : float
        An output is a peak if it exceeds this multiple of the mean magnitude.
    normalise : bool
        Whether magnitudes are relative to their mean over the kernels, and so ignore the gain.
    """

    family: ClassVar[str] = "convolution"
    start_share: ClassVar[float] = 0.04

    sample_rate: int
    dilation: int
    threshold: float = 1.0
    normalise: bool = True

    def __post_init__(self) -> None:
        check_integer("dilation", self.dilation, 1, 2**16)

    @classmethod
    def create_initial(cls, scale: SignalScale) -> list[Self]:
        """Return blocks with dilations of 1 to 16 samples."""
        dilations = [d for d in (1, 2, 4, 8, 16) if d <= _get_max_dilation(scale)]
        return [cls(scale.sample_rate, dilation) for dilation in dilations]

    def mutate(self, scale: SignalScale, rng: np.random.Generator) -> Self:
        """Return a block that differs in one gene."""
        match rng.choice(["dilation", "dilation", "threshold", "normalise"]):
            case "dilation":
                dilation = round(self.dilation * rng.choice([0.4, 0.7, 1.5, 2.7]))
                return replace(self, dilation=int(np.clip(dilation, 1, _get_max_dilation(scale))))
            case "threshold":
                return replace(self, threshold=float(rng.choice([0.5, 1, 2])))
        return replace(self, normalise=not self.normalise)

    def draw(self, scale: SignalScale, rng: np.random.Generator) -> Self:
        """Return a block with a log-uniform dilation."""
        dilation = round(_get_max_dilation(scale) ** rng.random())
        return replace(self, dilation=dilation, normalise=bool(rng.integers(2)))

    @staticmethod
    def compute_batch(blocks: Sequence[ConvolutionBlock], signals: Sequence[Signal]) -> list[Array]:
        """Return each of the three statistics for every kernel."""
        buffer, features = SampleBuffer([samples for samples, _ in signals]), []
        scratch = np.empty((_TAP_COUNT + 2, _MAX_POSITIONS), np.float32)
        for block in blocks:
            out = np.empty((len(signals), len(_STATISTICS), len(_POSITIVE_TAPS)), np.float32)
            genes = block.dilation, np.float32(block.threshold)
            _convolve(buffer.samples, buffer.starts, buffer.lengths, *genes, scratch, out)
            out[:, 0] = np.log(out[:, 0] + 1e-12)
            if block.normalise:
                out[:, 0] -= out[:, 0].mean(axis=1, keepdims=True)
            features.append(out.reshape(len(signals), -1))
        return features

    def describe_columns(self) -> list[Column]:
        """Name each column after the positive taps of its kernel."""
        duration = _TAP_COUNT * self.dilation / self.sample_rate
        return [
            Column(f"taps{first}{second}{third}_{statistic}", time_scale=duration)
            for statistic in _STATISTICS
            for first, second, third in _POSITIVE_TAPS
        ]


def _get_max_dilation(scale: SignalScale) -> int:
    return max(scale.typical_length // 16, 1)


@compile_reducer
def _convolve(
    buffer: Float32Array,
    starts: IndexArray,
    lengths: IndexArray,
    dilation: int,
    threshold: np.float32,
    scratch: Float32Array,
    out: Float32Array,
) -> None:
    """Write (recordings, statistics, kernels), with the mean magnitude before its logarithm.

    Taps past the end of a short signal repeat its last sample.
    """
    tap_sums, output = scratch[_TAP_COUNT], scratch[_TAP_COUNT + 1]
    for recording in range(len(starts)):
        samples, last = buffer[starts[recording] :], lengths[recording] - 1
        valid_count = 1 + max(last - (_TAP_COUNT - 1) * dilation, 0)
        count = min(valid_count, _MAX_POSITIONS)
        for position in range(count):
            start, tap_sum = position * valid_count // count, np.float32(0)
            for tap in range(_TAP_COUNT):
                value = samples[min(start + tap * dilation, last)]
                scratch[tap, position] = value
                tap_sum += value
            tap_sums[position] = tap_sum
        for kernel in range(len(_POSITIVE_TAPS)):
            taps = _POSITIVE_TAPS[kernel]
            first, second, third = scratch[taps[0]], scratch[taps[1]], scratch[taps[2]]
            magnitude = positive_count = peak_balance = np.float32(0)
            for i in range(count):
                output[i] = np.float32(3) * (first[i] + second[i] + third[i]) - tap_sums[i]
            for i in range(count):
                magnitude += abs(output[i])
            magnitude /= np.float32(count)
            peak, zero = threshold * magnitude, np.float32(1e-3) * magnitude
            for i in range(count):
                positive_count += np.float32(output[i] > zero)
                peak_balance += np.float32(output[i] > peak) - np.float32(output[i] < -peak)
            out[recording, 0, kernel] = magnitude
            out[recording, 1, kernel] = positive_count / count
            out[recording, 2, kernel] = peak_balance / count
