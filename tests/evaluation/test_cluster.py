"""Integration tests with a Dask scheduler and two worker processes on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from joblib import parallel_config
from sklearn.pipeline import make_pipeline

from evofeat import ModulationCepstra, SplineCepstra, compare, load_corpus, make_classifier
from evofeat.algorithms.parallel import WorkerError
from evofeat.cli import main
from evofeat.data.synthetic import write_corpus

distributed = pytest.importorskip("distributed")


@pytest.fixture
def client(tmp_path):
    worker_directory = tmp_path / "workers"
    worker_directory.mkdir()
    with ExitStack() as stack:

        def start_dask(*arguments):
            command = [Path(sys.executable).with_name("dask"), *arguments]
            command += ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", "address.json"]
            command += ["--dashboard-address", "127.0.0.1:0"]
            process = stack.enter_context(subprocess.Popen(command, cwd=worker_directory))
            stack.callback(process.kill)

        start_dask("scheduler", "--port", "0")
        for _ in range(2):
            start_dask("worker", "--nthreads", "1", "--no-nanny", "--local-directory", ".")
        address = worker_directory / "address.json"
        deadline = time.monotonic() + 120
        while not address.exists():
            assert time.monotonic() < deadline, "the scheduler did not start"
            time.sleep(0.1)
        client = stack.enter_context(distributed.Client(scheduler_file=str(address)))
        client.wait_for_workers(2, timeout=120)
        yield client


def test_cluster_matches_local_result_after_worker_crash(client, tmp_path, monkeypatch):
    # The workers cannot resolve these relative paths, as on a host without shared storage.
    monkeypatch.chdir(tmp_path)
    corpus = load_corpus(write_corpus("voices", n_speakers=4, n_takes=3))
    X = [os.path.relpath(path) for path in corpus.paths]
    y, speakers = corpus.labels["style"], corpus.labels["speaker"]

    def run_fit(directory, *options):
        arguments = [
            "--method",
            "spline",
            "--generations",
            "2",
            "--population",
            "6",
            "--folds",
            "2",
        ]
        with pytest.raises(SystemExit, match="0"):
            main(["fit", "voices", "-o", directory, "--jobs", "1", *arguments, *options])
        return json.loads(Path(directory, "results.json").read_bytes())

    with distributed.get_task_stream(client) as stream:
        assert run_fit("remote", "--scheduler", client.scheduler.address) == run_fit("local")
    assert len({task["worker"] for task in stream.data}) == 2
    assert not (tmp_path / "workers" / "remote").exists()

    assert run_fit(
        "remote evolved", "--method", "evolved", "--scheduler", client.scheduler.address
    ) == run_fit("local evolved", "--method", "evolved")

    committee = ModulationCepstra(generations=2, population_size=4, random_state=0)
    with parallel_config(backend="dask", client=client), distributed.get_task_stream(client) as log:
        genes = committee.fit(X, y, speakers).genes_
    assert len(log.data) == 3
    assert genes.tolist() == committee.fit(X, y, speakers).genes_.tolist()

    parent_pid, crash_marker = os.getpid(), tmp_path / "crashed"

    def crash_once(population, logbook):
        if os.getpid() != parent_pid and len(logbook) == 2:
            try:
                crash_marker.touch(exist_ok=False)
            except FileExistsError:
                return
            os._exit(1)

    def run_comparison(callback):
        search = SplineCepstra(generations=3, population_size=6, callbacks=[callback])
        pipelines = {"spline": make_pipeline(search, make_classifier())}
        return compare(pipelines, X, y, speakers, folds=4, refit="spline")

    local = run_comparison(crash_once)
    with parallel_config(backend="dask", client=client):
        remote = run_comparison(crash_once)
        assert len(client.nthreads()) == 1
        assert remote.predictions.equals(local.predictions)
        assert remote.final[0].genes_.tolist() == local.final[0].genes_.tolist()
        with pytest.raises(WorkerError, match="lost its workers"):
            run_comparison(lambda *_: os.getpid() != parent_pid and os._exit(1))
