"""The comparison that confirms two recordings as copies."""

import numpy as np
from numpy.typing import NDArray
lazy from scipy import fft

from evofeat.data.leakage.fingerprints import ANALYSIS_RATE, BANDS_HZ

_MIN_COHERENCE = 0.6
_MIN_CORRELATION = 0.7
# Neighbouring EEG electrodes reach a coherence of 0.93. No lossy codec serves such rates, so
# copies are closer than that.
_MIN_LOW_RATE_COHERENCE = 0.96
_MAGNITUDE_FLOOR = 10 ** (-70 / 20)  # relative to the spectral peak


def is_same_waveform(
    first: NDArray[np.float32], second: NDArray[np.float32], is_low_rate: bool = False
) -> bool:
    """Return whether two excerpts are one waveform apart from delay, gain and coding noise.

    At some delay they must be correlated, and their phases must agree over most of a band
    (GCC-PHAT). That coherence weights all frequencies equally, so a shared tone or hum does not
    raise it, while the correlation excludes recordings that share only their background noise.
    """
    shorter, longer = sorted((len(first), len(second)))
    if shorter <= longer / 2:
        return False
    seconds = shorter / ANALYSIS_RATE
    fft_size = fft.next_fast_len(shorter + longer, real=True)
    spectra = np.array([fft.rfft(first, fft_size), fft.rfft(second, fft_size)], np.complex128)
    magnitudes = abs(spectra)
    cross_spectrum = spectra[0] * spectra[1].conj()
    has_energy = (magnitudes > _MAGNITUDE_FLOOR * magnitudes.max(axis=1, keepdims=True)).all(axis=0)
    phases = np.zeros_like(cross_spectrum)
    np.divide(cross_spectrum, abs(cross_spectrum), out=phases, where=has_energy)

    def get_bins(low: int, high: int) -> slice:
        return slice(low * fft_size // ANALYSIS_RATE, high * fft_size // ANALYSIS_RATE + 1)

    def measure_coherence(low: int, high: int) -> float:
        band = phases[get_bins(low, high)]
        coherence = _find_peak(band) / len(band)
        # A band has `seconds` independent bins per hertz; few bins can agree by chance.
        return coherence if coherence >= 5 / np.sqrt((high - low) * seconds) else 0.0

    if is_low_rate:
        return measure_coherence(*BANDS_HZ[1]) >= _MIN_LOW_RATE_COHERENCE
    coherence = max(measure_coherence(*band) for band in BANDS_HZ)
    if coherence < _MIN_COHERENCE:
        return False
    bins = get_bins(BANDS_HZ[0][0], BANDS_HZ[-1][1])
    norm = np.linalg.norm(magnitudes[:, bins], axis=1).prod()
    correlation = _find_peak(cross_spectrum[bins]) / norm
    # Two takes of one short word by one speaker reach 0.8 on both measures.
    margin = min(0.42, 0.15 / seconds)
    return bool(
        correlation >= _MIN_CORRELATION
        and coherence + correlation >= _MIN_COHERENCE + _MIN_CORRELATION + margin
    )


def _find_peak(spectrum: NDArray[np.complex128]) -> float:
    """Return the largest magnitude, over all delays, of the sum of a delayed cross-spectrum."""
    oversampled_size = fft.next_fast_len(4 * len(spectrum))
    return float(abs(fft.ifft(spectrum, oversampled_size, norm="forward")).max())
