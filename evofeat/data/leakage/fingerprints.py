"""Audio fingerprints: an exact digest, and a signature that survives transcoding.

The signature is the sign of the slope of the whole recording's power spectrum, in bins a few
hertz wide. That fine structure is as individual as noise. A delay or padding leaves a power
spectrum unchanged, a gain leaves the signs unchanged, and a codec flips only some of them.
"""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import NDArray
lazy from scipy import fft

from evofeat.data.audio import Recording, Samples, map_audio

SIGNATURE_BIT_COUNT = 256  # per band
# Frequencies and times below refer to this rate. Low-rate signals such as EEG are analysed as if
# they were played `_LOW_RATE_SPEEDUP` times faster.
ANALYSIS_RATE = 8000
LOW_RATE_LIMIT = 1500
_LOW_RATE_SPEEDUP = 32
BANDS_HZ = ((20, 532), (60, 1084), (1084, 3644))
_MAX_EXCERPT_SECONDS = 20
_TAPER_SECONDS = 0.03
_TRIMMED_ENERGY_SHARE = 1e-3


class AudioFingerprint(NamedTuple):
    """The properties of a decoded recording that the leakage audit needs.

    `digest` is a hash of the samples, so it is equal for lossless copies. `signature` has
    `SIGNATURE_BIT_COUNT` packed bits for each of `BANDS_HZ`.
    """

    duration: float
    rate: int
    digest: bytes
    signature: bytes


def fingerprint_recordings(
    recordings: Sequence[Recording], n_jobs: int | None = None
) -> list[AudioFingerprint]:
    """Decode each recording once, at its own sample rate, and return its fingerprint."""
    return map_audio(compute_audio_fingerprint, recordings, None, n_jobs=n_jobs)


def compute_audio_fingerprint(samples: Samples, rate: int) -> AudioFingerprint:
    """Return the fingerprint of mono `samples`."""
    excerpt = extract_excerpt(samples, rate)
    # Twofold zero padding makes the sum over a bin independent of the FFT length.
    points_per_hz = 1 << int(2 * len(excerpt) / ANALYSIS_RATE).bit_length()
    power = abs(fft.rfft(excerpt, points_per_hz * ANALYSIS_RATE)) ** 2
    bits = []
    for low, high in BANDS_HZ:
        width = (high - low) // SIGNATURE_BIT_COUNT * points_per_hz
        bins = power[low * points_per_hz :][: (SIGNATURE_BIT_COUNT + 1) * width].reshape(-1, width)
        bits.append(np.diff(bins.sum(axis=1)) > 0)
    digest = hashlib.sha256(samples.data).digest()
    return AudioFingerprint(len(samples) / rate, rate, digest, np.packbits(bits).tobytes())


def extract_excerpt(samples: Samples, rate: int) -> NDArray[np.float32]:
    """Return the start of the sound at `ANALYSIS_RATE`: without silent ends, tapered, peak 1."""
    if rate < LOW_RATE_LIMIT:
        rate *= _LOW_RATE_SPEEDUP
    samples = samples[: 3 * _MAX_EXCERPT_SECONDS * rate]
    samples = samples - samples.mean()
    samples /= max(abs(samples).max(), np.finfo(np.float32).tiny)
    if rate != ANALYSIS_RATE:
        samples = soxr.resample(samples, rate, ANALYSIS_RATE, "MQ")
    if not len(samples):
        return samples
    energy = np.cumsum(samples**2, dtype=float)
    shares = np.array([_TRIMMED_ENERGY_SHARE, 1 - _TRIMMED_ENERGY_SHARE])
    start, end = np.searchsorted(energy, shares * energy[-1])
    excerpt = samples[start : end + 1][: _MAX_EXCERPT_SECONDS * ANALYSIS_RATE]
    # Abrupt ends would give all recordings of one duration the same spectral ripple.
    taper_length = min(round(_TAPER_SECONDS * ANALYSIS_RATE), len(excerpt) // 2)
    taper = np.hanning(2 * taper_length)[:taper_length]
    excerpt[:taper_length] *= taper
    excerpt[len(excerpt) - taper_length :] *= taper[::-1]
    return excerpt
