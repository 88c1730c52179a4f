"""`predict` and `extract` on audio."""

import io
import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import evofeat
from evofeat.data.audio import Segment
from evofeat.data.synthetic import write_corpus
from evofeat.fitting import fit_steps
from evofeat.models.training import save_trained
from evofeat.pipelines import apply_transformers, flatten_pipeline

SAMPLE_RATE = 16000

SavedModel = namedtuple("SavedModel", ["pipeline", "path"])


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"), n_speakers=6, n_takes=4)


@pytest.fixture(scope="module")
def corpus(manifest):
    return evofeat.load_corpus(manifest)


def train_model(corpus, directory, *middle_steps):
    y, speakers = corpus.labels["style"].to_numpy(), corpus.labels["speaker"].to_numpy()
    pipeline = make_pipeline(evofeat.MelCepstra(), *middle_steps, evofeat.make_classifier())
    fit_steps(flatten_pipeline(pipeline), corpus.paths, y, speakers)
    path = directory / "model.evofeat"
    save_trained(pipeline, path, corpus.paths, target="style", groups=speakers)
    return SavedModel(pipeline, path)


@pytest.fixture(scope="module")
def model(corpus, tmp_path_factory):
    return train_model(corpus, tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="module")
def normalising_model(corpus, tmp_path_factory):
    return train_model(corpus, tmp_path_factory.mktemp("normalising"), evofeat.SpeakerNormaliser())


@pytest.fixture(scope="module")
def long_file(corpus, tmp_path_factory):
    """21 seconds of speech."""
    path = tmp_path_factory.mktemp("long") / "interview.wav"
    samples = np.concatenate([soundfile.read(file)[0] for file in corpus.paths[:40]])
    soundfile.write(path, samples[: 21 * SAMPLE_RATE], SAMPLE_RATE)
    return path


def test_labels_match_pipeline_and_highest_score(run_command, corpus, model):
    rows = run_command("predict", model.path, *corpus.paths, "--scores").parse_csv()
    assert rows["file"].tolist() == list(map(str, corpus.paths))
    assert rows["label"].tolist() == model.pipeline.predict(corpus.paths).tolist()
    assert (rows.filter(like="score_").idxmax(axis=1) == "score_" + rows["label"]).all()


def test_probabilities_match_pipeline_and_scores_stay_margins(run_command, corpus, model):
    paths = corpus.paths[::7]
    rows = run_command("predict", model.path, *paths, "--probabilities", "--scores").parse_csv()
    columns = [f"probability_{label}" for label in model.pipeline.classes_]
    np.testing.assert_allclose(rows[columns], model.pipeline.predict_proba(paths), atol=1e-6)
    margins = model.pipeline.decision_function(paths)
    np.testing.assert_allclose(rows.filter(like="score_"), margins, atol=1e-6)


def test_prints_one_row_per_subject(run_command, corpus, model, tmp_path):
    is_loud = (corpus.labels["style"] == "loud").to_numpy()
    paths = np.array(corpus.paths)
    files = [*paths[is_loud][:3], paths[~is_loud][0], *paths[corpus.labels["style"] == "soft"][:2]]
    source = tmp_path / "subjects.csv"
    pd.DataFrame({"file": files, "patient": list("bbbbaa")}).to_csv(source, index=False)
    rows = run_command("predict", model.path, source, "--by", "subject", "--probabilities")
    rows = rows.parse_csv()
    assert rows.iloc[:, :3].to_numpy().tolist() == [["b", 4, "loud"], ["a", 2, "soft"]]
    expected = [part.mean(axis=0) for part in np.split(model.pipeline.predict_proba(files), [4])]
    np.testing.assert_allclose(rows.filter(like="probability_"), expected, atol=1e-6)
    error = run_command("predict", model.path, source, "--by", "site", status=2).stderr
    assert "has no column 'site'" in error


def test_combines_windows_by_file(run_command, model, long_file):
    command = "predict", model.path, long_file, "--window", 7, "--by", "file", "--json"
    [row] = run_command(*command).parse_json()["predictions"]
    assert (row["file"], row["examples"]) == (str(long_file), 3)


