import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from evofeat import InputError, PretrainedFeatures, make_classifier
from evofeat.data.audio import AudioError
from evofeat.features.pretrained.statistics import StatisticsLoader


@pytest.mark.parametrize("rate", [174, 16_000, 44_100, 250_000])
def test_classifies_at_any_rate(whisper_directory, make_tones, rate):
    recordings, labels, groups = make_tones(rate=rate)
    model = make_pipeline(PretrainedFeatures(whisper_directory), make_classifier())
    model.fit(recordings, labels, pretrainedfeatures__groups=groups)
    assert model.score(*make_tones(rate=rate, seed=1)[:2]) == 1


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_chooses_the_layer_that_generalises_to_other_groups(
    whisper_directory, make_tones, monkeypatch, task
):
    recordings, _, groups = make_tones(80)
    rng, labels = np.random.default_rng(0), groups % 2
    statistics = rng.normal(size=(80, 3, 4, 16)).astype(np.float32)
    statistics[:, 0] = rng.normal(size=(20, 4, 16))[groups]  # Layer 1 identifies the group.
    statistics[:, 2] += 0.6 * labels[:, None, None]
    monkeypatch.setattr(StatisticsLoader, "_read_or_encode", lambda *_: list(statistics))
    features = PretrainedFeatures(whisper_directory, task=task)
    assert features.fit(recordings, labels, groups).layers_ == [3]
    assert features.fit(recordings, labels).layers_ == [1]
    assert features.fit(recordings).layers_ == [1, 2, 3]


def test_columns_are_named_by_layer_pooling_and_unit(whisper_directory, make_tones):
    recordings = make_tones(3)[0]
    features = PretrainedFeatures(whisper_directory, [-1, 1], pooling=["deviation", "mean"])
    table = features.set_output(transform="pandas").fit_transform(recordings)
    expected = PretrainedFeatures(whisper_directory, [3], pooling="mean").fit_transform(recordings)
    assert table.shape == (3, 64)
    assert table.columns[16] == "layer3_mean_0"
    np.testing.assert_array_equal(table.filter(like="layer3_mean"), expected)


def test_row_does_not_depend_on_neighbours_depth_or_n_jobs(
    whisper_directory, make_tones, monkeypatch
):
    monkeypatch.setenv("EVOFEAT_ENCODER_CACHE_GB", "0")
    monkeypatch.setattr("evofeat.features.signals._MAX_BATCH_RECORDINGS", 4)
    recordings = make_tones(7)[0]
    together = PretrainedFeatures(whisper_directory, n_jobs=2).fit_transform(recordings)
    first_layer = PretrainedFeatures(whisper_directory, [1]).fit(recordings)
    alone = np.vstack([first_layer.transform([recording]) for recording in recordings])
    np.testing.assert_array_equal(alone, together[:, : alone.shape[1]])


def test_encodes_each_content_once_and_only_as_deep_as_needed(
    build_encoder, make_tones, encoded_depths
):
    recordings = make_tones(2)[0]
    features = PretrainedFeatures(build_encoder("whisper")[0], [2])
    features.fit_transform([*recordings, recordings[0]])
    clone(features).set_params(layers=[1], pooling="deviation").fit_transform(recordings)
    assert encoded_depths == [2, 2]
    features.set_params(layers=[3]).fit_transform(recordings[:1])
    features.set_params(model=build_encoder("whisper", seed=1)[0], layers=[1]).fit_transform(
        recordings[:1]
    )
    assert encoded_depths == [2, 2, 3, 1]


def test_reports_every_unusable_recording(whisper_directory, make_tones):
    recordings = make_tones(3)[0]
    features = PretrainedFeatures(whisper_directory).fit(recordings)
    with pytest.raises(AudioError) as error:
        features.transform([recordings[0], "missing.wav", recordings[1], (np.zeros(900), 16_000)])
    assert [problem.index for problem in error.value.problems] == [1, 3]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"layers": [0]}, "layers must be from 1 to 3"),
        ({"layers": [4]}, "layers must be from 1 to 3"),
        ({"layers": "all"}, "layers must be from 1 to 3"),
        ({"layers": []}, "layers must not be empty"),
        ({"pooling": "max"}, "pooling must be one of"),
        ({"device": "gpu"}, "device must be"),
        ({"task": "ranking"}, "task must be one of"),
        ({"model": None}, "Hugging Face name or a directory"),
    ],
)
def test_rejects_invalid_parameters(whisper_directory, make_tones, parameters, message):
    with pytest.raises(InputError, match=message):
        PretrainedFeatures(whisper_directory).set_params(**parameters).fit(*make_tones())
