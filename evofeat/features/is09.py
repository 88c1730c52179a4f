"""The 384 features of the INTERSPEECH 2009 Emotion Challenge (Schuller, Steidl and Batliner)."""

from collections.abc import Sequence

import numpy as np

from evofeat.algorithms.runtime.jit import compile_kernel
from evofeat.data.audio import Recording, compute_feature_rows
from evofeat.features.base import FixedAudioTransformer, upsample_low_rate
from evofeat.features.is09_frames import FRAME_SECONDS, compute_descriptors
from evofeat.features.mel import MelCepstra, build_mel_baseline
from evofeat.problems.numerics.array_types import (
    Float32Array,
    FloatArray,
)

_MIN_NATIVE_RATE = 1000  # Hz. At lower rates a frame has too few samples for a pitch lag.
_NAME_TEMPLATES = (
    "pcm_RMSenergy_sma{}",
    *(f"pcm_fftMag_mfcc_sma{{}}[{order}]" for order in range(1, 13)),
    "pcm_zcr_sma{}",
    "voiceProb_sma{}",
    "F0_sma{}",
)
_FUNCTIONALS = (
    *("max", "min", "range", "maxPos", "minPos", "amean"),
    *("linregc1", "linregc2", "linregerrQ", "stddev", "skewness", "kurtosis"),
)


class IS09Features(FixedAudioTransformer):
    """The IS09 set: 12 statistics of 16 contours and of their deltas, 384 values a recording.

    The contours are energy, 12 mel cepstra, zero-crossing rate, voicing and pitch. Values and
    column names match openSMILE's, but openSMILE and its licence are not required.

    Parameters
    ----------
    sample_rate : int, default=None
        Analysis rate in Hz, from 50 to 500,000. None uses 16,000, unless `fit` finds mixed
        rates or a signal above that band; see `evofeat.data.bandwidth.choose_sample_rate`.
    n_jobs : int, default=None
        Number of recordings processed in parallel.
    """

    def __init__(self, sample_rate: int | None = None, *, n_jobs: int | None = None) -> None:
        self.sample_rate = sample_rate
        self.n_jobs = n_jobs

    def baseline(self) -> MelCepstra:
        """Return an MFCC front end with the same sample rate."""
        return build_mel_baseline(self)

    def transform(self, X: Sequence[Recording]) -> FloatArray:
        """Return (recordings, 384) features. Each recording needs at least 25 ms."""
        return compute_feature_rows(
            compute_is09, X, self.sample_rate_, min_duration=FRAME_SECONDS, n_jobs=self.n_jobs
        )

    def _get_feature_names(self) -> list[str]:
        return [
            f"{template.format(delta)}_{functional}"
            for delta in ("", "_de")
            for template in _NAME_TEMPLATES
            for functional in _FUNCTIONALS
        ]


def compute_is09(samples: Float32Array, sample_rate: int) -> FloatArray:
    """Return the 384 values of one mono signal."""
    samples, sample_rate = upsample_low_rate(samples, sample_rate, _MIN_NATIVE_RATE)
    return _summarize_contours(compute_descriptors(samples, sample_rate)).ravel()


@compile_kernel
def _summarize_contours(contours: FloatArray) -> FloatArray:
    """Smooth (frames, contours), and return (2, contours, functionals) for values and deltas."""
    n_frames, n_contours = contours.shape
    last = n_frames - 1
    # The last two frames have no delta. At least one frame is kept.
    n_kept = max(1, n_frames - 2)
    summary = np.empty((2, n_contours, 12))
    smoothed, delta = np.empty(n_frames), np.empty(n_kept)
    for index in range(n_contours):
        raw = contours[:, index]
        for t in range(n_frames):
            # Rounding to float32 makes ties on a plateau independent of summation order.
            smoothed[t] = np.float32((raw[max(t - 1, 0)] + raw[t] + raw[min(t + 1, last)]) / 3)
        for t in range(n_kept):
            lag1_difference = smoothed[min(t + 1, last)] - smoothed[max(t - 1, 0)]
            lag2_difference = smoothed[min(t + 2, last)] - smoothed[max(t - 2, 0)]
            delta[t] = np.float32((lag1_difference + 2 * lag2_difference) / 10)
        summary[0, index] = compute_functionals(smoothed[:n_kept])
        summary[1, index] = compute_functionals(delta)
    return summary


@compile_kernel
def compute_functionals(contour: FloatArray) -> tuple[float, ...]:
    """Return a contour's 12 statistics, in the order of the column names."""
    n = len(contour)
    max_index, min_index = contour.argmax(), contour.argmin()
    high, low, mean = contour[max_index], contour[min_index], contour.mean()
    middle = (n - 1) / 2
    variance = third_moment = fourth_moment = time_covariance = 0.0
    for t in range(n):
        deviation = contour[t] - mean
        variance += deviation**2 / n
        third_moment += deviation**3 / n
        fourth_moment += deviation**4 / n
        time_covariance += deviation * (t - middle) / n
    is_varying = high > low
    slope = time_covariance * 12 / (n * n - 1) if is_varying else 0.0
    return (
        high,
        low,
        high - low,
        float(max_index),
        float(min_index),
        mean,
        slope,
        mean - slope * middle,
        max(0.0, variance - slope * time_covariance),
        np.sqrt(variance),
        third_moment / variance**1.5 if is_varying else 0.0,
        fourth_moment / variance**2 if is_varying else 0.0,
    )
