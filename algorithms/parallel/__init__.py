"""Parallel execution on threads, processes and Dask clusters."""

lazy from evofeat.algorithms.parallel.cluster import (
    connect_scheduler,
    get_dask_client,
    use_local_backend,
)
lazy from evofeat.algorithms.parallel.memory import get_available_memory, limit_jobs_by_memory
lazy from evofeat.algorithms.parallel.processes import map_batches, run_tasks, run_threaded_tasks
lazy from evofeat.algorithms.parallel.threads import limit_blas_threads, map_threads, split_evenly
lazy from evofeat.algorithms.parallel.toolbox_map import LoggingPool, joblib_map
lazy from evofeat.algorithms.parallel.workers import WorkerError

__all__ = [
    "LoggingPool",
    "WorkerError",
    "connect_scheduler",
    "get_available_memory",
    "get_dask_client",
    "joblib_map",
    "limit_blas_threads",
    "limit_jobs_by_memory",
    "map_batches",
    "map_threads",
    "run_tasks",
    "run_threaded_tasks",
    "split_evenly",
    "use_local_backend",
]
