"""Selection of the sample rate at which a corpus is analysed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, special

from evofeat.data.audio import Recording, RecordingFailure, Samples, try_audio, validate_recordings
from evofeat.problems.numerics.array_types import Array, FloatArray, IndexArray
from evofeat.problems.numerics.sampling import sample_balanced_rows

MIN_SAMPLE_RATE, MAX_SAMPLE_RATE = 50, 500_000
WIDEBAND_SPEECH_RATE = 16_000

_MAX_RECORDINGS = 128
_MAX_SAMPLES = 2**22  # Analysed per recording.
_MAX_CLASSES = 20  # A numeric target with more distinct values is split into terciles.
_MAX_OUTLIER_FRACTION = 0.05
_PASSBAND_FRACTION = 0.8  # Common resamplers are flat up to this fraction of the Nyquist frequency.
_BANDS_PER_OCTAVE = 8
_LOW_BAND_COUNT = 6 * _BANDS_PER_OCTAVE  # Bands below the Nyquist frequency of the default rate.
_MIN_AFFECTED_FRACTION = 0.2  # Of recordings, for the two tests that use no labels.
_MIN_ENERGY_FRACTION = 0.6
_MIN_PROMINENCE, _MIN_CREST_FACTOR = 100, 10  # Power ratios: 20 dB and 10 dB.
_MAX_HIGH_BAND_P_VALUE, _MIN_LOW_BAND_P_VALUE = 1e-3, 1e-2
_MAX_RESIDUAL, _MIN_RESIDUAL_RATIO = 0.5, 5  # Of the variance that the class does not explain.
_MIN_PAIR_FRACTION = 0.1  # Of class pairs, so that one speaker's microphone does not decide.


@dataclass(frozen=True)
class _Profile:
    """A recording's sample rate, and the power in each band of `_get_band_edges`."""

    sample_rate: int
    power: FloatArray  # (3, bands): the mean, maximum and median over frames.


def choose_sample_rate(
    X: Sequence[Recording],
    y: ArrayLike | None = None,
    *,
    default: int = WIDEBAND_SPEECH_RATE,
    n_jobs: int | None = None,
) -> int:
    """Return the sample rate at which to analyse recordings.

    The result is `default`, with two exceptions. If the recordings have different rates and some
    lack part of the default band, or if there is a signal above the default band, the result is
    that of `find_shared_rate`. At most 128 recordings are read; unusable ones are ignored.

    Parameters
    ----------
    X : sequence of recordings
    y : array-like of shape (n_recordings,), default=None
        Training targets. They reveal a high-frequency cue that has little energy.
    default : int, default=16000
        The rate that the front end is designed for, in Hz.
    n_jobs : int, default=None
        Number of recordings read in parallel.

    Returns
    -------
    int
        The sample rate in Hz.
    """
    profiles, labels = _sample_profiles(X, y, default, n_jobs)
    if not profiles:
        return default
    rates = np.array([profile.sample_rate for profile in profiles])
    lowest_rate, shared_rate = _compute_shared_rate(rates, labels)
    if shared_rate <= default:
        # Upsampling discards nothing. Nor does a resampler's roll-off near 8 kHz bias wideband
        # speech, unless it applies to some classes only.
        is_unbiased = shared_rate == lowest_rate or (
            lowest_rate >= WIDEBAND_SPEECH_RATE and not _is_associated(rates == lowest_rate, labels)
        )
        return default if is_unbiased else shared_rate
    band_count = len(_get_band_edges(default, shared_rate)) - 1
    indices = np.flatnonzero(rates >= lowest_rate)
    power = np.array([profiles[index].power[:, :band_count] for index in indices])
    has_signal = band_count > _LOW_BAND_COUNT and (
        _has_high_band_energy(power)
        or _has_high_band_transients(power, default)
        or _has_high_band_cue(power, labels[indices])
    )
    return shared_rate if has_signal else default


