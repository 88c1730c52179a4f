"""The 16 descriptors that the IS09 feature set measures in every frame."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import fft

from evofeat.algorithms.runtime.jit import compile_kernel
from evofeat.problems.numerics.array_types import (
    Float32Array,
    FloatArray,
)

FRAME_SECONDS = 0.025  # seconds
N_DESCRIPTORS = 16
_ENERGY, _CEPSTRA, _CROSSINGS, _VOICING, _PITCH = 0, slice(1, 13), 13, 14, 15
_FULL_SCALE = 32767
# Frames per pass, so that their spectra fit in the CPU cache.
_BLOCK_FRAMES = 128


@dataclass(frozen=True)
class _AnalysisPlan:
    """The constants that depend only on the sample rate."""

    hop: int
    n_fft: int
    rate: float  # Hz, as implied by the rounded frame length
    min_lag: int  # The period of a 500 Hz pitch, in samples.
    window: Float32Array
    bank: Float32Array  # (bins, 26)
    cosines: Float32Array  # (26, 12), liftered


def _convert_hertz_to_mel(hertz: FloatArray | float) -> FloatArray:
    return np.asarray(1127 * np.log1p(np.asarray(hertz) / 700))


@cache
def _build_plan(sample_rate: int) -> _AnalysisPlan:
    length, hop = (sample_rate + 20) // 40, (sample_rate + 50) // 100
    n_fft = 1 << (length - 1).bit_length()
    rate = length / FRAME_SECONDS
    max_frequency = min(8000, rate / 2)
    position = (
        27
        * _convert_hertz_to_mel(np.arange(n_fft // 2 + 1) * rate / n_fft)
        / _convert_hertz_to_mel(max_frequency)
    )
    bank = np.maximum(0, 1 - np.abs(position[:, None] - np.arange(1, 27)))
    bank[round(max_frequency * n_fft / rate) :] = 0
    orders = np.arange(1, 13)
    cosines = np.sqrt(2 / 26) * np.cos(np.pi * np.outer(np.arange(26) + 0.5, orders) / 26)
    lifter = 1 + 11 * np.sin(np.pi * orders / 22)
    # Rounding this duration to single precision makes the lag 31 at 16 kHz, as in openSMILE.
    padded_duration = float(np.float32(FRAME_SECONDS * n_fft / length))
    return _AnalysisPlan(
        hop=hop,
        n_fft=n_fft,
        rate=rate,
        min_lag=int(n_fft / (500 * padded_duration)),
        window=np.hamming(length).astype(np.float32),
        bank=(_FULL_SCALE * bank).astype(np.float32),
        cosines=(cosines * lifter).astype(np.float32),
    )


def compute_descriptors(samples: Float32Array, sample_rate: int) -> FloatArray:
    """Return (frames, 16): energy, cepstra 1 to 12, zero-crossing rate, voicing and F0 in Hz.

    `samples` is mono, with full scale at 1, and holds at least one frame of 25 ms.
    """
    plan = _build_plan(sample_rate)
    # The set is defined on 16-bit audio, whose exact zeros count as crossings.
    signal = np.trunc(samples * 32768, dtype=np.float32)
    signal /= _FULL_SCALE
    contours = np.zeros((1 + (len(signal) - len(plan.window)) // plan.hop, N_DESCRIPTORS))
    for first in range(0, len(contours), _BLOCK_FRAMES):
        _fill_descriptors(signal[first * plan.hop :], plan, contours[first : first + _BLOCK_FRAMES])
    contours[:, _PITCH] = track_pitch(contours[:, _PITCH].copy())
    return contours


def _fill_descriptors(signal: Float32Array, plan: _AnalysisPlan, block: FloatArray) -> None:
    """Fill `block` from the signal's first frames, leaving raw candidates in the F0 column."""
    frames = np.zeros((len(block), plan.n_fft), np.float32)
    _extract_frames(signal, plan.hop, plan.window, frames, block)
    magnitude = np.abs(fft.rfft(frames))
    block[:, _CEPSTRA] = np.log(np.maximum(magnitude @ plan.bank, 1)) @ plan.cosines
    power = magnitude * magnitude
    block[:, _VOICING] = _compute_voicing(fft.irfft(power), plan.min_lag)
    voiced = block[:, _VOICING] >= 0.55
    cepstra = fft.irfft(np.log1p(power[voiced]))
    block[voiced, _PITCH] = _find_pitch_candidates(cepstra, plan.min_lag, plan.rate)


