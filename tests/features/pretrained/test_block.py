import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone

import evofeat
from evofeat import EvolvedFrontEnd, PretrainedFeatures
from evofeat.features.pretrained.block import EncoderBlock
from evofeat.features.pretrained.pooling import POOLINGS
from evofeat.features.pretrained.reference import EncoderReference
from evofeat.features.pretrained.statistics import StatisticsLoader
from evofeat.problems.frontend import ConvolutionBlock, SignalScale


@pytest.fixture
def front_end(whisper_directory):
    return EvolvedFrontEnd(
        2, 4, encoder=whisper_directory, block_types=[ConvolutionBlock], random_state=0
    )


def test_mutation_reaches_every_layer_and_pooling():
    block = EncoderBlock(EncoderReference("name", "revision", "hash", 3, 16), 16_000, 1, "mean")
    rng, scale = np.random.default_rng(0), SignalScale(16_000, 4096)
    mutants = {block := block.mutate(scale, rng) for _ in range(300)}
    assert {(b.layer, b.pooling) for b in mutants} == {(i, p) for i in (1, 2, 3) for p in POOLINGS}
    assert {block.draw(scale, rng) for _ in range(300)} == mutants


def test_saved_front_end_gives_the_features_of_the_search(
    front_end, make_tones, tmp_path, monkeypatch
):
    monkeypatch.setenv("EVOFEAT_ENCODER_CACHE_GB", "0")
    recordings, labels, groups = make_tones()
    expected = front_end.fit_transform(recordings, labels, groups)
    assert set(front_end.describe_features()["family"]) == {"encoder", "convolution"}
    evofeat.save(front_end, tmp_path / "model.evofeat")
    loaded = evofeat.load(tmp_path / "model.evofeat").set_params(n_jobs=2)
    np.testing.assert_array_equal(loaded.transform(recordings), expected)


def test_one_encoding_serves_folds_excerpts_and_the_baseline(
    front_end, make_tones, encoded_depths, monkeypatch
):
    monkeypatch.setattr("evofeat.features.evolved._MAX_SEARCH_SAMPLES", 16 * 2000)
    recordings, labels, groups = make_tones()
    front_end.precompute(recordings, labels)
    assert encoded_depths == [3] * 24
    for rows in (slice(16), slice(4, 24)):
        clone(front_end).fit(recordings[rows], labels[rows], groups[rows]).transform(recordings)
    features = front_end.last_layer_baseline().fit_transform(recordings, labels)
    assert encoded_depths == [3] * 24
    expected = PretrainedFeatures(front_end.encoder, [3], pooling="mean").fit_transform(recordings)
    np.testing.assert_array_equal(features, expected)


def test_cached_recordings_need_no_torch_in_another_process(front_end, make_tones, tmp_path):
    samples = make_tones(1)[0][0][0]
    np.save(tmp_path / "samples.npy", samples)
    front_end.precompute([(samples, 16_000)])
    script = (
        "import sys, numpy;"
        "from evofeat import PretrainedFeatures;"
        "PretrainedFeatures(sys.argv[1]).fit_transform([(numpy.load(sys.argv[2]), 16000)]);"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", script, front_end.encoder, tmp_path / "samples.npy"], check=True
    )


def test_encoder_can_be_the_only_block_type(front_end, make_tones):
    front_end.set_params(block_types=[]).fit(*make_tones())
    assert {block.family for block in front_end.blocks_} == {"encoder"}
    assert front_end.weights_.sum() == pytest.approx(1)


@pytest.mark.parametrize("is_encoder_informative", [True, False])
def test_weight_goes_to_the_informative_part(
    front_end, make_tones, monkeypatch, is_encoder_informative
):
    recordings, labels, groups = make_tones(80)
    rng = np.random.default_rng(0)
    recordings = [(x + rng.normal(0, 0.7, len(x)), rate) for x, rate in recordings]
    statistics = rng.normal(size=(80, 3, 4, 16)).astype(np.float32)
    if is_encoder_informative:
        labels = rng.permutation(labels)
        statistics[:, 1] += 0.4 * labels[:, None, None]
    monkeypatch.setattr(StatisticsLoader, "_read_or_encode", lambda *_: list(statistics))
    front_end.fit(recordings, labels, groups)
    layers = [getattr(block, "layer", 0) for block in front_end.blocks_]
    assert np.bincount(layers, front_end.weights_)[2 if is_encoder_informative else 0] > 0.7
