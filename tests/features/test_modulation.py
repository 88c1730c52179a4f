import pickle
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from evofeat import InputError, ModulationCepstra, compare, load_corpus, make_classifier
from evofeat.data.synthetic import write_corpus
from evofeat.problems.filterbank.modulation.encoding import N_GENES

make_small_search = partial(ModulationCepstra, population_size=6, generations=2, random_state=0)


@pytest.fixture(scope="module")
def corpus_data(tmp_path_factory):
    corpus = load_corpus(write_corpus(tmp_path_factory.mktemp("voices"), n_speakers=3, n_takes=2))
    X = [soundfile.read(path) for path in corpus.paths]
    return X, corpus.labels["style"].to_numpy(), corpus.labels["speaker"].to_numpy()


@pytest.fixture(scope="module")
def bank_features():
    """The manual's definition in plain NumPy."""
    page = (Path(__file__).parents[2] / "docs" / "plain-numpy.md").read_text("utf-8")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)[:2]), names)
    return names["compute_bank_features"]


def make_fitted_model(genes, rate=16000):
    model = ModulationCepstra(rate, n_banks=len(genes))
    model.genes_ = genes
    return model


@pytest.mark.parametrize("seed", range(3))
def test_bank_features_match_numpy_reference(corpus_data, bank_features, seed):
    model = make_fitted_model(np.random.default_rng(seed).normal(0, 0.5 * seed, (8, N_GENES)))
    samples, rate = corpus_data[0][seed]
    expected = np.hstack([bank_features(samples, rate, model.export(), n) for n in range(1, 9)])
    actual = model.transform([(samples, rate)])[0, -len(expected) :]
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)


@settings(max_examples=25)
@given(arrays(float, (3, N_GENES), elements=st.floats(-6, 6)), st.sampled_from([4000, 22050]))
def test_any_genes_give_finite_features_for_edge_cases(genes, rate):
    noise = np.random.default_rng(0).normal(size=8000)
    click, gap = np.eye(1, 8000, 4000)[0], np.r_[noise[:400], np.zeros(7200), noise[:400]]
    sounds = [click, gap, noise[:240], 1e-20 * noise, 1e9 + 1e3 * noise, np.sin(np.arange(8000))]
    assert np.isfinite(make_fitted_model(genes, rate).transform([(x, 8000) for x in sounds])).all()


def make_late_tone_corpus(size, seed):
    """A 3 kHz tone with a random envelope that depends on the class only in the last 10%."""
    rng, X, y = np.random.default_rng(seed), [], np.arange(size) % 2
    for label in y:
        strengths = np.exp(np.r_[rng.normal(0, 1.5, 9), 1.2 * label - 0.6])
        tone = np.repeat(strengths, 400) * np.sin(0.75 * np.pi * np.arange(4000))
        X.append((0.01 * (tone + rng.normal(0, 1, 4000)), 8000))
    return X, y


def test_search_weights_informative_frames():
    train, test = make_late_tone_corpus(200, 0), make_late_tone_corpus(400, 1)
    models = [ModulationCepstra(8000, n_banks=1, generations=n, random_state=0) for n in (0, 20)]
    initial, evolved = (
        make_pipeline(m, make_classifier()).fit(*train).score(*test) for m in models
    )
    assert evolved > initial + 0.05
    assert models[1].banks_[0].emphasis[:, 2].max() > 1  # Late frames have more weight.


@pytest.mark.parametrize("seconds", [30, 3600], ids=["a sample", "all"])
def test_fit_transform_matches_fit_then_transform(corpus_data, monkeypatch, seconds):
    monkeypatch.setattr("evofeat.features.modulation._MAX_SEARCH_SECONDS", seconds)
    model = make_small_search().set_output(transform="pandas")
    assert model.fit_transform(*corpus_data).equals(model.transform(corpus_data[0]))


def test_result_is_independent_of_n_jobs(corpus_data):
    one, two = (make_small_search(n_jobs=n).fit(*corpus_data) for n in (1, 3))
    assert list(one.history_) == list(two.history_)
    assert np.array_equal(one.transform(corpus_data[0]), two.transform(corpus_data[0]))
    assert one.history_.select("member") == [0, 0, 1, 1, 2, 2]
    assert not np.array_equal(
        one.genes_, make_small_search(random_state=1).fit(*corpus_data).genes_
    )


def test_initial_banks_are_distinct_with_named_columns(corpus_data):
    model = ModulationCepstra(generations=0).set_output(transform="pandas").fit(*corpus_data)
    table = pickle.loads(pickle.dumps(model)).transform(corpus_data[0])
    assert not model.genes_.any()
    assert table.shape == (24, 561)
    assert table.columns.is_unique
    assert not np.allclose(table["bank1_c3_modulation5"], table["bank2_c3_modulation5"], atol=0.1)
    assert np.allclose(table["bank1_pitch_mean"], table["pitch_percentile50"], atol=0.15)
    with pytest.raises(NotFittedError):
        clone(model).transform(corpus_data[0])


def test_uses_custom_evaluate(corpus_data):
    operators = {"evaluate": lambda genes: (-abs(genes[0] - 2),)}
    model = ModulationCepstra(n_banks=1, generations=30, operators=operators, random_state=0).fit(
        *corpus_data
    )
    assert model.genes_[0, 0] == pytest.approx(2, abs=0.2)


def test_interrupt_keeps_partial_result_and_checkpoint_resumes(corpus_data, tmp_path):
    calls = iter(range(100))

    def interrupt(population, logbook):
        if next(calls) == 2:
            raise KeyboardInterrupt

    uninterrupted = make_small_search().fit(*corpus_data)
    model = make_small_search(checkpoint=tmp_path / "search", callbacks=[interrupt])
    with pytest.raises(KeyboardInterrupt):
        model.fit(*corpus_data)
    assert model.stop_reason_ == "interrupted"
    assert model.genes_.any(axis=1).tolist() == [True, True, False]
    assert np.array_equal(model.fit(*corpus_data).genes_, uninterrupted.genes_)


@pytest.mark.parametrize("setting", [{"n_banks": 9}, {"population_size": 3}, {"sample_rate": 49}])
def test_rejects_invalid_parameter(corpus_data, setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        make_small_search(**setting).fit(*corpus_data)


def test_outperforms_mfcc_on_held_out_speakers(shared):
    corpus, model = load_corpus(shared / "corpora" / "emodb"), ModulationCepstra(generations=2)
    steps = {"MFCC": model.baseline(), "ours": model}
    pipelines = {name: make_pipeline(step, make_classifier()) for name, step in steps.items()}
    labels = corpus.labels["emotion"], corpus.labels["speaker"]
    uar = compare(pipelines, corpus.recordings, *labels, folds=2).summary["uar"]
    assert uar["ours"] > uar["MFCC"] + 0.12


@pytest.mark.parametrize(
    ("setting", "message"),
    [({"patience": -1}, "patience"), ({"operators": {"mate": print}}, "mate")],
)
def test_validates_search_parameters_without_generations(corpus_data, setting, message):
    with pytest.raises(InputError, match=message):
        ModulationCepstra(generations=0, **setting).fit(*corpus_data)