def test_new_process_predicts_same_labels(corpus, model):
    command = [sys.executable, "-m", "evofeat", "predict", model.path, *corpus.paths[::7]]
    rows = pd.read_csv(io.BytesIO(subprocess.run(command, capture_output=True, check=True).stdout))
    assert rows["label"].tolist() == model.pipeline.predict(corpus.paths[::7]).tolist()


def test_expands_directories_and_manifests(run_command, corpus, manifest, model):
    for source in (manifest, manifest.parent):
        rows = run_command("predict", model.path, source).parse_csv()
        assert sorted(rows["file"]) == sorted(map(str, corpus.paths))


def test_reads_manifest_in_given_encoding(run_command, corpus, model, tmp_path):
    shutil.copy(corpus.paths[0], tmp_path / "ärger.wav")
    (tmp_path / "list.csv").write_text("file\närger.wav\n", encoding="cp1252")
    output = run_command("extract", model.path, tmp_path / "list.csv", "--encoding", "cp1252")
    assert output.parse_csv()["file"].tolist() == [str(tmp_path / "ärger.wav")]


def test_labels_usable_files_and_reports_others(run_command, corpus, model, tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros(SAMPLE_RATE), SAMPLE_RATE)
    soundfile.write(tmp_path / "short.wav", np.arange(20) / 20, SAMPLE_RATE)
    soundfile.write(tmp_path / "empty.wav", np.zeros(0), SAMPLE_RATE)
    (tmp_path / "text.wav").write_text("not audio")
    causes = {
        "silent": "silent",
        "short": "too short",
        "empty": "has no samples",
        "text": "damaged",
        "missing": "no such file",
    }
    unusable = [tmp_path / f"{name}.wav" for name in causes]
    usable = corpus.paths[0]
    output = run_command("predict", model.path, *unusable[:2], usable, *unusable[2:], status=1)
    assert output.parse_csv()["file"].tolist() == [str(usable)]
    assert all(f"{name}.wav: {cause}" in output.stderr for name, cause in causes.items())

    result = run_command(
        "predict", model.path, unusable[0], usable, "--json", status=1
    ).parse_json()
    assert result["problems"] == [{"file": str(unusable[0]), "cause": "silent"}]
    assert result["predictions"][0]["label"] == output.parse_csv()["label"][0]

    run_command("extract", model.path, *unusable, "-o", tmp_path / "out.csv", status=2)
    assert not (tmp_path / "out.csv").exists()


def test_flags_noise_and_tones_but_not_new_speakers(run_command, model, tmp_path):
    voices = write_corpus(tmp_path / "voices", n_speakers=4, n_takes=2, seed=5)
    noise, tone = tmp_path / "noise.wav", tmp_path / "tone.wav"
    soundfile.write(noise, np.random.default_rng(0).normal(0, 0.1, SAMPLE_RATE), SAMPLE_RATE)
    soundfile.write(tone, 0.3 * np.sin(np.arange(SAMPLE_RATE) * 0.2), SAMPLE_RATE)
    output = run_command("predict", model.path, noise, tone, voices)
    is_far = output.parse_csv()["far_from_training"]
    assert is_far[:2].all()
    assert is_far[2:].mean() <= 0.1
    assert "far from the training data" in output.stderr


def test_window_features_match_their_times(run_command, model, long_file):
    rows = run_command("extract", model.path, long_file, "--window", 6, "--hop", 4).parse_csv()
    assert rows["start"].tolist() == [0, 4, 8, 12, 15]
    assert rows["end"].tolist() == [6, 10, 14, 18, 21]
    samples = soundfile.read(long_file)[0][4 * SAMPLE_RATE : 10 * SAMPLE_RATE]
    expected = model.pipeline[0].transform([(samples, SAMPLE_RATE)])
    np.testing.assert_allclose(rows.iloc[[1], 3:], expected, rtol=1e-9)


