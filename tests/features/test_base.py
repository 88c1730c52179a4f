from functools import partial

import numpy as np
import pytest
from scipy.signal import resample_poly
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import evofeat
from evofeat import InputError, MelCepstra, ModulationCepstra, SplineCepstra, make_classifier

SEARCHES = [
    partial(ModulationCepstra, generations=1, population_size=4, random_state=0),
    partial(SplineCepstra, generations=1, population_size=4, random_state=0),
]
FRONT_ENDS = [*SEARCHES, MelCepstra, evofeat.IS09Features, evofeat.MeanLogSpectrum]
Y = np.arange(24) % 2


def make_calls(sample_count=10_000):
    """Return calls at 22 or 45 kHz, by class, under louder low-frequency noise."""
    rng, time = np.random.default_rng(0), np.arange(sample_count) / 250_000
    calls = 0.02 * np.sin(2 * np.pi * np.outer(np.where(Y, 45_000, 22_000), time))
    noise = 0.005 * rng.normal(size=calls.shape).cumsum(axis=1)
    return [(samples, 250_000) for samples in calls + noise]


def make_noises(rate, count):
    samples = np.random.default_rng(0).normal(0, 0.1, (count, max(rate // 8, 100)))
    return [(row, rate) for row in samples]


@pytest.mark.parametrize("make_front_end", [MelCepstra, SEARCHES[0], evofeat.MeanLogSpectrum])
def test_default_pipeline_classifies_ultrasonic_calls(make_front_end):
    pipeline = make_pipeline(make_front_end(), make_classifier())
    assert cross_val_score(pipeline, make_calls(), Y, cv=2).min() == 1


@pytest.mark.parametrize("make_front_end", [MelCepstra, *SEARCHES, evofeat.MeanLogSpectrum])
def test_accepts_20_ms_calls_at_high_rate(make_front_end):
    pipeline = make_pipeline(make_front_end(), make_classifier())
    assert cross_val_score(pipeline, make_calls(5000), Y, cv=2).mean() > 0.8


@pytest.mark.parametrize(("low_rate", "high_rate"), [(8000, 16000), (16000, 48000)])
def test_sample_rate_per_class_gives_chance_accuracy(low_rate, high_rate):
    X, y = make_noises(high_rate, 200), np.arange(200) % 2
    X[::2] = [(resample_poly(samples, low_rate, high_rate), low_rate) for samples, _ in X[::2]]
    default, fixed = (
        cross_val_score(make_pipeline(front_end, make_classifier()), X, y, cv=2).mean()
        for front_end in (MelCepstra(default_rate=16000), MelCepstra(high_rate))
    )
    assert default < 0.62
    assert fixed == 1


@pytest.mark.parametrize("rate", [50, 174, 999, 3200, 500_000])
@pytest.mark.parametrize("make_front_end", [*FRONT_ENDS, evofeat.OpenSmileFeatures])
def test_any_rate_gives_finite_features(make_front_end, rate):
    if make_front_end is evofeat.OpenSmileFeatures:
        pytest.importorskip("opensmile")
    front_end = make_front_end(sample_rate=rate)
    features = front_end.fit_transform(make_noises(rate, 4), Y[:4])
    assert features.shape == (4, len(front_end.get_feature_names_out()))
    assert np.isfinite(features).all()


@pytest.mark.parametrize("rate", [0, 49, 500_001, 8000.5])
@pytest.mark.parametrize("make_front_end", FRONT_ENDS)
def test_rejects_invalid_sample_rate(make_front_end, rate):
    with pytest.raises(InputError, match="sample_rate must be an integer from 50 to 500,000"):
        make_front_end(sample_rate=rate).fit_transform(make_noises(8000, 4), Y[:4])


def test_unfitted_transform_is_independent_of_other_recordings():
    speech = make_noises(16000, 1)
    mixed = MelCepstra().transform(speech + make_calls())
    assert np.array_equal(mixed[:1], MelCepstra(8000).transform(speech))


@pytest.mark.parametrize("make_front_end", [f for f in FRONT_ENDS if f is not MelCepstra])
def test_baseline_uses_same_rate(make_front_end):
    for X in (make_calls(), make_noises(8000, 24)):
        fitted = make_front_end().fit(X, Y)
        assert make_front_end().baseline().fit(X, Y).sample_rate_ == fitted.sample_rate_
        assert fitted.baseline().sample_rate_ == fitted.sample_rate_


@pytest.mark.parametrize("make_front_end", FRONT_ENDS)
def test_model_file_stores_chosen_rate(make_front_end, tmp_path):
    X = make_calls()
    pipeline = make_pipeline(make_front_end(), make_classifier()).fit(X, Y)
    evofeat.save(pipeline, tmp_path / "model.evofeat")
    loaded = evofeat.load(tmp_path / "model.evofeat")[0]
    assert loaded.sample_rate_ == 250_000
    assert np.array_equal(loaded.transform(X[:2]), pipeline[0].transform(X[:2]))


def test_paper_settings_keep_published_rate():
    assert SplineCepstra.paper(generations=0).fit(make_calls(), Y).sample_rate_ == 8000


@pytest.mark.parametrize("make_front_end", SEARCHES)
def test_search_rejects_continuous_target(make_front_end):
    with pytest.raises(InputError, match="--task regression"):
        make_front_end().fit(make_noises(8000, 30), np.linspace(0, 1, 30))


@pytest.mark.parametrize("make_front_end", SEARCHES)
def test_memory_estimate_grows_with_duration_up_to_search_limit(make_front_end):
    minute = (np.ones(480_000, np.float32), 8000)
    estimate = make_front_end(sample_rate=8000).estimate_memory
    assert estimate([minute] * 2) == 2 * estimate([minute]) > minute[0].nbytes
    assert estimate([minute] * 1000) == estimate([minute] * 2000)


@pytest.mark.parametrize("rate", [50, 360])
@pytest.mark.parametrize("make_front_end", [MelCepstra, SEARCHES[0]])
def test_default_pipeline_classifies_low_rate_signals(make_front_end, rate):
    rng, time = np.random.default_rng(0), np.arange(2 * rate) / rate
    tones = np.sin(2 * np.pi * (np.outer(np.where(Y, 12, 3), time) + rng.random((24, 1))))
    X = [(0.3 * tone + rng.normal(0, 0.05, len(time)), rate) for tone in tones]
    assert (
        cross_val_score(make_pipeline(make_front_end(), make_classifier()), X, Y, cv=2).min() == 1
    )
