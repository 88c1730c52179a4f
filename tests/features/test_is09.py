import numpy as np
import pytest
import soundfile
import soxr
from numpy.testing import assert_allclose, assert_array_equal

from evofeat import InputError, IS09Features
from evofeat.features.is09 import compute_functionals, compute_is09
from evofeat.features.is09_frames import compute_descriptors, track_pitch


def synthesize_harmonics(n_samples=8000):
    n, h = np.arange(n_samples)[:, None], np.arange(1, 11)
    wave = (0.3 / h * np.sin(2 * np.pi * 200 * h * n / 16000 + h)).sum(axis=1)
    return np.round(32767 * wave) / 32767


def compute_agreement(actual, expected):
    return np.mean(np.abs(actual - expected) <= np.maximum(1e-3 * np.abs(expected), 1e-5))


def test_functionals_match_worked_values():
    expected = [6, 1, 5, 3, 0, 3, 1.4, 0.9, 1.05, 1.8708287, 0.6872432, 2]
    assert_allclose(compute_functionals(np.array([1.0, 3, 2, 6])), expected, rtol=1e-7)


def test_constant_contour_has_zero_shape_statistics():
    assert_allclose(compute_functionals(np.full(7, 0.1))[6:], [0, 0.1, 0, 0, 0, 0], atol=1e-12)


def test_descriptors_match_worked_values():
    contours = compute_descriptors(synthesize_harmonics(), 16000)
    cepstra = [22.586, -18.810, -22.177, 10.770, -2.110, -23.827]
    cepstra += [-7.692, 4.511, -15.502, -18.327, -2.317, -5.802]
    assert contours.shape == (48, 16)
    assert_allclose(contours[10, 1:13], cepstra, atol=1e-3)
    assert_allclose(contours[10, [0, 13, 14, 15]], [0.03273, 0.025, 0.80115, 200], atol=1e-5)
    assert_array_equal(contours[:3, 15], [0, 200, 200])


def test_feature_names_match_column_order():
    features = (
        IS09Features()
        .set_output(transform="pandas")
        .fit_transform([(synthesize_harmonics(), 16000)])
    )
    assert features.shape == (1, 384)
    assert features.columns[192 + 12 * 3 + 5] == "pcm_fftMag_mfcc_sma_de[3]_amean"
    # Smoothed F0 runs 66.67, 133.33 and then 200 for the rest of the 46 frames summarised.
    assert_allclose(features[["F0_sma_min", "F0_sma_maxPos"]], [[200 / 3, 2]])
    assert_allclose(features["F0_sma_amean"], 45 * 200 / 46)


def test_pitch_tracker_removes_isolated_frames_and_jumps():
    pitch = track_pitch(np.array([100.0, 0, 110, 300, 0, 0]))
    assert_allclose(pitch, [0, 0, 0, 110, (110 + 103) / 2, 0])


@pytest.mark.parametrize("n_samples", [400, 559, 560, 720, 880, 1040])
def test_short_clips_give_finite_features(n_samples):
    features = IS09Features().transform([(synthesize_harmonics(n_samples), 16000)])
    assert np.isfinite(features).all()
    assert features[0, 0] == pytest.approx(0.033, abs=0.003)


def test_digital_silence_gives_finite_features():
    assert np.isfinite(compute_is09(np.zeros(4000, np.float32), 16000)).all()


def test_rejects_clip_shorter_than_frame():
    with pytest.raises(InputError, match="short"):
        IS09Features().transform([(synthesize_harmonics(399), 16000)])


def test_features_are_independent_of_n_jobs():
    clips = [(synthesize_harmonics(n), 16000) for n in (8000, 30000, 5000)]
    assert_array_equal(IS09Features(n_jobs=2).transform(clips), IS09Features().transform(clips))


@pytest.mark.parametrize("rate", [8000, 16000, 22050, 44100, 48000])
def test_values_and_names_match_opensmile(shared, rate):
    opensmile = pytest.importorskip("opensmile")
    smile = opensmile.Smile(opensmile.FeatureSet.IS09)
    paths = sorted((shared / "corpora/emodb").rglob("*.wav"))[::60]
    clips = [0.8 * soxr.resample(*soundfile.read(path, dtype="float32"), rate) for path in paths]
    extractor = IS09Features(sample_rate=rate)
    actual = extractor.transform([(clip, rate) for clip in clips])
    assert (
        compute_agreement(actual, np.array([smile(clip, rate).ravel() for clip in clips])) >= 0.999
    )
    assert list(extractor.get_feature_names_out()) == smile.feature_names
