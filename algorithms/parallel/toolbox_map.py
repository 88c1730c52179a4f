"""Parallel implementations of `toolbox.map`.

The function receives individuals of the caller's own class, and each call has its own seed for
the global generators. The results therefore do not depend on the number or kind of workers.
"""

import multiprocessing
import os
import pickle
import random
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import batched, repeat
from types import TracebackType
from typing import Self

lazy from joblib import Parallel, delayed, effective_n_jobs
lazy from joblib.parallel import get_active_backend

from evofeat.algorithms.parallel.serialization import serialize_object
from evofeat.algorithms.parallel.worker_logging import LogChannel, receive_worker_logs
from evofeat.algorithms.parallel.workers import start_parent_monitor
from evofeat.algorithms.runtime.seeding import (
    get_generator_state,
    reseed_generators,
    seed_shared_generators,
)

_CHUNKS_PER_WORKER = 4

# The threads of a Dask worker share the global generators, so they run one chunk at a time.
_chunk_lock = threading.RLock()


def joblib_map[Item, Result](
    function: Callable[[Item], Result], individuals: Iterable[Item], n_jobs: int | None = None
) -> list[Result]:
    """Return `function(individual)` for each individual, in order, computed through joblib.

    The backend is the one that `joblib.parallel_config` selects, which may be a Dask cluster.
    Under the threading backend, a function that draws from the global generators is run
    serially, because threads share them.

    Parameters
    ----------
    function : callable
    individuals : iterable of individuals
    n_jobs : int, default=None
        The number of workers, as in joblib.
    """
    calls = _attach_seeds(individuals)
    worker_count = effective_n_jobs(n_jobs)
    if worker_count == 1 or not calls:
        return _run_serially(function, calls)
    if getattr(get_active_backend()[0], "uses_threads", False):
        return _run_on_threads(function, calls, worker_count)
    chunks = _serialize_chunks(calls, worker_count)
    results = Parallel(n_jobs)(delayed(_run_chunk)(function, chunk) for chunk in chunks)
    return [*pickle.loads(result) for result in results]


class LoggingPool:
    """A process pool whose workers' log records reach the parent's handlers intact.

    The records are received by multiprocessing-logging, under every start method. If a worker
    dies, `map` raises `BrokenProcessPool`. No worker outlives the `with` block or the parent.

    Parameters
    ----------
    processes : int, default=None
        The number of workers. None means one for each usable core.
    start_method : {"fork", "spawn", "forkserver"}, default=None
        None means the platform's default.

    Examples
    --------
    ```python
    with LoggingPool(4) as pool:
        toolbox.register("map", pool.map)
        ea_averaged(population, toolbox)
    ```
    """

    def __init__(self, processes: int | None = None, start_method: str | None = None) -> None:
        self.processes = (os.process_cpu_count() or 1) if processes is None else processes
        self._context = multiprocessing.get_context(start_method)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            channel = stack.enter_context(receive_worker_logs(self._context))
            self._executor = ProcessPoolExecutor(
                self.processes, self._context, _initialize_worker, (os.getpid(), channel)
            )
            stack.callback(self._executor.shutdown, cancel_futures=True)
            self._exit_stack = stack.pop_all()
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with self._exit_stack:
            if error is not None and not isinstance(error, Exception):
                self._executor.terminate_workers()  # Ctrl-C does not wait for running calls.

    def map[Item, Result](
        self, function: Callable[[Item], Result], individuals: Iterable[Item]
    ) -> list[Result]:
        """Return `function(individual)` for each individual, in order.

        Parameters
        ----------
        function : callable
            It must be picklable.
        individuals : iterable of individuals
        """
        chunks = _serialize_chunks(_attach_seeds(individuals), self.processes)
        results = self._executor.map(_run_chunk, repeat(function), chunks)
        return [*pickle.loads(result) for result in results]


def _initialize_worker(parent_pid: int, channel: LogChannel) -> None:
    channel.redirect_loggers()
    start_parent_monitor(parent_pid)


def _attach_seeds[Item](items: Iterable[Item]) -> list[tuple[Item, int]]:
    return [(item, random.getrandbits(32)) for item in items]


def _serialize_chunks(calls: Sequence[object], worker_count: int) -> list[bytes]:
    chunk_size = max(1, len(calls) // (_CHUNKS_PER_WORKER * worker_count))
    return [serialize_object(chunk) for chunk in batched(calls, chunk_size, strict=False)]


def _run_chunk[Item](function: Callable[[Item], object], chunk: bytes) -> bytes:
    with _chunk_lock:
        return serialize_object(_run_serially(function, pickle.loads(chunk)))


def _run_serially[Item, Result](
    function: Callable[[Item], Result], calls: Iterable[tuple[Item, int]]
) -> list[Result]:
    results = []
    with seed_shared_generators(0):  # restores the caller's state
        for item, seed in calls:
            reseed_generators(seed)
            results.append(function(item))
    return results


def _run_on_threads[Item, Result](
    function: Callable[[Item], Result], calls: Sequence[tuple[Item, int]], thread_count: int
) -> list[Result]:
    """Run the first call alone, and the rest on threads unless it changed the generators' state.

    If only a later call changes that state, the threads' results are discarded and recomputed.
    """
    (first_item, first_seed), *remaining_calls = calls
    with seed_shared_generators(first_seed):
        state = pickle.dumps(get_generator_state())
        first_result = function(first_item)
        if pickle.dumps(get_generator_state()) == state:
            results = Parallel(thread_count)(delayed(function)(item) for item, _ in remaining_calls)
            if pickle.dumps(get_generator_state()) == state:
                return [first_result, *results]
    return [first_result, *_run_serially(function, remaining_calls)]