@compile_kernel(fastmath={"reassoc"})
def _extract_frames(
    signal: Float32Array, hop: int, window: Float32Array, frames: Float32Array, block: FloatArray
) -> None:
    """Write pre-emphasised, windowed `frames`, and their energy and crossing rate in `block`."""
    length = len(window)
    emphasis = np.float32(0.97)
    for t in range(len(frames)):
        raw, frame = signal[t * hop : t * hop + length], frames[t]
        frame[0] = (raw[0] - emphasis * raw[0]) * window[0]
        for n in range(length - 1):
            frame[n + 1] = (raw[n + 1] - emphasis * raw[n]) * window[n + 1]
        energy, crossings = 0.0, 0
        for n in range(length):
            energy += frame[n] * frame[n]
        for n in range(length - 2):
            previous, current, following = raw[n], raw[n + 1], raw[n + 2]
            crossings += (previous * current < 0) | ((current == 0) & (previous * following <= 0))
        block[t, _ENERGY] = np.sqrt(energy / length)
        block[t, _CROSSINGS] = crossings / length


@compile_kernel
def _compute_voicing(correlations: Float32Array, min_lag: int) -> FloatArray:
    """Return each frame's highest rising autocorrelation, relative to lag 0."""
    voicing = np.zeros(len(correlations))
    for t in range(len(correlations)):
        lags = np.abs(correlations[t, : correlations.shape[1] // 2])
        peak = lags[-1]
        for lag in range(min_lag, len(lags)):
            if lags[lag] > peak and lags[lag] > lags[lag - 1]:
                peak = lags[lag]
        if lags[0] > 0:
            voicing[t] = peak / lags[0]
    return voicing


@compile_kernel
def _find_pitch_candidates(cepstra: Float32Array, min_lag: int, rate: float) -> FloatArray:
    """Return the frequency of each frame's first strong cepstral peak, or 0 if it has none."""
    candidates = np.zeros(len(cepstra))
    for t in range(len(cepstra)):
        cepstrum = cepstra[t, : cepstra.shape[1] // 2]
        threshold = 0.6 * (cepstrum[min_lag + 1 :].max() + np.abs(cepstrum).mean())
        for lag in range(min_lag + 2, len(cepstrum) - 1):
            if cepstrum[lag] > threshold and cepstrum[lag - 1] < cepstrum[lag] > cepstrum[lag + 1]:
                candidates[t] = rate / lag
                break
    return candidates


@compile_kernel
def track_pitch(candidates: FloatArray) -> FloatArray:
    """Turn F0 candidates (0 where unvoiced) into a contour without jumps or isolated frames."""
    n_frames = len(candidates)
    corrected = np.zeros(n_frames)
    reference = 0.0
    for t, candidate in enumerate(candidates):
        if candidate == 0:
            continue
        reference = reference or candidate
        is_near_reference = 0.6 * reference < candidate < 1.4 * reference
        if (t > 0 and candidates[t - 1] > 0) or (t + 1 < n_frames and candidates[t + 1] > 0):
            corrected[t] = candidate if is_near_reference else reference
        reference += (0.3 if is_near_reference else 0.1) * (candidate - reference)
    # Detecting an isolated frame needs one frame of lookahead, so the output is delayed by one.
    pitch = np.zeros(n_frames)
    for t in range(1, n_frames):
        is_voiced_pair = t > 1 and corrected[t - 1] > 0 and corrected[t - 2] > 0
        pitch[t] = (corrected[t - 1] + corrected[t - 2]) / 2 if is_voiced_pair else corrected[t - 1]
    return pitch
