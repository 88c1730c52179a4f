"""`--encoder` and `--device` of the commands."""

import json
import shutil

import pandas as pd
import pytest
import soundfile

from evofeat.cli import main


@pytest.fixture
def run_command(capsys, monkeypatch):
    monkeypatch.setattr("evofeat.report.page.render_plot", lambda plot: "")

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as raised:
            main([*map(str, arguments), "--jobs", "1", "--json"])
        output = capsys.readouterr()
        assert raised.value.code == status, output.err
        return output.err if status else json.loads(output.out)

    return run


def test_fit_encodes_once_and_model_accepts_moved_encoder(
    run_command, whisper_directory, encoded_depths, make_tones, tmp_path
):
    recordings, labels, speakers = make_tones(count=16)
    files = [tmp_path / f"{index}.wav" for index in range(16)]
    for file, recording in zip(files, recordings, strict=True):
        soundfile.write(file, *recording)
    manifest = pd.DataFrame({"file": files, "label": labels, "speaker": speakers})
    manifest.to_csv(tmp_path / "manifest.csv", index=False)
    encoder = shutil.copytree(whisper_directory, tmp_path / "encoder")
    options = "--encoder", encoder, "--device", "cpu", "--generations", 0, "--folds", 2
    results = run_command("fit", tmp_path / "manifest.csv", "-o", tmp_path / "out", *options)
    baselines = ["evolved without encoder", "encoder's last layer"]
    assert list(results["scores"]) == ["MFCC", *baselines, "evolved"]
    assert list(results["other_differences"]["evolved"]) == baselines
    assert results["encoder"]["model"] == str(encoder)
    assert len(encoded_depths) == 16

    moved = encoder.rename(tmp_path / "moved")
    command = "predict", tmp_path / "out" / "model.evofeat", *files[:2]
    assert str(encoder) in run_command(*command, status=2)
    rows = run_command(*command, "--encoder", moved, "--device", "cpu")["predictions"]
    assert [row["label"] for row in rows] == ["0", "1"]


@pytest.mark.parametrize("command", ["fit", "compare"])
def test_missing_extra_is_reported_before_corpus_is_read(
    run_command, command, tmp_path, monkeypatch
):
    monkeypatch.setattr("evofeat.features.pretrained.reference.find_spec", lambda name: None)
    arguments = command, tmp_path / "absent", "-o", tmp_path / "out", "--encoder", tmp_path
    assert 'pip install ".[pretrained]"' in run_command(*arguments, status=2)
    assert "got 'gpu'" in run_command(*arguments, "--device", "gpu", status=2)
    assert not (tmp_path / "out").exists()
