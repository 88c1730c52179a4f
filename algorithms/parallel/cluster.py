"""Execution on a Dask cluster, which is selected through joblib's `parallel_config`."""

import random
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext
from importlib import import_module

from joblib import effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend
lazy import distributed

from evofeat.algorithms.errors import InputError
from evofeat.algorithms.parallel.workers import WorkerError

_CONNECT_TIMEOUT_SECONDS = 10
_MODULES_THAT_DRAW = ("dask.sizeof", "distributed.comm.core", "distributed.utils_comm")


@contextmanager
def connect_scheduler(address: str | None) -> Iterator[None]:
    """Send the block's tasks to the Dask scheduler at `address`. With None, do nothing."""
    if address is None:
        yield
        return
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except ImportError:
        raise InputError('a scheduler needs Dask: pip install "dask[distributed]"') from None
    except (OSError, ValueError) as error:
        raise InputError(f"there is no Dask scheduler at {address}: {error}") from None
    with client, parallel_config(backend="dask", client=client):
        yield


def get_dask_client() -> distributed.Client | None:
    """Return the Dask client that joblib's `parallel_config` selected, or None."""
    return getattr(get_active_backend()[0], "client", None)


@contextmanager
def use_local_backend(n_jobs: int | None) -> Iterator[int]:
    """Yield `n_jobs` as a count of local cores. Inside the block, joblib uses no cluster."""
    with nullcontext() if get_dask_client() is None else parallel_config(backend="threading"):
        yield effective_n_jobs(n_jobs)


def run_on_cluster[Shared, Result](
    client: distributed.Client,
    function: Callable[[Shared, int, int], Result],
    shared: Shared,
    tasks: Sequence[int],
) -> Iterator[Result]:
    """Yield `function(shared, task, 1)` for each task, in order of completion.

    `shared` is broadcast to every worker. joblib would scatter it to only one, and lose it if
    that worker died.
    """
    _isolate_dask_generator()
    (remote_shared,) = client.scatter([shared], broadcast=True, hash=False)
    futures = [
        client.submit(_run_on_worker, function, remote_shared, task, pure=False) for task in tasks
    ]
    try:
        for future in distributed.as_completed(futures, loop=client.loop):
            yield future.result()
    except (distributed.KilledWorker, CancelledError) as error:
        raise WorkerError(f"the cluster lost its workers or its scheduler: {error}") from error
    finally:
        client.cancel([*futures, remote_shared])


def _run_on_worker[Shared, Result](
    function: Callable[[Shared, int, int], Result], shared: Shared, task: int
) -> Result:
    _isolate_dask_generator()
    return function(shared, task, 1)


def _isolate_dask_generator() -> None:
    """Give Dask its own random generator in this process.

    Its network thread draws from the global one, for example to estimate the size of each
    heartbeat. That would shift the sequence of a seeded search, and so change its result.
    """
    for name in _MODULES_THAT_DRAW:
        vars(import_module(name))["random"] = random.Random()
