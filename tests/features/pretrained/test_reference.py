import json
import shutil
import sys
import zipfile

import numpy as np
import pytest

import evofeat
from evofeat import EvolvedFrontEnd, InputError, PretrainedFeatures
from evofeat.features.pretrained import reference


@pytest.fixture
def directory(whisper_directory, tmp_path):
    return shutil.copytree(whisper_directory, tmp_path / "model")


def edit_config(directory, **settings):
    path = directory / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


@pytest.mark.parametrize("estimator", [PretrainedFeatures("a/b"), EvolvedFrontEnd(encoder="a/b")])
def test_missing_extra_gives_the_install_command(estimator, make_tones, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r'pip install "\.\[pretrained\]"'):
        estimator.fit(*make_tones())


def test_model_file_holds_the_hash_and_refuses_other_weights(
    directory, build_encoder, make_tones, tmp_path
):
    recordings, path = make_tones(2)[0], tmp_path / "model.evofeat"
    fitted = PretrainedFeatures(directory, range(1, 3), "cpu").fit(recordings)
    evofeat.save(fitted, path)
    with zipfile.ZipFile(path) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert fitted.blocks_[0].encoder.weight_hash.encode() in content
    assert len(content) < (directory / "model.safetensors").stat().st_size / 5
    loaded = evofeat.load(path)
    assert loaded.device == "auto"
    np.testing.assert_array_equal(loaded.transform(recordings), fitted.transform(recordings))
    shutil.copy(build_encoder("whisper", seed=1)[0] / "model.safetensors", directory)
    with pytest.raises(InputError, match="other weights"):
        loaded.transform(recordings)


def test_fitted_model_can_be_pointed_at_a_moved_directory(directory, make_tones, tmp_path):
    recordings = make_tones(2)[0]
    features = PretrainedFeatures(directory)
    expected = features.fit_transform(recordings)
    moved = directory.rename(tmp_path / "moved")
    with pytest.raises(InputError, match="must be a directory"):
        features.transform(recordings)
    np.testing.assert_array_equal(features.set_params(model=moved).transform(recordings), expected)


def test_sharded_weights_give_the_same_features(build_encoder, make_tones, tmp_path):
    directory, model = build_encoder("hubert")
    model.save_pretrained(tmp_path / "shards", max_shard_size="10KB")
    assert len(reference.list_weight_files(tmp_path / "shards")) > 1
    recordings = make_tones(2)[0]
    np.testing.assert_array_equal(
        *(PretrainedFeatures(d).fit_transform(recordings) for d in (directory, tmp_path / "shards"))
    )


def test_named_model_is_pinned_to_its_revision(directory, make_tones, monkeypatch):
    requests = []

    def download(name, revision, allow_patterns, local_files_only=False):
        requests.append((name, revision, local_files_only))
        if len(requests) == 1:
            raise FileNotFoundError
        return str(directory)

    monkeypatch.setattr(reference, "snapshot_download", download)
    PretrainedFeatures("lab/encoder@v2").fit_transform(make_tones(2)[0])
    assert requests[:2] == [("lab/encoder", "v2", True), ("lab/encoder", "v2", False)]
    assert set(requests[2:]) == {("lab/encoder", directory.name, True)}


def test_code_named_by_the_configuration_is_not_run(directory, make_tones):
    recordings = make_tones(2)[0]
    expected = PretrainedFeatures(directory).fit_transform(recordings)
    (directory / "custom.py").write_text("raise SystemExit")
    edit_config(directory, auto_map={"AutoModel": "custom.Model", "AutoConfig": "custom.Config"})
    edit_config(directory, attn_implementation="unknown", _attn_implementation="unknown")
    np.testing.assert_array_equal(PretrainedFeatures(directory).fit_transform(recordings), expected)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda d: (d / "model.safetensors").rename(d / "pytorch_model.bin"),
            "no model.safetensors",
        ),
        (lambda d: (d / "model.safetensors").write_bytes(b"truncated"), "cannot be loaded"),
        (lambda d: (d / "config.json").write_text("{"), "not a JSON object"),
        (lambda d: edit_config(d, model_type="bert"), "model_type .* must be one of"),
        (lambda d: edit_config(d, encoder_layers=4), "lack layers.3"),
        (lambda d: edit_config(d, d_model=32), "cannot be loaded"),
        (shutil.rmtree, "must be a directory"),
    ],
)
def test_rejects_unusable_directory(directory, make_tones, damage, message):
    damage(directory)
    with pytest.raises(InputError, match=message):
        PretrainedFeatures(directory).fit_transform(make_tones(2)[0])
