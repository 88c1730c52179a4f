import errno
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
from deap import tools

from evofeat.algorithms import Checkpoint, CheckpointError
from evofeat.algorithms.runtime import run
from evofeat.algorithms.runtime.checkpoint import hash_genes


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new directory" / "run.checkpoint"


def test_truncated_file_resumes_to_uninterrupted_result(make_problem, path):
    uninterrupted = make_problem().run_and_collect()
    assert make_problem().run_and_collect(checkpoint=path) == uninterrupted
    content = path.read_bytes()
    for size in [
        0,
        5,
        30,
        *range(content.index(b"\n"), len(content), 401),
        len(content) - 1,
        len(content),
    ]:
        path.write_bytes(content[:size])
        assert make_problem().run_and_collect(checkpoint=path) == uninterrupted
        assert path.read_bytes().count(b"\n") == content.count(b"\n")


@pytest.mark.parametrize(("recheck", "repeated_count"), [(True, 12), (False, 0)])
def test_resuming_evaluates_only_new_generations(make_problem, path, recheck, repeated_count):
    make_problem().run(6, checkpoint=path)
    problem = make_problem()
    calls = problem.record_evaluations()
    _, logbook = problem.run(10, checkpoint=Checkpoint(path, recheck=recheck))
    assert len(calls) == repeated_count + sum(logbook.select("nevals")[6:])


def test_max_time_stops_at_same_generation_on_resume(make_problem, path, monkeypatch):
    monkeypatch.setattr(run, "time", SimpleNamespace(monotonic=count().__next__))
    first = make_problem().run_and_collect(max_time=4, checkpoint=path)
    monkeypatch.setattr(run, "time", SimpleNamespace(monotonic=lambda: 0))
    assert make_problem().run_and_collect(max_time=4, checkpoint=path) == first
    assert first[2] == "time"


@pytest.mark.parametrize("change", ["seed", "fingerprint", "operator", "evaluate"])
def test_rejects_different_search_and_keeps_file(averaged_problem, path, change):
    averaged_problem.run(checkpoint=path)
    content = path.read_bytes()
    other = type(averaged_problem)(averaged_problem.loop)
    if change == "operator":
        other.toolbox.register("mate", tools.cxTwoPoint)
    if change == "evaluate":
        other.toolbox.register("evaluate", lambda individual: (sum(individual),))
    checkpoint = Checkpoint(path, "other data" if change == "fingerprint" else "")
    with pytest.raises(CheckpointError, match="other data or settings"):
        other.run(seed=int(change == "seed"), checkpoint=checkpoint)
    assert path.read_bytes() == content


def test_does_not_overwrite_unrelated_file(averaged_problem, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("my notes")
    with pytest.raises(CheckpointError, match="not a checkpoint"):
        averaged_problem.run(checkpoint=notes)
    assert notes.read_text() == "my notes"


def test_rejects_damaged_entry(averaged_problem, path):
    averaged_problem.run(checkpoint=path)
    path.write_bytes(path.read_bytes().replace(b"scores", b"\xff", 1))
    with pytest.raises(CheckpointError, match="damaged"):
        averaged_problem.run(checkpoint=path)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="requires /dev/full")
def test_raises_when_disk_is_full(averaged_problem, path):
    def fill_disk(population, logbook):
        path.unlink()
        path.symlink_to("/dev/full")

    with pytest.raises(OSError, match="cannot write the checkpoint") as caught:
        averaged_problem.run(checkpoint=path, callbacks=[fill_disk])
    assert caught.value.errno == errno.ENOSPC


def test_requires_seed(averaged_problem, path):
    with pytest.raises(ValueError, match="requires a seed"):
        averaged_problem.run(seed=None, checkpoint=path)


def test_replay_only_stops_after_recorded_generations_without_writing(make_problem, path):
    expected = make_problem().run_and_collect(generations=4, checkpoint=path)
    content = path.read_bytes() + b'{"genes": "incomplete'
    path.write_bytes(content)
    problem = make_problem()
    calls = problem.record_evaluations()
    checkpoint = Checkpoint(path, recheck=False, replay_only=True)
    members, rows, stop_reason, centroid = problem.run_and_collect(checkpoint=checkpoint)
    assert (members, rows, "generations", centroid) == expected
    assert (stop_reason, calls, path.read_bytes()) == ("interrupted", [], content)


def test_replay_only_without_file_evaluates_one_generation(make_problem, path):
    _, logbook = make_problem().run(checkpoint=Checkpoint(path, replay_only=True))
    assert (len(logbook), logbook.stop_reason, path.parent.exists()) == (1, "interrupted", False)


def test_hashes_sets_and_ragged_genes():
    assert hash_genes([{0, 8}]) == hash_genes([{8, 0}]) != hash_genes([{0, 9}])
    assert hash_genes([[[1], [2, 3]]]) != hash_genes([[[1, 2], [3]]])
