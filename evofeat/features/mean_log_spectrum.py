"""The mean log spectrum (Albornoz et al.), a baseline of the filter-bank paper."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from evofeat.algorithms.errors import check_integer
from evofeat.data.audio import Recording, compute_feature_rows
from evofeat.features.base import FixedAudioTransformer, upsample_low_rate
from evofeat.features.mel import MelCepstra, build_mel_baseline
from evofeat.problems.numerics.array_types import (
    Float32Array,
    FloatArray,
)

_FRAME_SECONDS, _STEP_SECONDS = 0.025, 0.010  # Unpadded frames of 25 ms have bins 40 Hz apart.
# Below the quantization noise of 16-bit audio, so it affects only digital silence.
_FLOOR = 1e-6


class MeanLogSpectrum(FixedAudioTransformer):
    """The log magnitude of the lowest FFT bins, averaged over Hamming frames of 25 ms.

    The defaults give MLS30 (0 to 1200 Hz), and `deviations=True` gives MLS30+30.

    Parameters
    ----------
    sample_rate : int, default=None
        Analysis rate in Hz, from 50 to 500,000. None uses 8,000, unless `fit` finds mixed
        rates or a signal above that band; see `evofeat.data.bandwidth.choose_sample_rate`.
    n_bins : int, default=30
        Number of bins, 40 Hz apart from 0 Hz. If `fit` finds a signal above 4 kHz, the
        frames are shortened so that the bins span the whole band.
    deviations : bool, default=False
        Whether to append each bin's standard deviation over the frames.
    n_jobs : int, default=None
        Number of recordings processed in parallel.
    """

    default_rate = 8000

    def __init__(
        self,
        sample_rate: int | None = None,
        *,
        n_bins: int = 30,
        deviations: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.sample_rate = sample_rate
        self.n_bins = n_bins
        self.deviations = deviations
        self.n_jobs = n_jobs

    def baseline(self) -> MelCepstra:
        """Return an MFCC front end with the same sample rate."""
        return build_mel_baseline(self)

    def transform(self, X: Sequence[Recording]) -> FloatArray:
        """Return (recordings, `n_bins`) features, or twice as many columns with `deviations`."""
        rate = self.sample_rate_
        max_bins = round(_FRAME_SECONDS * max(rate, self.default_rate)) // 2 + 1
        check_integer("n_bins", self.n_bins, 1, max_bins)
        rows = compute_feature_rows(
            self._compute_row, X, rate, min_duration=self._get_frame_seconds(), n_jobs=self.n_jobs
        )
        return rows.astype(np.float64)

    def _compute_row(self, samples: Float32Array, rate: int) -> Float32Array:
        # Bins above the Nyquist frequency exist only after upsampling.
        min_rate = min(round(2 * self.n_bins / _FRAME_SECONDS), self.default_rate)
        samples, rate = upsample_low_rate(samples, rate, min_rate)
        frame_seconds = self._get_frame_seconds()
        length = round(frame_seconds * rate)
        hop = round(_STEP_SECONDS * (frame_seconds / _FRAME_SECONDS) * rate)
        frames = sliding_window_view(samples, length)[::hop]
        spectra = fft.rfft(frames * np.hamming(length).astype(np.float32))[:, : self.n_bins]
        logs = np.log(np.maximum(np.abs(spectra), _FLOOR))
        return np.concatenate([logs.mean(axis=0), logs.std(axis=0)][: 1 + self.deviations])

    def _get_frame_seconds(self) -> float:
        is_widened = self.sample_rate is None and self.sample_rate_ > self.default_rate
        return 2 * self.n_bins / self.sample_rate_ if is_widened else _FRAME_SECONDS

    def _get_feature_names(self) -> list[str]:
        frequencies = [round(k / self._get_frame_seconds()) for k in range(self.n_bins)]
        statistics = ("mean", "std")[: 1 + self.deviations]
        return [f"mls_{hertz}hz_{statistic}" for statistic in statistics for hertz in frequencies]
