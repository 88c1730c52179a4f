import json
import socket

import numpy as np
import pandas as pd
import pytest
import soundfile

from evofeat import load
from evofeat.pipelines import flatten_pipeline

pytestmark = pytest.mark.usefixtures("skip_plots")


@pytest.fixture
def run_fit(run_command, tmp_path):
    def run(corpus, *options, status=0):
        method = [] if "--method" in options else ["--method", "mel"]
        arguments = corpus, "-o", tmp_path / "out", "--folds", 2, *method, *options
        return run_command("fit", *arguments, status=status)

    return run


def test_evaluates_on_held_out_speakers_and_saves_model(run_fit, manifest, tmp_path):
    options = "--method", "spline", "--folds", 2, "--generations", 3, "--population", 8, "--json"
    results = run_fit(manifest, *options).parse_json()
    assert results == json.loads((tmp_path / "out" / "results.json").read_bytes())
    assert results["finished"]
    assert results["protocol"]["description"] == "2 speaker-disjoint folds"
    assert results["answer"].startswith("On unheard speakers, the spline method predicts 'style'")
    predictions = pd.read_csv(tmp_path / "out" / "predictions.csv")
    assert (predictions.groupby("group")["fold"].nunique() == 1).all()
    is_correct = predictions["true"] == predictions["predicted"]
    accuracy = is_correct.groupby(predictions["method"]).mean().to_dict()
    assert list(accuracy) == ["MFCC", "spline"]
    assert {name: row["uar"] for name, row in results["scores"].items()} == pytest.approx(accuracy)
    model = load(tmp_path / "out" / "model.evofeat")
    assert model.predict([manifest.with_name("s01_loud_01.wav")]).tolist() == ["loud"]
    assert results["sample_rates"] == dict.fromkeys(accuracy, model[0].sample_rate_)


@pytest.mark.parametrize(
    ("options", "protocol", "phrase"),
    [
        (["--target", "speaker"], "mixed", "On held-out recordings,"),
        (["--groups", "none"], "mixed", "speakers may be shared"),
        (["--protocol", "mixed"], "mixed", "With speakers shared"),
        (["--protocol", "leave-one-out"], "leave-one-out", "On unheard speakers"),
        (["--normalise", "speaker"], "speakers", "were normalised"),
        (["--target", "gender"], "speakers", "50.0%"),
    ],
)
def test_reports_protocol(run_fit, manifest, options, protocol, phrase):
    output = run_fit(manifest, "--json", *options)
    assert output.parse_json()["protocol"]["name"] == protocol
    assert phrase in output.parse_json()["answer"]
    assert "Target: " in output.stderr


def test_unusable_recording_requires_skip_option(run_fit, edit_manifest):
    source = edit_manifest(lambda rows: rows.replace({"file": {rows["file"][0]: "missing.wav"}}))
    assert "--skip-unusable" in run_fit(source, status=2).stderr
    messages = run_fit(source, "--skip-unusable", "--folds", 0).stderr
    assert "59 recordings" in messages
    assert "Target: style (4 classes), from the manifest" in messages
    assert "Groups: speaker (5)" in messages
    assert messages.count("missing.wav: no such file") == 1


def test_uses_test_set_of_manifest(run_fit, edit_manifest, tmp_path):
    source = edit_manifest(
        lambda rows: rows.assign(split=np.where(rows["speaker"] == "s02", "test", "train"))
    )
    run_fit(source, "--target", "style")
    assert set(pd.read_csv(tmp_path / "out" / "predictions.csv")["group"]) == {"s02"}


@pytest.mark.parametrize(
    "options",
    [
        ["--method", "is09", "--select", "spea", "--paper"],
        ["--method", "evolved", "--select", "wrapper", "--normalise", "speaker"],
    ],
)
def test_adds_selector_to_any_method(run_fit, manifest, tmp_path, options):
    budget = "--folds", 0, "--generations", 1, "--population", 4
    printed = run_fit(manifest, *budget, *options).stdout
    results = json.loads((tmp_path / "out" / "results.json").read_bytes())
    assert results["scores"] == {}
    names = results["selected_features"]
    assert f"Selected features ({len(names)}): {names[0]}" in printed
    steps = flatten_pipeline(load(tmp_path / "out" / "model.evofeat"))
    assert any(hasattr(step, "masks_") for step in steps)


@pytest.mark.parametrize(
    ("options", "expected"), [([], "depressed"), (["--positive", "Healthy"], "healthy")]
)
def test_sensitivity_refers_to_printed_class(run_fit, edit_manifest, tmp_path, options, expected):
    source = edit_manifest(
        lambda rows: rows.assign(label=np.where(rows.index % 3, "healthy", "depressed"))
    )
    output = run_fit(source, "--target", "label", *options)
    assert f"Positive class: {expected}" in output.stderr
    assert expected in output.stdout
    predictions = pd.read_csv(tmp_path / "out" / "predictions.csv").query("true == @expected")
    results = json.loads((tmp_path / "out" / "results.json").read_bytes())
    assert results["positive"] == expected
    recall = (predictions["predicted"] == expected).mean()
    assert results["scores"]["MFCC"]["sensitivity"] == pytest.approx(recall)