def test_splits_only_long_files_by_default(run_command, corpus, model, long_file):
    output = run_command("predict", model.path, corpus.paths[0], long_file)
    rows = output.parse_csv()
    median_duration = np.median([soundfile.info(path).duration for path in corpus.paths])
    assert (rows["file"] == str(corpus.paths[0])).sum() == 1
    np.testing.assert_allclose((rows["end"] - rows["start"])[1:], median_duration, atol=0.006)
    assert rows["end"].iloc[-1] == 21
    assert "--window 0" in output.stderr
    unsplit = run_command("predict", model.path, long_file, "--window", 0).parse_csv()
    assert unsplit.columns.tolist() == ["file", "label", "far_from_training"]
    assert len(unsplit) == 1


def test_windows_cover_decoded_length_if_header_has_none(run_command, model, long_file, tmp_path):
    path = tmp_path / "streamed.flac"
    soundfile.write(path, *soundfile.read(long_file, frames=3 * SAMPLE_RATE, dtype="int16"))
    content = bytearray(path.read_bytes())
    content[22:26] = bytes(4)  # STREAMINFO's sample count; 0 means unknown.
    path.write_bytes(content)
    rows = run_command("extract", model.path, path, "--window", 1).parse_csv()
    expected = run_command("extract", model.path, long_file, "--window", 1).parse_csv()[:3]
    np.testing.assert_allclose(rows.iloc[:, 1:], expected.iloc[:, 1:], rtol=1e-6)


def test_skips_silent_windows(run_command, model, long_file, tmp_path):
    samples = soundfile.read(long_file)[0][: 6 * SAMPLE_RATE]
    samples[2 * SAMPLE_RATE : 4 * SAMPLE_RATE] = 0
    soundfile.write(tmp_path / "pause.wav", samples, SAMPLE_RATE)
    output = run_command("predict", model.path, tmp_path / "pause.wav", "--window", 2)
    assert output.parse_csv()["start"].tolist() == [0, 4]
    assert "1 silent window" in output.stderr


def test_keeps_and_validates_manifest_times(run_command, model, long_file, tmp_path):
    lines = ["file,start,end", f"{long_file},3,4", f"{long_file},3000,4000"]
    (tmp_path / "segments.csv").write_text("\n".join(lines))
    output = run_command("predict", model.path, tmp_path / "segments.csv", status=1)
    rows = output.parse_csv()
    assert rows[["start", "end"]].to_numpy().tolist() == [[3, 4]]
    assert rows["label"][0] == model.pipeline.predict([Segment(long_file, 3, 4)])[0]
    assert "outside the file" in output.stderr


def test_extracts_unscaled_features_of_model_saved_in_python(run_command, corpus, tmp_path):
    pipeline = make_pipeline(evofeat.MelCepstra(), StandardScaler(), SVC())
    path = tmp_path / "custom.evofeat"
    evofeat.save(pipeline.fit(corpus.paths, corpus.labels["style"]), path)
    rows = run_command("extract", path, *corpus.paths[:3]).parse_csv()
    assert rows.columns[1:].tolist() == pipeline[0].get_feature_names_out().tolist()
    np.testing.assert_allclose(rows.iloc[:, 1:], pipeline[0].transform(corpus.paths[:3]), rtol=1e-9)
    predictions = run_command("predict", path, corpus.paths[0]).parse_csv()
    assert predictions.columns.tolist() == ["file", "label"]
    error = run_command("predict", path, corpus.paths[0], "--probabilities", status=2).stderr
    assert "has no probabilities" in error


