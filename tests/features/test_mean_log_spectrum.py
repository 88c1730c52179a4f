import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import stft

from evofeat import InputError, MeanLogSpectrum

NOISE = np.random.default_rng(0).normal(0, 0.1, 4000)


def test_means_and_deviations_match_scipy():
    window = np.hamming(200)
    *_, spectra = stft(NOISE, window=window, nperseg=200, noverlap=120, boundary=None, padded=False)
    logs = np.log(np.abs(spectra[:30]) * window.sum())
    features = MeanLogSpectrum(deviations=True).transform([(NOISE, 8000)])
    assert_allclose(features[0], np.r_[logs.mean(axis=1), logs.std(axis=1)], atol=1e-4)


def test_tone_peaks_in_column_of_its_frequency():
    tone = 0.5 * np.sin(2 * np.pi * 440 * np.arange(16000) / 16000)
    features = MeanLogSpectrum().set_output(transform="pandas").fit_transform([(tone, 16000)])
    assert features.shape == (1, 30)
    assert features.iloc[0].idxmax() == "mls_440hz_mean"


def test_silent_frames_give_finite_features():
    padded = np.r_[np.zeros(2000), NOISE]
    assert np.isfinite(MeanLogSpectrum(deviations=True).transform([(padded, 8000)])).all()


def test_rejects_too_many_bins():
    with pytest.raises(InputError, match="n_bins must be an integer from 1 to 101"):
        MeanLogSpectrum(n_bins=102).transform([(NOISE, 8000)])
