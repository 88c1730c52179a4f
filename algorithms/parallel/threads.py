"""A thread pool whose results do not depend on its size."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import pairwise

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController

_MMAP_THRESHOLD_BYTES = 16 << 20

_lock = threading.Lock()
_blas_limit = ExitStack()
_active_context_count = 0
_shared_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("shared pool", default=None)


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread, because its threads exceed `n_jobs` and change the rounding.

    The limit is process-wide, and is removed when the last such block exits. `map_threads`,
    `map_batches` and `run_tasks` apply it themselves.
    """
    global _active_context_count
    with _lock:
        if not _active_context_count:
            _blas_limit.enter_context(_get_controller().limit(limits=1, user_api="blas"))
        _active_context_count += 1
    try:
        yield
    finally:
        with _lock:
            _active_context_count -= 1
            if not _active_context_count:
                _blas_limit.close()


def map_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> list[Result]:
    """Return `function(item)` for each item, in order, computed on `n_jobs` threads.

    This is for calls of a few milliseconds on shared arrays, for which joblib's polling interval
    of 10 ms would cost more than the computation. Each call sees the caller's context variables.
    Inside `use_thread_pool`, the threads are that pool's.
    """
    _raise_mmap_threshold()
    items, thread_count = list(items), effective_n_jobs(n_jobs)
    context = copy_context()
    context.run(_shared_pool.set, None)  # A worker that waited for its own pool could deadlock.
    with limit_blas_threads(), ExitStack() as stack:
        if thread_count == 1 or len(items) <= 1:
            return [function(item) for item in items]
        pool = _shared_pool.get() or stack.enter_context(ThreadPoolExecutor(thread_count))
        return list(pool.map(lambda item: context.copy().run(function, item), items))


@contextmanager
def use_thread_pool(pool: ThreadPoolExecutor) -> Iterator[None]:
    """Send the `map_threads` calls of this context, and of copies of it, to `pool`."""
    with _shared_pool.set(pool):
        yield


def has_shared_pool() -> bool:
    """Return whether the caller is inside `use_thread_pool`."""
    return _shared_pool.get() is not None


def split_evenly[Item](
    items: Sequence[Item], max_size: int, n_jobs: int | None
) -> list[Sequence[Item]]:
    """Return consecutive parts of at most `max_size` items, equally many for each thread."""
    thread_count = effective_n_jobs(n_jobs)
    part_count = min(thread_count * -(-len(items) // (thread_count * max_size)), len(items))
    bounds = [len(items) * index // max(part_count, 1) for index in range(part_count + 1)]
    return [items[start:stop] for start, stop in pairwise(bounds)]


@cache
def _get_controller() -> ThreadpoolController:
    return ThreadpoolController()


@cache
def _raise_mmap_threshold() -> None:
    """Allocate and free one large block, so that glibc reuses smaller blocks from then on.

    Otherwise it unmaps each item's temporary arrays, and the page faults take a quarter of the
    time of feature extraction.
    """
    np.empty(_MMAP_THRESHOLD_BYTES, np.uint8)
