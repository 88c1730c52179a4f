"""Independent tasks on local threads or processes, or on the Dask cluster that joblib selects."""

import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor, as_completed
from contextvars import copy_context
from functools import partial
from itertools import batched, chain, islice
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs

from evofeat.algorithms.parallel.cluster import get_dask_client, run_on_cluster, use_local_backend
from evofeat.algorithms.parallel.memory import limit_jobs_by_memory
from evofeat.algorithms.parallel.threads import has_shared_pool, limit_blas_threads, use_thread_pool
from evofeat.algorithms.parallel.workers import WorkerError, start_parent_monitor

# The saving above which worker processes are worth their start-up.
_PROCESS_THRESHOLD_SECONDS = 5.0
_CORES_PER_THREADED_TASK = 4


def run_tasks[Shared, Result](
    function: Callable[[Shared, int, int], Result],
    shared: Shared,
    tasks: Sequence[int],
    *,
    n_jobs: int | None,
    n_long: int,
    bytes_per_job: float = 0,
) -> Generator[tuple[int, Result]]:
    """Yield `(task, function(shared, task, core_count))` in order of completion.

    Parameters
    ----------
    function : callable
        Runs with BLAS limited to one thread, and may use `core_count` threads of its own.
    shared : object
        The data that every task needs.
    tasks : sequence of int
    n_jobs : int or None
        The total number of cores, as in joblib. It is ignored on a cluster.
    n_long : int
        The number of leading tasks that are searches. Searches hold the GIL, so they run in
        processes. With 0, threads are used, because a process takes seconds to start.
    bytes_per_job : float, default=0
        The estimated peak memory of one task. With a negative `n_jobs`, only as many tasks run
        at the same time as fit in memory, and they share the cores.
    """
    if not tasks:
        return
    run_task = partial(_run_task, function)
    if (client := get_dask_client()) is not None:
        yield from run_on_cluster(client, run_task, shared, tasks)
        return
    core_count = effective_n_jobs(n_jobs)
    worker_count = min(limit_jobs_by_memory(n_jobs, bytes_per_job), n_long or len(tasks))
    # A single search in the last round would leave cores idle, so it runs afterwards on all.
    deferred_tasks = [tasks[n_long - 1]] if n_long % worker_count == 1 else []
    pool = _create_pool(worker_count, "processes" if n_long else "threads", "generator_unordered")
    calls = (
        delayed(run_task)(shared, task, core_count // worker_count)
        for task in tasks
        if task not in deferred_tasks
    )
    with limit_blas_threads():  # set by this thread, on behalf of a pool of threads
        yield from _iterate_results(pool, calls)
    for task in deferred_tasks:
        yield run_task(shared, task, core_count)


def run_threaded_tasks[Shared, Result](
    function: Callable[[Shared, int, int], Result],
    shared: Shared,
    tasks: Sequence[int],
    *,
    n_jobs: int | None,
    bytes_per_job: float = 0,
) -> Generator[tuple[int, Result]]:
    """Like `run_tasks`, for tasks that do most of their work in `map_threads` without the GIL.

    They run in this process, so `shared` is not copied, and they queue their work on one pool of
    `n_jobs` threads. Only a few run at a time: enough that one's serial steps overlap another's
    parallel ones, and few enough that memory hardly grows with `n_jobs`.
    """
    if get_dask_client() is not None or (core_count := effective_n_jobs(n_jobs)) == 1:
        yield from run_tasks(function, shared, tasks, n_jobs=n_jobs, n_long=len(tasks))
        return
    task_count = min(
        max(core_count // _CORES_PER_THREADED_TASK, 2), limit_jobs_by_memory(n_jobs, bytes_per_job)
    )
    with (
        limit_blas_threads(),
        ThreadPoolExecutor(core_count) as pool,
        ThreadPoolExecutor(task_count) as drivers,
    ):
        try:
            with use_thread_pool(pool):
                futures = [
                    drivers.submit(
                        copy_context().run, _run_task, function, shared, task, core_count
                    )
                    for task in tasks
                ]
            for future in as_completed(futures):
                yield future.result()
        finally:
            # After an error or Ctrl-C, a running task ends at its next `map_threads`.
            drivers.shutdown(wait=False, cancel_futures=True)
            pool.shutdown(wait=False, cancel_futures=True)


def map_batches[Item, Result](
    function: Callable[[list[Item], int], Result],
    items: Iterable[Item],
    size: int,
    n_jobs: int | None,
) -> Iterator[Result]:
    """Yield `function(batch, core_count)` for consecutive batches of `items`, in order, locally.

    Threads start immediately but share the GIL. Batches of `size` items per core therefore run in
    this process, unless they leave the cores so idle that one process per core would finish
    sooner. That is estimated from the second batch, because the first also loads compiled kernels.
    """
    with use_local_backend(n_jobs) as core_count:
        pool = _create_pool(core_count, "processes", "generator")
    run_batch = partial(_run_batch, function)
    batches = map(list, batched(items, size * core_count, strict=False))
    idle_seconds = 0.0
    for batch in islice(batches, 2):
        start_time, start_cpu_time = time.perf_counter(), time.process_time()
        result = run_batch(batch, core_count)
        cpu_seconds = time.process_time() - start_cpu_time
        idle_seconds = time.perf_counter() - start_time - cpu_seconds / core_count
        yield result
    threshold_count = 1 + int(_PROCESS_THRESHOLD_SECONDS / max(idle_seconds, 0.001))
    may_use_processes = core_count > 1 and not has_shared_pool()
    prefetched = list(islice(batches, threshold_count * may_use_processes))
    remaining = chain(prefetched, batches)
    if len(prefetched) == threshold_count:
        parts = batched(chain.from_iterable(remaining), size, strict=False)
        yield from _iterate_results(pool, (delayed(run_batch)(list(part), 1) for part in parts))
    else:
        yield from (run_batch(batch, core_count) for batch in remaining)


def _create_pool(worker_count: int, prefer: str, return_as: str) -> Parallel:
    return Parallel(
        worker_count,
        prefer=prefer,
        batch_size=1,
        return_as=return_as,
        initializer=start_parent_monitor,
        initargs=(os.getpid(),),
    )


def _iterate_results(pool: Parallel, calls: Iterable[object]) -> Iterator[Any]:
    try:
        yield from pool(calls)
    except BrokenExecutor as error:
        raise WorkerError(
            "a worker process died, perhaps for lack of memory; reduce the number of jobs"
        ) from error


def _run_task[Shared, Result](
    function: Callable[[Shared, int, int], Result], shared: Shared, task: int, core_count: int
) -> tuple[int, Result]:
    with limit_blas_threads():
        return task, function(shared, task, core_count)


def _run_batch[Item, Result](
    function: Callable[[list[Item], int], Result], batch: list[Item], core_count: int
) -> Result:
    with limit_blas_threads():
        return function(batch, core_count)
