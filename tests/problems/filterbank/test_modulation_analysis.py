import numpy as np
import pytest
from scipy.signal import sawtooth

from evofeat.problems.filterbank import windowed_spectra
from evofeat.problems.filterbank.modulation.analysis import get_summary_names

TIME = np.arange(16000) / 16000


def compute_summary(samples, rate=16000):
    (spectra,) = windowed_spectra(np.asarray(samples, np.float32), rate, [0.030])
    return dict(zip(get_summary_names(), spectra.summary[0], strict=True))


def synthesize_voice(hertz):
    phase = 2 * np.pi * np.cumsum(np.broadcast_to(hertz, TIME.shape)) / 16000
    return sum(np.sin(k * phase) / k for k in range(1, 12))


@pytest.mark.parametrize("hertz", [70, 110, 196, 330, 600])
def test_estimates_constant_pitch(hertz):
    actual = compute_summary(synthesize_voice(hertz))
    assert 2 ** actual["pitch_percentile50"] == pytest.approx(hertz, rel=0.015)
    assert actual["voiced_share"] > 0.9


def test_estimates_pitch_with_missing_fundamental():
    samples = sum(np.sin(2 * np.pi * 130 * k * TIME) / k for k in range(2, 12))
    assert 2 ** compute_summary(samples)["pitch_percentile50"] == pytest.approx(130, rel=0.015)


@pytest.mark.parametrize("sign", [1, -1])
def test_octave_glide_matches_worked_values(sign):
    actual = compute_summary(synthesize_voice(170 * 2 ** (sign * (TIME - 0.5))))
    assert np.exp(actual["pitch_log_range"]) - 0.02 == pytest.approx(0.9, abs=0.03)
    assert actual["pitch_step_mean"] == pytest.approx(sign * 0.01, abs=5e-4)
    parts = [actual[f"accent_part{i}"] for i in range(1, 8)]
    assert parts == pytest.approx(sign * np.arange(-3, 4) / 7, abs=0.02)
    assert actual["pitch_max_place"] == pytest.approx(sign, abs=0.05)
    assert actual["pitch_direction_12_frames"] == pytest.approx(sign * np.tanh(1), abs=0.01)


def test_counts_syllables_and_trims_silence():
    beats = synthesize_voice(120) * (1.1 - np.cos(2 * np.pi * 5 * TIME))
    actual = compute_summary(np.pad(beats, 8000))
    assert np.exp(actual["syllable_log_rate"]) == pytest.approx(5, rel=0.05)
    assert np.exp(actual["log_duration"]) == pytest.approx(1, abs=0.04)


def test_harmonic_levels_match_source():
    actual = compute_summary(synthesize_voice(125))  # amplitudes of 1 / k, on whole FFT bins
    drops = [actual["harmonic_level1"] - actual[f"harmonic_level{k}"] for k in (2, 3, 4)]
    assert drops == pytest.approx(2 * np.log([2, 3, 4]), abs=0.1)


def test_white_noise_is_unvoiced_with_uniform_spread():
    noise = compute_summary(np.random.default_rng(0).normal(size=16000))
    assert noise["voiced_share"] < 0.1
    assert np.exp(noise["spread_percentile50"]) == pytest.approx(8000**2 / 12, rel=0.05)
    tone = compute_summary(sawtooth(2 * np.pi * 125 * TIME))
    for name in ("entropy", "flatness", "flux"):
        assert noise[f"{name}_percentile50"] > tone[f"{name}_percentile50"] + 0.5


def test_gain_changes_only_energy_features():
    samples = synthesize_voice(140 + 30 * TIME) * np.hanning(16000)
    quiet, loud = compute_summary(samples / 64), compute_summary(samples)
    moved = {
        name: loud[name] - quiet[name] for name in loud if abs(loud[name] - quiet[name]) > 1e-6
    }
    assert moved == pytest.approx(
        dict.fromkeys(["log_energy_mean", "log_energy_max"], np.log(4096))
    )