def test_output_file_escapes_formulas_and_requires_overwrite(
    run_command, corpus, model, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(corpus.paths[0], "=1+1.wav")
    run_command("predict", model.path, "=1+1.wav", "-o", "out.csv")
    command = "predict", model.path, corpus.paths[1], "-o", "out.csv"
    assert "already exists" in run_command(*command, status=2).stderr
    assert pd.read_csv("out.csv")["file"].tolist() == ["'=1+1.wav"]
    run_command(*command, "--overwrite")
    assert pd.read_csv("out.csv")["file"].tolist() == [str(corpus.paths[1])]


@pytest.mark.parametrize("command", ["predict", "extract"])
@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("a.wav", "model.evofeat"),
        ("a.wav", "link.csv"),
        (".", "a.wav"),
        (".", "manifest.csv"),
        ("manifest.csv", "./manifest.csv"),
        ("manifest.csv", "a.wav"),
    ],
)
def test_output_does_not_replace_input(
    run_command, corpus, model, tmp_path, monkeypatch, command, source, output
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(model.path, "model.evofeat")
    shutil.copy(corpus.paths[0], "a.wav")
    Path("manifest.csv").write_text("file\na.wav\n")
    Path("link.csv").symlink_to("a.wav")
    original_content = Path(output).read_bytes()
    arguments = command, "model.evofeat", source, "-o", output, "--overwrite"
    assert "would replace the input" in run_command(*arguments, status=2).stderr
    assert Path(output).read_bytes() == original_content


def test_normalises_each_speaker_by_own_references(
    run_command, corpus, manifest, normalising_model
):
    pipeline, path = normalising_model
    rows = run_command("extract", path, manifest, "--reference", manifest.parent).parse_csv()
    steps = flatten_pipeline(pipeline)[:2]
    expected = apply_transformers(steps, corpus.paths, corpus.labels["speaker"])
    np.testing.assert_allclose(rows.iloc[:, 1:], expected, atol=1e-9)


def test_treats_unnamed_references_as_one_speaker(run_command, corpus, normalising_model, tmp_path):
    pipeline, path = normalising_model
    files = np.array(corpus.paths)[corpus.labels["speaker"] == corpus.labels["speaker"][0]]
    for index, file in enumerate(files):
        shutil.copy(file, tmp_path / f"{index}.wav")
    output = run_command("predict", path, tmp_path / "3.wav", "--reference", tmp_path)
    *steps, classifier = flatten_pipeline(pipeline)
    expected = classifier.predict(apply_transformers(steps, files, ["speaker"] * len(files)))
    assert output.parse_csv()["label"][0] == expected[3]
    assert "one speaker" in output.stderr


def test_uses_disjoint_windows_of_long_reference(run_command, normalising_model, long_file):
    command = "extract", normalising_model.path, long_file, "--reference", long_file
    rows = run_command(*command, "--window", 1).parse_csv()
    assert len(rows) == 21
    np.testing.assert_allclose(rows.iloc[:, 3:].mean(), 0, atol=1e-9)
    assert "has 3" in run_command(*command, "--window", 7, "--hop", 0.5, status=2).stderr


def test_rejects_invalid_references(run_command, corpus, manifest, normalising_model):
    def get_error(*references):
        options = [*("--reference", file) for file in references]
        command = "predict", normalising_model.path, corpus.paths[0], *options
        return run_command(*command, status=2).stderr

    assert "needs --reference" in get_error()
    assert "missing.wav: no such file" in get_error(*corpus.paths[:12], "missing.wav")
    assert "has 3" in get_error(*corpus.paths[:3])
    assert "has 1" in get_error(*[corpus.paths[1]] * 12)
    assert "is unknown" in get_error(manifest)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--window", "-1"], "--window must be"),
        (["--window", "nan"], "--window must be"),
        (["--window", "1", "--hop", "0"], "--hop must be"),
        (["--reference", "x.wav"], "takes no --reference"),
        (["--by", "subject"], "is unknown"),
        (["--transpose"], "--transpose applies to tables"),
    ],
)
def test_rejects_invalid_options(run_command, corpus, model, options, message):
    assert message in run_command("predict", model.path, corpus.paths[0], *options, status=2).stderr


def test_reports_swapped_arguments(run_command, corpus, model):
    error = run_command("predict", corpus.paths[0], model.path, status=2).stderr
    assert "not an evofeat model" in error


def test_one_file_imports_neither_pandas_nor_scipy_stats(corpus, model):
    arguments = "-m", "evofeat", "predict", model.path, corpus.paths[0]
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True
    )
    imported_modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "numpy.lib" in imported_modules
    assert not [name for name in imported_modules if name.startswith(("pandas", "scipy.stats"))]
