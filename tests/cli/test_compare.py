import pandas as pd
import pytest

from evofeat.data.synthetic import write_corpus

pytestmark = pytest.mark.usefixtures("skip_plots")


def test_repeats_evaluation_and_exports_scores(run_command, manifest, tmp_path):
    output = run_command(
        "compare", manifest, "-o", tmp_path, "--method", "is09,mls", "--repeats", 2, "--folds", 2
    )
    scores = pd.read_csv(tmp_path / "scores.csv", index_col="method")
    assert scores["features"].to_dict() == {"MFCC": 29, "is09": 384, "MFCC for mls": 29, "mls": 30}
    assert scores["uar_sd"].notna().all()
    assert len(pd.read_csv(tmp_path / "predictions.csv")) == 4 * 2 * 60
    assert "the best of 2 methods" in output.stdout
    assert "Sample rate: 16000 Hz for MFCC, is09" in output.stderr
    assert r"\toprule" in (tmp_path / "scores.tex").read_text()


def test_cross_corpus_run_keeps_shared_classes(run_command, manifest, tmp_path):
    other = write_corpus(tmp_path / "b", n_speakers=2, n_takes=3, styles=["loud", "soft"], seed=1)
    options = "--method", "is09", "--positive", "loud", "--json"
    results = run_command("compare", manifest, other, "-o", tmp_path / "out", *options).parse_json()
    predictions = pd.read_csv(tmp_path / "out" / "predictions.csv").query("method == 'is09'")
    assert set(predictions["true"]) == {"loud", "soft"}
    assert sorted(predictions.groupby("fold").size()) == [12, 30]
    assert predictions["group"].nunique() == 7
    assert "'hurried', 'neutral'" in " ".join(results["notes"])
    assert results["positive"] == "loud"
    assert len(results["directions"]) == 2
    assert "gender" in results["confounds"]


def test_rejects_repeated_corpus(run_command, manifest, tmp_path):
    output = run_command("compare", manifest, manifest, "-o", tmp_path, status=2)
    assert "must be distinct" in output.stderr


def test_rejects_corpora_without_shared_classes(run_command, manifest, edit_manifest, tmp_path):
    other = edit_manifest(lambda rows: rows.assign(style=rows["style"] + "er"))
    output = run_command("compare", manifest, other, "-o", tmp_path / "out", status=2)
    assert "at least two class names" in output.stderr