def test_default_method_is_evolved_and_keeps_weights_per_speaker(run_command, manifest, tmp_path):
    options = "--folds", 0, "--generations", 0, "--normalise", "speaker", "--json"
    assert (
        run_command("fit", manifest, "-o", tmp_path, *options).parse_json()["method"] == "evolved"
    )
    model = tmp_path / "model.evofeat"
    features = run_command("extract", model, manifest, "--reference", manifest).parse_csv()
    front_end = load(model)[0]
    blocks = front_end.describe_features()["block"]
    variances = features.drop(columns="file").var().groupby(blocks).sum()
    np.testing.assert_allclose(variances / variances.sum(), front_end.weights_, atol=0.02)


def test_leads_with_subjects_and_names_confound(run_fit, edit_manifest, tmp_path):
    def add_diagnosis(rows):
        subjects = rows["speaker"] + rows["style"]
        is_ill = rows["style"].isin(["loud", "hurried"])
        columns = {"label": np.where(is_ill, "ill", "well"), "site": np.where(is_ill, "A", "B")}
        return rows[["file"]].assign(subject=subjects, **columns)

    source = edit_manifest(add_diagnosis)
    lines = run_fit(source).stdout.splitlines()
    assert lines[0].startswith("On unseen subjects, with each of 20 counted once")
    assert any(line.startswith("Possible confound: 'site' alone gives 100.0%") for line in lines)
    assert len(pd.read_csv(tmp_path / "out" / "group_predictions.csv")) == 20


def test_sensitivity_option_moves_threshold(run_fit, edit_manifest):
    labels = np.random.default_rng(0).choice(["ill", "well"], 60)
    source = edit_manifest(lambda rows: rows.assign(label=labels))
    for option in ("sensitivity", "specificity"):
        output = run_fit(source, f"--{option}", 0.95, "--positive", "ill", "--overwrite", "--json")
        assert output.parse_json()["scores"]["MFCC"][option] > 0.8


def write_tones(directory, frequencies_by_class, rates_by_class, duration):
    """Write 10 noisy tones for each class, in one subdirectory per class."""
    rng = np.random.default_rng(0)
    for label, frequency in frequencies_by_class.items():
        rate = rates_by_class[label]
        (directory / label).mkdir(parents=True)
        times = np.arange(round(duration * rate)) / rate
        for index in range(10):
            tone = np.sin(2 * np.pi * frequency * rng.uniform(0.98, 1.02) * times)
            samples = 0.3 * tone + rng.normal(0, 0.01, len(times))
            soundfile.write(directory / label / f"{index}.wav", samples, rate)
    return directory


@pytest.mark.parametrize(
    ("rate", "duration", "options", "expected_rate"),
    [
        (50, 30, [], 16000),
        (50, 30, ["--rate", 50], 50),
        (500_000, 0.1, [], 500_000),
        (174, 12, ["--method", "evolved", "--generations", 0], 174),
        (250_000, 0.02, ["--method", "evolved", "--generations", 0], 250_000),
    ],
)
def test_analyses_band_of_signal_at_any_rate(
    run_fit, tmp_path, rate, duration, options, expected_rate
):
    frequencies = {"low": 0.2 * rate, "high": 0.35 * rate}
    corpus = write_tones(
        tmp_path / "tones", frequencies, dict.fromkeys(frequencies, rate), duration
    )
    output = run_fit(corpus, "--json", *options)
    results = output.parse_json()
    assert {scores["uar"] for scores in results["scores"].values()} == {1}
    assert set(results["sample_rates"].values()) == {results["settings"]["rate"]} == {expected_rate}
    assert f"Sample rate: {expected_rate} Hz" in output.stderr


def test_prints_audit_warning_beside_score(run_command, run_fit, tmp_path):
    corpus = write_tones(tmp_path / "tones", {"a": 440, "b": 440}, {"a": 8000, "b": 16000}, 0.3)
    answer = run_fit(corpus).stdout.partition("\n\n")[0]
    warning = answer.splitlines()[-1]
    assert warning.startswith("Warning: ")
    assert "sample rate" in warning
    assert warning in run_command("info", corpus).stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "modulation", "--paper"], "no published settings"),
        (["--method", "evolved", "--select", "spea", "--paper"], "no published settings"),
        (["--sensitivity", "0.9"], "require two classes"),
        (["--sensitivity", "90"], "such as 0.9"),
        (["--sensitivity", "0.9", "--specificity", "0.9"], "one determines the other"),
        (["--specificity", "0.9", "--paper"], "cannot be combined with --paper"),
        (["--encoder", "directory"], "requires --method evolved"),
        (["--generations", "3"], "require a method that searches"),
        (["--target", "gender", "--normalise", "speaker"], "Normalising by speaker"),
        (["--protocol", "mixed", "--normalise", "speaker"], "on one side of every split"),
        (["--groups", "none", "--protocol", "speakers"], "speakers"),
        (["--positive", "loud"], "two classes"),
        (["--target", "gender", "--positive", "x"], "no class 'x'"),
    ],
)
def test_invalid_options_exit_2_and_write_nothing(run_fit, manifest, tmp_path, options, message):
    error = run_fit(manifest, *options, status=2).stderr.partition("Error: ")[2]
    assert message in error
    assert not (tmp_path / "out").exists()


def test_reports_unreachable_scheduler(run_fit, manifest, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("evofeat.algorithms.parallel.cluster._CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{non_listening_socket.getsockname()[1]}"
        error = run_fit(manifest, "--scheduler", address, status=2).stderr
    assert f"Dask scheduler at {address}" in error