def find_shared_rate(
    X: Sequence[Recording], y: ArrayLike | None = None, *, n_jobs: int | None = None
) -> int:
    """Return the highest sample rate whose whole band the recordings share.

    For mixed rates this is 0.8 times the lowest, which excludes the transition band of any
    resampler. Low-rate outliers are ignored if they are at most 5% of the recordings, and at
    most one recording or 5% of each class.

    Parameters
    ----------
    X : sequence of recordings
    y : array-like of shape (n_recordings,), default=None
        Training targets, so that a rare class is never treated as outliers.
    n_jobs : int, default=None
        Number of recordings read in parallel.

    Returns
    -------
    int
        The sample rate in Hz, from 50 to 500,000; 16,000 if no sampled recording is usable.
    """
    profiles, labels = _sample_profiles(X, y, MAX_SAMPLE_RATE, n_jobs)
    if not profiles:
        return WIDEBAND_SPEECH_RATE
    return _compute_shared_rate(np.array([profile.sample_rate for profile in profiles]), labels)[1]


def _sample_profiles(
    X: Sequence[Recording], y: ArrayLike | None, default: int, n_jobs: int | None
) -> tuple[list[_Profile], IndexArray]:
    """Return the profiles and label codes of a class-balanced sample of usable recordings."""
    recordings = validate_recordings(X)
    labels = _encode_target(np.ravel(np.asarray(y)), len(recordings))
    indices = sample_balanced_rows(labels, _MAX_RECORDINGS)
    sample = [recordings[index] for index in indices]
    results = try_audio(partial(_compute_profile, default), sample, None, n_jobs=n_jobs)
    is_usable = [not isinstance(result, RecordingFailure) for result in results]
    return [r for r in results if isinstance(r, _Profile)], labels[indices[is_usable]]


def _encode_target(target: Array, row_count: int) -> IndexArray:
    """Return class codes; all zero if `target` does not have one value per row."""
    if len(target) != row_count:
        return np.zeros(row_count, np.intp)
    if target.dtype.kind == "f" and len(np.unique(target)) > _MAX_CLASSES:
        return np.digitize(target, np.nanquantile(target, [1 / 3, 2 / 3]))
    return np.unique(target.astype(str), return_inverse=True)[1]


def _compute_shared_rate(rates: IndexArray, labels: IndexArray) -> tuple[int, int]:
    """Return the lowest rate that is not an outlier, and the rate of the shared band."""
    class_limits = np.maximum(_MAX_OUTLIER_FRACTION * np.bincount(labels), 1)
    lowest_rate = next(
        int(rate)
        for rate in np.unique(rates)
        if np.mean(rates <= rate) > _MAX_OUTLIER_FRACTION
        or np.any(np.bincount(labels, rates <= rate) > class_limits)
    )
    fraction = _PASSBAND_FRACTION if rates.max() > lowest_rate else 1
    return lowest_rate, min(max(round(fraction * lowest_rate), MIN_SAMPLE_RATE), MAX_SAMPLE_RATE)


def _is_associated(flags: Array, labels: IndexArray) -> bool:
    """Return whether the non-constant `flags` depend on the class, by a chi-squared test."""
    labels = np.unique(labels, return_inverse=True)[1]
    counts, fraction = np.bincount(labels), flags.mean()
    deviations = np.bincount(labels, flags) - fraction * counts
    statistic = np.sum(deviations**2 / counts) / (fraction * (1 - fraction))
    return len(counts) > 1 and bool(special.chdtrc(len(counts) - 1, statistic) < 0.01)


def _get_band_edges(default: int, sample_rate: int) -> FloatArray:
    """Return log-spaced edges in Hz, of which edge `_LOW_BAND_COUNT` is `default / 2`."""
    high_band_count = int(_BANDS_PER_OCTAVE * np.log2(sample_rate / default))
    octaves = np.arange(1 - _LOW_BAND_COUNT, high_band_count + 1) / _BANDS_PER_OCTAVE
    return np.append(0, default / 2 * 2**octaves)


