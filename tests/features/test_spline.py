import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
import soundfile
from deap import tools
from sklearn import clone, config_context
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from evofeat import InputError, MelCepstra, SplineCepstra, make_classifier
from evofeat.features import spline
from evofeat.features.training import sample_recordings
from evofeat.problems.filterbank.spline.encoding import HIGH, LOW


def make_narrow_band_corpus(size, seed):
    """Noise with a random spectral envelope, and a peak or a notch at 3 kHz by class."""
    rng, hertz = np.random.default_rng(seed), np.fft.rfftfreq(4000, 1 / 8000)
    offset = (hertz - 3000) / 45
    ripple = (1 - offset**2) * np.exp(-(offset**2) / 2)  # Zero mean: wide filters miss it.
    y, X = np.arange(size) % 2, []
    for label in y:
        colour = np.interp(hertz, np.linspace(0, 4000, 9), rng.normal(0, 0.5, 9))
        power = np.exp(colour) * (1 + 0.9 * (2 * label - 1) * ripple)
        X.append((np.fft.irfft(np.fft.rfft(rng.normal(0, 0.1, 4000)) * power**0.5), 8000))
    return X, y


X, Y = make_narrow_band_corpus(60, 0)
SPEAKERS = np.arange(60) // 10
make_small_search = partial(SplineCepstra, population_size=8, generations=3, random_state=0)


def score_held_out(front_end, train, test):
    return make_pipeline(front_end, make_classifier("cubic")).fit(*train).score(*test)


def test_search_finds_narrow_band_cue():
    train, test = make_narrow_band_corpus(200, 1), make_narrow_band_corpus(200, 2)
    evolved = SplineCepstra(generations=25, random_state=0)
    assert score_held_out(evolved, train, test) > score_held_out(MelCepstra(), train, test) + 0.15
    nearby_counts = [np.sum(np.abs(bank.peaks_ - 3000) < 200) for bank in (evolved, MelCepstra())]
    assert nearby_counts[0] >= 2 * nearby_counts[1]


def test_shuffled_labels_give_chance_on_held_out_recordings():
    recordings, y = make_narrow_band_corpus(500, 3)
    y = np.random.default_rng(0).permutation(y)
    evolved = make_small_search(population_size=20, generations=10)
    score = score_held_out(evolved, (recordings[:100], y[:100]), (recordings[100:], y[100:]))
    assert score == pytest.approx(0.5, abs=0.06)
    assert max(evolved.history_.select("best")) > 0.6  # Search fitness is optimistic.


@pytest.mark.parametrize("estimator", [None, "ridge", GaussianNB()])
def test_result_is_independent_of_n_jobs(estimator):
    one, two = (
        make_small_search(estimator=estimator, n_jobs=n).fit(X, Y, SPEAKERS) for n in (1, 2)
    )
    assert list(one.history_) == list(two.history_)
    assert np.array_equal(one.transform(X), two.transform(X))
    assert not np.array_equal(
        one.genes_, make_small_search(random_state=1).fit(X, Y, SPEAKERS).genes_
    )


@pytest.mark.parametrize(
    ("slot", "operator"),
    [
        ("mate", partial(tools.cxBlend, alpha=2)),
        ("mutate", partial(tools.mutGaussian, mu=0, sigma=3, indpb=1)),
        ("select", tools.selRoulette),
    ],
)
def test_uses_deap_operator_and_repairs_offspring(slot, operator):
    spy, genes = Mock(wraps=operator), []
    model = make_small_search(
        operators={slot: lambda *args: spy(*args)},
        callbacks=[lambda population, _: genes.extend(population)],
    )
    model.fit(X, Y)
    assert spy.called
    assert np.array_equal(genes, np.clip(genes, LOW, HIGH))


def test_uses_custom_evaluate():
    model = make_small_search(
        population_size=30, generations=30, operators={"evaluate": lambda g: (-g[0],)}
    )
    assert model.fit(X, Y).genes_[0] < 0.13


def test_custom_map_gives_same_result():
    with ThreadPoolExecutor(2) as pool:
        spy = Mock(wraps=pool.map)
        mapped = make_small_search(operators={"map": lambda *args: spy(*args)}).fit(X, Y)
    assert spy.call_count == 4
    assert list(mapped.history_) == list(make_small_search().fit(X, Y).history_)


def test_per_class_objectives_select_best_mean_recall():
    model = make_small_search(objectives="per_class").fit(X, np.arange(60) % 3, SPEAKERS)
    recalls = model.objectives_
    assert recalls.shape == (len(model.front_), 3)
    assert (recalls[:, None] >= recalls).all(axis=2).sum() == len(recalls)  # Mutually nondominated.
    assert model.genes_.tolist() == model.front_[recalls.mean(axis=1).argmax()].tolist()


def test_exposes_bank_and_feature_names():
    model = make_small_search().set_output(transform="pandas").fit(X, Y)
    assert model.bank_.shape == (26, 129)
    assert model.band_weights_.shape == model.peaks_.shape == (26,)
    table = pickle.loads(pickle.dumps(model)).transform(X[:2])
    assert list(table.columns[[0, 13, 28]]) == ["c0_mean", "log_energy_mean", "c12_variance"]
    with pytest.raises(NotFittedError):
        clone(model).transform(X)


def test_paper_settings_have_no_band_weights():
    model = SplineCepstra.paper(generations=0, population_size=2).fit(X, Y)
    assert model.band_weights_ is None
    assert model.transform(X).shape == model.baseline().transform(X).shape == (60, 16)


def test_metadata_routing_passes_groups(monkeypatch):
    spy = Mock(wraps=spline.make_toolbox)
    monkeypatch.setattr(spline, "make_toolbox", spy)
    pipeline = make_pipeline(make_small_search(generations=0), GaussianNB())
    with config_context(enable_metadata_routing=True):
        cross_validate(pipeline, X, Y, cv=GroupKFold(2), params={"groups": SPEAKERS})
    assert [len(set(call.args[2])) for call in spy.call_args_list] == [3, 3]


@pytest.mark.parametrize(
    "method", [MelCepstra().transform, partial(make_small_search().fit, y=list("aabb"))]
)
def test_error_lists_every_unusable_file(tmp_path, method):
    soundfile.write(tmp_path / "quiet.wav", np.zeros(8000), 8000)
    soundfile.write(tmp_path / "brief.wav", X[0][0][:100], 8000)
    (tmp_path / "text.wav").write_text("not audio")
    causes = {"quiet": "silent", "brief": "too short", "text": "damaged", "gone": "no such file"}
    pattern = "(?s)" + ".*".join(f"{name}.wav: {cause}" for name, cause in causes.items())
    with pytest.raises(InputError, match=pattern):
        method([tmp_path / f"{name}.wav" for name in causes])


@pytest.mark.parametrize(
    "setting",
    [{"gain": "db"}, {"objectives": 2}, {"n_cepstra": 27}, {"generations": -1}, {"n_filters": 2.5}],
)
def test_rejects_invalid_parameter(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        make_small_search(**setting).fit(X, Y)


def test_sampling_keeps_rare_classes():
    recordings, labels, groups = sample_recordings(X, np.arange(60) < 5, SPEAKERS, max_seconds=10)
    assert len(recordings) == len(groups) == 20
    assert np.bincount(labels).tolist() == [15, 5]
