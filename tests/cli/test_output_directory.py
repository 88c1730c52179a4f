"""Overwriting, locking, interruption and resumption of the commands that write a directory."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evofeat import load
from evofeat.evaluation import scheduling

pytestmark = pytest.mark.usefixtures("skip_plots")
requires_signals = pytest.mark.skipif(os.name != "posix", reason="requires POSIX signals")

SPLINE_OPTIONS = ["--method", "spline", "--folds", "2", "--generations", "25", "--population", "8"]
SELECT_OPTIONS = ["--target", "class", "--folds", "2", "--generations", "1", "--population", "4"]
RESULT_FILES = ["model.evofeat", "predictions.csv", "report.html", "results.json"]


@pytest.fixture(scope="module")
def uninterrupted_directory(run_command, manifest, tmp_path_factory):
    directory = tmp_path_factory.mktemp("uninterrupted")
    run_command("fit", manifest, "-o", directory, *SPLINE_OPTIONS)
    return directory


@pytest.fixture
def table(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4))).add_prefix("x")
    frame.assign(**{"class": ["a", "b"] * 20}).to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


def read_files(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory): path.read_bytes() for path in files}


def assert_same_results(directory, expected_directory):
    assert list_names(directory) == RESULT_FILES
    for name in ("results.json", "predictions.csv", "model.evofeat"):
        assert (directory / name).read_bytes() == (expected_directory / name).read_bytes()


@contextmanager
def start_search(manifest, directory, *options):
    """Start `fit` on two cores, and yield its process once a search has saved generations."""
    command = [sys.executable, "-m", "evofeat", "fit", manifest, "-o", directory, "--jobs", "2"]
    process = subprocess.Popen(
        [*command, *options],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A test run in the background inherits SIG_IGN for SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with process:
        try:
            while not any(
                journal.read_bytes().count(b"\n") > 3
                for journal in directory.glob("*/final*.checkpoint")
            ):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.005)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_replaces_results_only_with_overwrite(run_command, manifest, tmp_path):
    command = ["fit", manifest, "-o", tmp_path, "--method", "mel", "--folds", "2"]
    (tmp_path / "notes.txt").write_text("unrelated")
    run_command(*command)
    original_files = read_files(tmp_path)
    for options in ([], ["--folds", "0"]):
        assert "--overwrite" in run_command(*command, *options, status=2).stderr
        assert read_files(tmp_path) == original_files
    run_command(*command, "--folds", "0", "--overwrite")
    assert list_names(tmp_path) == ["model.evofeat", "notes.txt", "report.html", "results.json"]


@pytest.mark.parametrize(
    "input_kind", ["same path", "relative", "symlink", "hard link", "linked output", "labels"]
)
def test_select_does_not_overwrite_input(run_command, table, tmp_path, monkeypatch, input_kind):
    monkeypatch.chdir(tmp_path)
    directory = tmp_path / "out"
    directory.mkdir()
    inputs = [reduced := directory / "reduced.csv"]
    if input_kind == "linked output":
        reduced.symlink_to(table)
        inputs = [table]
    else:
        shutil.copy(table, reduced)
    if input_kind == "relative":
        inputs = ["out/../out/reduced.csv"]
    elif input_kind in ("symlink", "hard link"):
        (os.symlink if input_kind == "symlink" else os.link)(reduced, "link.csv")
        inputs = ["link.csv"]
    elif input_kind == "labels":
        inputs = [table, "--labels", reduced]
    original_files = read_files(tmp_path)
    output = run_command("select", *inputs, "-o", directory, "--overwrite", status=2)
    assert "would replace the input" in output.stderr
    assert read_files(tmp_path) == original_files


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("fit", "predictions.csv"),
        ("fit", "unfinished/predictions.csv"),
        ("fit", "evofeat-checkpoints/manifest.csv"),
        ("compare", "scores.csv"),
    ],
)
def test_does_not_replace_or_delete_manifest(run_command, edit_manifest, tmp_path, command, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    source = edit_manifest(lambda rows: rows, name)
    original_files = read_files(tmp_path)
    for corpus in [source, source.parent] if name.endswith("manifest.csv") else [source]:
        output = run_command(command, corpus, "-o", tmp_path, "--overwrite", status=2)
        assert "would replace the input" in output.stderr
        assert read_files(tmp_path) == original_files


@pytest.mark.parametrize("successful_writes", [0, 2, 5, 8])
def test_resumes_after_full_disk(
    run_command, manifest, uninterrupted_directory, tmp_path, monkeypatch, successful_writes
):
    remaining_writes = iter(range(successful_writes))

    def fail_when_full(descriptor):
        if next(remaining_writes, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    command = "fit", manifest, "-o", tmp_path, *SPLINE_OPTIONS
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail_when_full)
        assert "No space left" in run_command(*command, status=1).stderr
    assert not (tmp_path / "results.json").exists()
    run_command(*command)
    assert_same_results(tmp_path, uninterrupted_directory)


@contextmanager
def fail_after_trials(monkeypatch, trial_count):
    """Expect the `ValueError` that the trial after the first `trial_count` raises."""
    run_trial, remaining_trials = scheduling.run_trial, iter(range(trial_count))

    def run_or_fail(*arguments):
        if next(remaining_trials, None) is None:
            raise ValueError("injected")
        return run_trial(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(scheduling, "run_trial", run_or_fail)
        with pytest.raises(ValueError, match="injected"):
            yield


def test_error_keeps_checkpoints(run_command, table, tmp_path, monkeypatch):
    command = "select", table, "-o", tmp_path / "out", *SELECT_OPTIONS
    with fail_after_trials(monkeypatch, 2):
        run_command(*command)
    saved_files = read_files(tmp_path / "out")
    run_command(*command, "--overwrite", "--keep", "missing", status=2)
    assert "--overwrite" in run_command(*command, "--seed", 1, status=2).stderr
    assert read_files(tmp_path / "out") == saved_files
    assert "Resuming, with 1 of 3 fits" in run_command(*command).stderr


def test_error_before_any_checkpoint_allows_other_command(
    run_command, table, tmp_path, monkeypatch
):
    command = "select", table, "-o", tmp_path / "out", *SELECT_OPTIONS
    with fail_after_trials(monkeypatch, 0):
        run_command(*command)
    assert not (tmp_path / "out").exists()
    run_command(*command, "--seed", 1)


@pytest.mark.parametrize("folds", ["0", "2"])
def test_accepts_directory_in_every_state_that_a_kill_can_leave(
    run_command, edit_manifest, tmp_path, monkeypatch, folds
):
    directory, snapshots = tmp_path / "out", []
    source = edit_manifest(lambda rows: rows[::3])
    command = "fit", source, "-o", directory, "--method", "mel", "--folds", folds

    def record_before(operation):
        def record_and_call(*arguments, **keywords):
            if (files := read_files(directory)) not in snapshots:
                snapshots.append(files)
            return operation(*arguments, **keywords)

        return record_and_call

    with monkeypatch.context() as patch:
        for name in ("replace", "rename", "unlink"):
            patch.setattr(os, name, record_before(getattr(os, name)))
        run_command(*command)
    expected_files = read_files(directory)
    # In a real process the marker outlives the lock file; see the next test.
    snapshots.remove(expected_files | {Path(".evofeat.lock"): b""})
    assert sum(Path("results.json") in files for files in snapshots) >= 2
    for files in snapshots:
        shutil.rmtree(directory)
        for path, content in files.items():
            (directory / path).parent.mkdir(parents=True, exist_ok=True)
            (directory / path).write_bytes(content)
        run_command(*command)
        assert read_files(directory).keys() == expected_files.keys()
        assert (directory / "results.json").read_bytes() == expected_files[Path("results.json")]


@requires_signals
def test_kill_during_shutdown_allows_only_same_command(run_command, table, tmp_path):
    command = ["select", table, "-o", tmp_path / "out", *SELECT_OPTIONS, "--jobs", "1"]
    program = (
        "import atexit, os; from evofeat.cli import run_program\n"
        "try: run_program()\n"
        "finally: atexit.register(os.kill, os.getpid(), 9)"
    )
    process = subprocess.run([sys.executable, "-c", program, *command], capture_output=True)
    assert process.returncode == -signal.SIGKILL, process.stderr
    assert (tmp_path / "out" / "results.json").exists()
    assert "--overwrite" in run_command(*command, "--seed", 1, status=2).stderr
    subprocess.run([sys.executable, "-m", "evofeat", *command], capture_output=True, check=True)
    assert "--overwrite" in run_command(*command, status=2).stderr


@requires_signals
def test_locks_directory_and_resumes_after_sigkill(
    run_command, manifest, edit_manifest, uninterrupted_directory, tmp_path
):
    directory = tmp_path / "out"
    command = "fit", manifest, "-o", directory, *SPLINE_OPTIONS
    with start_search(manifest, directory, *SPLINE_OPTIONS) as process:
        process.send_signal(signal.SIGSTOP)
        for options in ([], ["--overwrite", "--seed", 1]):
            assert "is locked" in run_command(*command, *options, status=2).stderr
        process.kill()
        process.communicate(timeout=60)  # The pipe closes once the workers have exited too.
    other_data = edit_manifest(lambda rows: rows[1:])
    assert "data" in run_command("fit", other_data, *command[2:], status=2).stderr.split("Error")[1]
    assert "settings" in run_command(*command, "--classifier", "knn", status=2).stderr
    assert "Resuming" in run_command(*command).stderr
    assert_same_results(directory, uninterrupted_directory)


@requires_signals
def test_sigint_saves_best_model_as_unfinished(run_command, manifest, tmp_path):
    with start_search(manifest, tmp_path, "--method", "spline", "--population", "100") as process:
        os.killpg(process.pid, signal.SIGINT)  # A terminal signals the workers too.
        _, messages = process.communicate(timeout=120)
    assert process.returncode == 130
    assert "Traceback" not in messages
    assert list_names(tmp_path) == ["evofeat-checkpoints", "unfinished"]
    unfinished = tmp_path / "unfinished"
    results = json.loads((unfinished / "results.json").read_bytes())
    assert (results["finished"], results["scores"]) == (False, {})
    assert "Unfinished" in (unfinished / "report.html").read_text(encoding="utf-8")
    model = load(unfinished / "model.evofeat")
    assert model.predict([manifest.with_name("s01_loud_01.wav")])[0] in model.classes_
    run_command("fit", manifest, "-o", tmp_path, "--method", "mel", "--folds", 2, "--overwrite")
    assert list_names(tmp_path) == RESULT_FILES


def test_names_and_keeps_files_of_other_command(run_command, manifest, tmp_path):
    options = manifest, "-o", tmp_path, "--method", "mel", "--folds", 2, "--overwrite"
    assert "earlier command" not in run_command("fit", *options).stderr
    model = (tmp_path / "model.evofeat").read_bytes()
    assert "do not describe them: model.evofeat." in run_command("compare", *options).stderr
    assert (tmp_path / "model.evofeat").read_bytes() == model
    assert "them: scores.csv, scores.md, scores.tex." in run_command("fit", *options).stderr


def test_interruption_before_first_saved_fold_allows_only_same_command(
    run_command, manifest, tmp_path, monkeypatch
):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    command = "fit", manifest, "-o", tmp_path, "--method", "mel", "--folds", 2
    with monkeypatch.context() as patch:
        patch.setattr(scheduling, "save_result", interrupt)
        for _ in range(2):
            run_command(*command, status=130)
    assert (tmp_path / "unfinished" / "model.evofeat").exists()
    assert "--overwrite" in run_command(*command, "--seed", 1, status=2).stderr
    run_command(*command)
    assert list_names(tmp_path) == RESULT_FILES
