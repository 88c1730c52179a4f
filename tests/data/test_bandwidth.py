import numpy as np
import pytest
from scipy.signal import butter, sosfilt

from evofeat import load_corpus
from evofeat.data.bandwidth import choose_sample_rate, find_shared_rate

Y = np.arange(30) % 2


def make_noise(rate, seed, cutoff=None):
    noise = np.random.default_rng(seed).normal(0, 0.1, rate // 5)
    return noise if cutoff is None else sosfilt(butter(2, cutoff, fs=rate, output="sos"), noise)


def make_tone(rate, hertz):
    return np.sin(2 * np.pi * hertz * np.arange(rate // 5) / rate)


def make_corpus(rates):
    return [(make_noise(rate, seed, rate / 50), rate) for seed, rate in enumerate(rates)]


@pytest.mark.parametrize("rate", [174, 8000, 16000, 44100, 96000])
@pytest.mark.parametrize("default", [8000, 16000])
def test_keeps_default_without_high_band_signal(rate, default):
    assert choose_sample_rate(make_corpus([rate] * 30), Y, default=default) == default


def test_detects_high_band_energy_without_labels():
    X = [(make_tone(250_000, 45_000) + make_noise(250_000, 0), 250_000)]
    assert choose_sample_rate(X) == 250_000


def test_detects_calls_under_louder_noise_without_labels():
    call = 0.003 * make_tone(250_000, 45_000) * (np.arange(50_000) < 5000)
    X = [(10 * make_noise(250_000, seed, 500) + call, 250_000) for seed in range(5)]
    assert choose_sample_rate(X) == 250_000


@pytest.mark.parametrize(("rate", "hertz", "default"), [(48000, 12000, 16000), (16000, 6000, 8000)])
def test_labels_reveal_weak_stationary_cue(rate, hertz, default):
    X = [
        (make_noise(rate, seed, 1000) + 0.002 * label * make_tone(rate, hertz), rate)
        for seed, label in enumerate(Y)
    ]
    assert choose_sample_rate(X, Y, default=default) == rate
    assert choose_sample_rate(X, Y + np.linspace(0, 0.1, 30), default=default) == rate
    assert choose_sample_rate(X, np.arange(30) // 15, default=default) == default


@pytest.mark.parametrize("default", [8000, 16000])
def test_mixed_rates_exclude_transition_band(default):
    assert choose_sample_rate(make_corpus([8000, 16000] * 15), default=default) == 6400


def test_mixed_wideband_rates_keep_default_unless_rate_predicts_class():
    X = make_corpus([16000, 48000] * 15)
    assert choose_sample_rate(X, np.arange(30) // 15) == 16000
    assert choose_sample_rate(X, Y) == 12800


def test_ignores_low_rate_outlier_but_not_rare_class():
    X = make_corpus([8000] * 2 + [16000] * 98)
    assert choose_sample_rate(X, np.arange(100) % 2) == 16000
    assert choose_sample_rate(X, np.arange(100) < 2) == 6400


@pytest.mark.parametrize(
    ("rates", "expected"), [([174, 174], 174), ([250, 500], 200), ([768_000], 500_000)]
)
def test_finds_shared_rate(rates, expected):
    assert find_shared_rate(make_corpus(rates)) == expected


def test_ignores_unusable_recordings(tmp_path):
    missing = [tmp_path / "missing.wav"]
    assert choose_sample_rate(missing) == 16000
    assert choose_sample_rate(missing + make_corpus([8000, 16000])) == 6400


@pytest.mark.parametrize("name", ["emodb", "ravdess", "nemo"])
def test_real_speech_keeps_narrowband_default(shared, name):
    corpus = load_corpus(shared / "corpora" / name)
    for column in ("emotion", "speaker"):
        assert choose_sample_rate(corpus.recordings, corpus.labels[column], default=8000) == 8000
