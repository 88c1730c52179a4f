import os
import subprocess
import sys
import threading
from contextvars import ContextVar

import pytest
from joblib import parallel_config
from threadpoolctl import threadpool_info, threadpool_limits

from evofeat.algorithms.parallel import (
    map_threads,
    memory,
    processes,
    run_tasks,
    run_threaded_tasks,
    split_evenly,
)


def record_batch_processes(n_jobs):
    def describe_batch(batch, core_count):
        return batch, core_count, os.getpid() == parent_pid

    parent_pid = os.getpid()
    return list(processes.map_batches(describe_batch, range(7), 1, n_jobs))


def test_short_job_stays_in_this_process():
    assert record_batch_processes(2) == [
        ([0, 1], 2, True),
        ([2, 3], 2, True),
        ([4, 5], 2, True),
        ([6], 2, True),
    ]


def test_long_job_uses_processes_unless_serial_or_threaded(monkeypatch):
    monkeypatch.setattr(processes, "_PROCESS_THRESHOLD_SECONDS", 0)
    assert record_batch_processes(2) == [
        ([0, 1], 2, True),
        ([2, 3], 2, True),
        ([4], 1, False),
        ([5], 1, False),
        ([6], 1, False),
    ]
    assert all(is_parent for *_, is_parent in record_batch_processes(1))
    with parallel_config(backend="threading"):
        assert all(is_parent for *_, is_parent in record_batch_processes(2))


def test_threaded_tasks_share_one_pool_and_the_context():
    variable, barrier = ContextVar("variable"), threading.Barrier(2, timeout=30)

    def describe_item(_):
        nested = map_threads(lambda _: variable.get(), range(2), 3)
        return threading.get_ident(), *nested

    def run_task(shared, task, core_count):
        barrier.wait()  # Passes only if two tasks run at a time.
        return shared, map_threads(describe_item, range(8), core_count)

    shared = object()
    with variable.set("value"):
        results = dict(run_threaded_tasks(run_task, shared, range(4), n_jobs=3))
    assert sorted(results) == [0, 1, 2, 3]
    assert all(received is shared for received, _ in results.values())
    items = {item for _, items in results.values() for item in items}
    assert len(items) <= 3
    assert {item[1:] for item in items} == {("value", "value")}


def test_failure_stops_the_other_threaded_tasks():
    has_started = threading.Event()

    def run_task(shared, task, core_count):
        if task == 0:
            has_started.wait(30)
            raise KeyboardInterrupt
        while True:
            map_threads(lambda _: has_started.set(), range(4), core_count)

    thread_count = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        list(run_threaded_tasks(run_task, None, range(6), n_jobs=2))
    assert threading.active_count() <= thread_count


@pytest.mark.parametrize(
    ("item_count", "expected"), [(0, []), (2, [1, 1]), (12, [4, 4, 4]), (13, [2, 2, 2, 2, 2, 3])]
)
def test_parts_are_even_and_a_multiple_of_the_threads(item_count, expected):
    parts = split_evenly(range(item_count), 4, n_jobs=3)
    assert [len(part) for part in parts] == expected
    assert [*part for part in parts] == list(range(item_count))


def test_tasks_that_exceed_memory_run_serially_on_all_cores(monkeypatch):
    def describe_task(shared, task, core_count):
        return os.getpid(), core_count

    monkeypatch.setattr(memory, "get_available_memory", lambda: 1000)
    monkeypatch.setattr("joblib._parallel_backends.cpu_count", lambda: 4)
    results = run_tasks(describe_task, None, range(3), n_jobs=-1, n_long=3, bytes_per_job=600)
    assert dict(results) == dict.fromkeys(range(3), (os.getpid(), 4))


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_tasks_run_with_one_blas_thread(n_jobs):
    def get_blas_threads(*_):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, user_api="blas"):
        before = get_blas_threads()
        if not before:
            pytest.skip("threadpoolctl does not control this BLAS")
        results = dict(run_tasks(get_blas_threads, None, range(2), n_jobs=n_jobs, n_long=0))
        assert results == {0: {1}, 1: {1}}
        assert get_blas_threads() == before


def test_worker_exits_when_monitored_process_is_killed():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as parent:
        code = (
            "from evofeat.algorithms.parallel.workers import start_parent_monitor; import time\n"
            f"start_parent_monitor({parent.pid}); print('started', flush=True); time.sleep(60)"
        )
        with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as worker:
            assert worker.stdout.readline().strip() == b"started"
            parent.kill()
            assert worker.wait() == 1