def _compute_profile(default: int, samples: Samples, sample_rate: int) -> _Profile:
    if sample_rate <= default:
        return _Profile(sample_rate, np.empty((3, 0)))
    length = max(1 << (sample_rate // 100).bit_length(), 32)  # Frames of 10 to 20 ms.
    samples = samples[:_MAX_SAMPLES] - samples[:_MAX_SAMPLES].mean()
    frames = np.pad(samples, (0, -len(samples) % length)).reshape(-1, length)
    power = np.abs(fft.rfft(frames * (np.hanning(length) / length).astype(np.float32))) ** 2
    edges = (_get_band_edges(default, sample_rate) * length / sample_rate).astype(int)
    bands = np.add.reduceat(power, edges, axis=1)[:, :-1].astype(float)
    bands += 1e-12 * bands.max() + 1e-40  # Rounding noise must not register as a signal.
    return _Profile(sample_rate, np.array([bands.mean(0), bands.max(0), np.median(bands, axis=0)]))


def _has_high_band_energy(power: FloatArray) -> bool:
    """Return whether many recordings have most of their energy above the default band."""
    fractions = power[:, 0, _LOW_BAND_COUNT:].sum(axis=1) / power[:, 0].sum(axis=1)
    return bool(np.mean(fractions > _MIN_ENERGY_FRACTION) >= _MIN_AFFECTED_FRACTION)


def _has_high_band_transients(power: FloatArray, default: int) -> bool:
    """Return whether many recordings have a transient spectral peak above 8 kHz.

    The spectrum of speech decays there. Stationary peaks, such as dither, are not counted.
    """
    speech_octaves = max(np.log2(WIDEBAND_SPEECH_RATE / default), 0)
    start = _LOW_BAND_COUNT + round(_BANDS_PER_OCTAVE * speech_octaves) - 1
    maximum, median = power[:, 1, start:], power[:, 2, start:]
    is_prominent = maximum > _MIN_PROMINENCE * np.minimum.accumulate(maximum, axis=1)
    has_peak = (is_prominent & (maximum > _MIN_CREST_FACTOR * median)).any(axis=1)
    return bool(has_peak.mean() >= _MIN_AFFECTED_FRACTION)


def _has_high_band_cue(power: FloatArray, labels: IndexArray) -> bool:
    """Return whether class pairs differ strongly above the default band, but not in it."""
    low, high = map(_compute_band_features, np.split(power[:, :2], [_LOW_BAND_COUNT], axis=2))
    pairs = list(combinations(np.flatnonzero(np.bincount(labels) >= 3), 2))
    cue_count = 0
    for pair in pairs:
        rows = np.isin(labels, pair)
        is_first = labels[rows] == pair[0]
        high_residual, high_p_value = _test_best_feature(high[rows], is_first)
        if high_residual < _MAX_RESIDUAL and high_p_value * len(pairs) < _MAX_HIGH_BAND_P_VALUE:
            low_residual, low_p_value = _test_best_feature(low[rows], is_first)
            is_far_weaker = low_residual > max(_MAX_RESIDUAL, _MIN_RESIDUAL_RATIO * high_residual)
            cue_count += bool(low_p_value > _MIN_LOW_BAND_P_VALUE or is_far_weaker)
    return cue_count >= max(_MIN_PAIR_FRACTION * len(pairs), 1)


def _compute_band_features(power: FloatArray) -> FloatArray:
    """Return the log power of each band and octave, absolute and relative to the median band."""
    octaves = np.add.reduceat(power, np.arange(0, power.shape[2], _BANDS_PER_OCTAVE), axis=2)
    levels = np.log(np.concatenate([power, octaves], axis=2))
    relative = levels - np.median(levels, axis=2, keepdims=True)
    return np.concatenate([levels, relative], axis=2).reshape(len(power), -1)


def _test_best_feature(features: FloatArray, is_first: Array) -> tuple[float, float]:
    """Return the least 1 - r² of a column with `is_first`, and its Bonferroni t-test p-value."""
    centered, target = features - features.mean(axis=0), is_first - is_first.mean()
    variances = np.square(centered).sum(axis=0) + 1e-6
    residual = max(1 - np.max((target @ centered) ** 2 / variances) / (target @ target), 0)
    return residual, features.shape[1] * special.betainc(len(target) / 2 - 1, 0.5, residual)
