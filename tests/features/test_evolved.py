from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import evofeat
from evofeat import EvolvedFrontEnd, InputError, make_classifier
from evofeat.classifiers import make_regressor
from evofeat.problems.frontend import Block, Column, register_block_type
from evofeat.problems.frontend.blocks import CUSTOM_BLOCK_TYPES

QUICK = {"generations": 3, "population_size": 4, "random_state": 0}


def make_tones(frequencies, rate, length=1024, seed=0):
    rng, times = np.random.default_rng(seed), np.arange(length) / rate
    return [
        (rng.normal(0, 0.1, length) + 0.1 * np.sin(2 * np.pi * f * times + rng.uniform(0, 7)), rate)
        for f in frequencies
    ]


LABELS = np.array(["low", "high"] * 24)
GROUPS = np.arange(48) // 6
RECORDINGS = make_tones(np.where(LABELS == "low", 500, 900), 4000)


@pytest.fixture(scope="module")
def fitted():
    return EvolvedFrontEnd(**QUICK).fit(RECORDINGS, LABELS, GROUPS)


@pytest.mark.parametrize("rate", [174, 250_000])
def test_classifies_at_the_native_rate(rate):
    frequencies = np.where(LABELS == "low", 0.09, 0.18) * rate
    model = make_pipeline(EvolvedFrontEnd(**QUICK), make_classifier(scale=False))
    model.fit(make_tones(frequencies, rate), LABELS)
    assert model[0].sample_rate_ == rate
    assert model.score(make_tones(frequencies, rate, seed=1), LABELS) > 0.95


def test_predicts_a_continuous_target():
    train, test = np.random.default_rng(0).uniform(300, 600, (2, 60))
    front_end = EvolvedFrontEnd(task="regression", **QUICK)
    model = make_pipeline(front_end, make_regressor(scale=False)).fit(
        make_tones(train, 4000), train
    )
    assert model.score(make_tones(test, 4000, seed=1), test) > 0.8


def test_each_block_has_its_weight_as_its_share_of_variance(fitted):
    features, columns = fitted.transform(RECORDINGS), fitted.describe_features()
    assert list(columns.index) == list(fitted.get_feature_names_out())
    assert columns.index.is_unique
    shares = np.bincount(columns["block"], features.var(axis=0)) / features.shape[1]
    np.testing.assert_allclose(shares, fitted.weights_, rtol=0.2)
    assert np.abs(features.mean(axis=0)).mean() < 0.01


def test_fit_transform_equals_fit_then_transform_for_any_n_jobs(fitted):
    features = clone(fitted).set_params(n_jobs=2).fit_transform(RECORDINGS, LABELS, GROUPS)
    np.testing.assert_array_equal(features, fitted.transform(RECORDINGS))


def test_sampled_search_standardises_whole_recordings(monkeypatch):
    monkeypatch.setattr("evofeat.features.evolved._MAX_SEARCH_ROWS", 20)
    monkeypatch.setattr("evofeat.features.evolved._MAX_SEARCH_SAMPLES", 20 * 600)
    recordings = [(x[: 500 if row % 3 else None], r) for row, (x, r) in enumerate(RECORDINGS)]
    front_end = EvolvedFrontEnd(**QUICK)
    features = front_end.fit_transform(recordings, LABELS, GROUPS)
    np.testing.assert_array_equal(features, front_end.transform(recordings))
    refitted = clone(front_end).fit(recordings, LABELS, GROUPS)
    np.testing.assert_array_equal(refitted.mean_, front_end.mean_)


def test_start_does_not_depend_on_the_labels():
    first, second = (
        EvolvedFrontEnd(generations=0).fit_transform(RECORDINGS, y)
        for y in (LABELS, np.sort(LABELS))
    )
    np.testing.assert_array_equal(first, second)


def test_resumed_search_equals_an_uninterrupted_one(fitted, tmp_path):
    front_end = clone(fitted).set_params(checkpoint=tmp_path / "search")
    front_end.set_params(generations=1).fit(RECORDINGS, LABELS, GROUPS)
    front_end.set_params(generations=3).fit(RECORDINGS, LABELS, GROUPS)
    assert front_end.history_ == fitted.history_
    np.testing.assert_array_equal(front_end.weights_, fitted.weights_)


def test_saved_model_gives_the_same_features(fitted, tmp_path):
    evofeat.save(fitted, tmp_path / "model.evofeat")
    loaded = evofeat.load(tmp_path / "model.evofeat")
    assert loaded.blocks_ == fitted.blocks_
    np.testing.assert_array_equal(loaded.transform(RECORDINGS), fitted.transform(RECORDINGS))


@dataclass(frozen=True)
class CrossingBlock(Block):
    family = "crossings"

    @classmethod
    def create_initial(cls, scale):
        return [cls()]

    def describe_columns(self):
        return [Column("rate")]

    def compute(self, samples, sample_rate):
        return [np.mean(samples[1:] * samples[:-1] < 0)]


def test_custom_block_type_is_saved_once_registered(tmp_path):
    front_end = EvolvedFrontEnd(block_types=[CrossingBlock], **QUICK).fit(RECORDINGS, LABELS)
    assert list(front_end.get_feature_names_out()) == ["crossings1_rate"]
    with pytest.raises(InputError, match="CrossingBlock"):
        evofeat.save(front_end, tmp_path / "model.evofeat")
    register_block_type(CrossingBlock)
    try:
        evofeat.save(front_end, tmp_path / "model.evofeat")
        features = evofeat.load(tmp_path / "model.evofeat").transform(RECORDINGS)
    finally:
        del CUSTOM_BLOCK_TYPES["crossings"]
    np.testing.assert_array_equal(features, front_end.transform(RECORDINGS))


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({}, np.linspace(0, 1, 48), "--task regression"),
        ({"task": "regression"}, LABELS, "y must be numeric"),
        ({"task": "ranking"}, LABELS, "task must be one of"),
        ({"generations": -1}, LABELS, "generations must be"),
        ({"generations": 0, "patience": -1}, LABELS, "patience"),
        ({"generations": 0, "operators": {"mutation": print}}, LABELS, "mutation"),
        ({"block_types": ["prosody"]}, LABELS, "block_types must be"),
    ],
)
def test_rejects_invalid_input(parameters, y, message):
    with pytest.raises(InputError, match=message):
        EvolvedFrontEnd(**parameters).fit(RECORDINGS, y)


def test_keeps_start_with_one_recording_per_class():
    searched = EvolvedFrontEnd(**QUICK).fit(RECORDINGS[:2], LABELS[:2])
    start = EvolvedFrontEnd(generations=0).fit(RECORDINGS[:2], LABELS[:2])
    assert searched.kept_start_
    np.testing.assert_array_equal(searched.transform(RECORDINGS), start.transform(RECORDINGS))
