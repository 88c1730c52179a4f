import shutil


def test_prints_labels_and_class_counts_per_speaker(run_command, manifest):
    lines = run_command("info", manifest).stdout.splitlines()
    assert "60 recordings" in lines[0]
    assert "Rates: 16000 Hz (60)" in lines
    assert "  style: hurried (15), loud (15), neutral (15), soft (15)" in lines
    assert ["s03", "3", "3", "3", "3"] in [line.split() for line in lines]
    assert lines[-1] == "No problems found."


def test_lists_unusable_recordings(run_command, edit_manifest):
    source = edit_manifest(lambda rows: rows.replace({"file": {rows["file"][0]: "missing.wav"}}))
    assert "missing.wav: no such file" in run_command("info", source).stdout
    summary = run_command("info", source, "--json").parse_json()
    assert (summary["files"], len(summary["problems"])) == (59, 1)


def test_reports_corpus_without_labels(run_command, manifest, tmp_path):
    for name, file in zip("ab", sorted(manifest.parent.glob("*.wav")), strict=False):
        shutil.copy(file, tmp_path / f"{name}.wav")
    printed = run_command("info", tmp_path).stdout
    assert "no labels" in printed.lower()
    assert "No problems found" not in printed


def test_reads_manifest_in_given_encoding(run_command, edit_manifest):
    source = edit_manifest(lambda rows: rows.replace("soft", "gedämpft"), encoding="cp1252")
    assert "--encoding" in run_command("info", source, status=2).stderr
    assert "gedämpft (15)" in run_command("info", source, "--encoding", "cp1252").stdout
