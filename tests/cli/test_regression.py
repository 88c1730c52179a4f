"""`--task regression` and continuous targets in `info`, `fit`, `compare` and `predict`."""

import json

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.metrics import r2_score

pytestmark = pytest.mark.usefixtures("skip_plots")

REGRESSION = "--target", "pitch", "--task", "regression"


def write_pitch_corpus(directory, seed):
    """Write 13 subjects with 2 tones each. `pitch` has decimal commas, and none for one subject."""
    rng, rows = np.random.default_rng(seed), []
    for subject, pitch in enumerate(rng.uniform(100, 400, 13)):
        for take in range(2):
            tone = 0.3 * np.sin(2 * np.pi * pitch * np.arange(1024) / 2000)
            name = f"{subject}_{take}.wav"
            soundfile.write(directory / name, tone + rng.normal(0, 0.05, len(tone)), 2000)
            text = f"{pitch:.1f}".replace(".", ",") if subject else ["", "NA"][take]
            rows.append({"file": name, "subject": f"s{subject}", "pitch": text, "label": "tone"})
    pd.DataFrame(rows).to_csv(directory / "manifest.csv", index=False, sep=";")
    return directory


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_pitch_corpus(tmp_path_factory.mktemp("pitch"), seed=0)


def test_info_summarises_continuous_target(run_command, corpus):
    printed = run_command("info", corpus, "--target", "pitch").stdout
    assert "Target: pitch (continuous, 100.8 to 380.5, median" in printed
    assert "Excluded 2 recordings that have no pitch" in printed
    assert "Classes" not in printed


def test_fit_scores_baseline_and_saves_regressor(run_command, corpus, tmp_path):
    options = "--folds", 3, "--generations", 1, "--population", 2
    printed = run_command("fit", corpus, "-o", tmp_path, *REGRESSION, *options).stdout
    assert "with an R² of" in printed.splitlines()[0]
    results = json.loads((tmp_path / "results.json").read_bytes())
    assert list(results["scores"]) == list(results["group_scores"]) == ["MFCC", "evolved"]
    for method, rows in pd.read_csv(tmp_path / "predictions.csv").groupby("method"):
        expected = r2_score(rows["true"], rows["predicted"])
        assert results["scores"][method]["r2"] == pytest.approx(expected)

    model = tmp_path / "model.evofeat"
    predicted = run_command("predict", model, corpus, "--by", "subject").parse_csv()
    true = pd.read_csv(corpus / "manifest.csv", sep=";", decimal=",")["pitch"][2::2]
    np.testing.assert_allclose(predicted["label"][1:], true, atol=20)
    error = run_command("predict", model, corpus, "--probabilities", status=2).stderr
    assert "is a regression model" in error


def test_compare_prints_each_cross_corpus_direction(run_command, corpus, tmp_path):
    (tmp_path / "other").mkdir()
    other = write_pitch_corpus(tmp_path / "other", seed=1)
    options = "--method", "mel,mls+wrapper", "--generations", 0, "--classifier", "knn"
    output = run_command("compare", corpus, other, "-o", tmp_path / "out", *REGRESSION, *options)
    assert f"Trained on other and tested on {corpus.name}: " in output.stdout
    assert f"Trained on {corpus.name} and tested on other: " in output.stdout
    assert pd.read_csv(tmp_path / "out" / "scores.csv")["r2"].max() > 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "pitch"], "Use --task regression"),
        (["--task", "regression"], "Numeric columns for --target: 'pitch'"),
        ([*REGRESSION, "--method", "modulation"], "use --method evolved"),
        ([*REGRESSION, "--select", "spea"], "use wrapper"),
        ([*REGRESSION, "--classifier", "cubic"], "one of 'rbf', 'ridge', 'knn'"),
        ([*REGRESSION, "--positive", "1"], "requires --task classification"),
        ([*REGRESSION, "--sensitivity", "0.9"], "cannot be combined with --task regression"),
    ],
)
def test_invalid_options_name_remedy(run_command, corpus, tmp_path, options, message):
    assert message in run_command("fit", corpus, "-o", tmp_path / "out", *options, status=2).stderr
    assert not (tmp_path / "out").exists()


def test_rejects_normalisation_that_removes_target(run_command, edit_manifest, tmp_path):
    source = edit_manifest(lambda rows: rows.assign(pitch=rows["speaker"].str[1:] + ".5"))
    options = *REGRESSION, "--normalise", "speaker"
    error = run_command("fit", source, "-o", tmp_path / "out", *options, status=2).stderr
    assert "100% of the variance of 'pitch'" in error
