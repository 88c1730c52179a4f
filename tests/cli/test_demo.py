import json


def test_labels_scores_as_synthetic_and_uses_new_directory(run_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "evofeat-demo").mkdir()
    (tmp_path / "evofeat-demo" / "results.json").write_text("{}")
    assert "synthetic" in run_command("demo").stdout
    directory = tmp_path / "evofeat-demo-2"
    results = json.loads((directory / "results.json").read_bytes())
    assert results["scores"]["evolved"]["uar"] > 0.5
    assert results["warnings"] == []
    assert "<svg" in (directory / "report.html").read_text(encoding="utf-8")
