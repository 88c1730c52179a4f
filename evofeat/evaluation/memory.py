"""Estimates of a trial's peak memory, which limit the default number of concurrent jobs."""

from evofeat.evaluation.inputs import select_rows
from evofeat.evaluation.trials import Trial
from evofeat.fitting import list_estimators
from evofeat.problems.numerics.array_types import Array

_WORKER_BYTES = 250e6  # the interpreter, the imports and the compiled kernels
# Eight bytes for each of: the worker's copy, the training rows and a selector's three copies.
_BYTES_PER_CELL = 5 * 8


def estimate_job_memory(trials: list[Trial], y: Array) -> float:
    """Return the peak bytes of a worker that runs any one of `trials`."""
    by_size = sorted(trials, key=lambda trial: len(y[trial.train]))
    largest_by_pipeline = {id(trial.pipeline): trial for trial in by_size}
    sizes = [_estimate_trial_memory(trial, y) for trial in largest_by_pipeline.values()]
    return _WORKER_BYTES + max(sizes, default=0)


def _estimate_trial_memory(trial: Trial, y: Array) -> float:
    if not isinstance(trial.X, list):
        return float(_BYTES_PER_CELL * trial.X.size)  # For a sparse matrix, the stored cells.
    sample_bytes = sum(item[0].nbytes for item in trial.X if isinstance(item, tuple))
    # Only front ends that search hold spectra; the others process one recording at a time.
    spectra_bytes = [
        estimator.estimate_memory(select_rows(trial.X, trial.train), y[trial.train])
        for estimator in list_estimators(trial.pipeline)
        if hasattr(estimator, "estimate_memory")
    ]
    return float(sample_bytes + max(spectra_bytes, default=0))
