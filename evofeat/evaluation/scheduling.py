"""Parallel execution of a comparison's trials, with checkpoints and handling of Ctrl-C."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace

from sklearn.base import BaseEstimator, clone

from evofeat.algorithms.parallel import (
    get_dask_client,
    limit_blas_threads,
    run_tasks,
    run_threaded_tasks,
)
from evofeat.evaluation.checkpoint import ComparisonInterrupted, load_result, save_result
from evofeat.evaluation.memory import estimate_job_memory
from evofeat.evaluation.trials import Experiment, TrialResult, run_trial
from evofeat.fitting import find_searches
from evofeat.pipelines import flatten_pipeline

type ProgressCallback = Callable[[int, int], object]


def run_trials(
    experiment: Experiment, n_jobs: int | None, progress: ProgressCallback | None
) -> list[TrialResult]:
    """Return the result of every trial, running only those that are not checkpointed."""
    trials, directory = experiment.trials, experiment.checkpoint_directory
    # Models are not stored: a trial whose model is required is refitted from its journal.
    paths = {
        index: directory / f"{trial.name}.json"
        for index, trial in enumerate(trials)
        if directory and trial.fold and not experiment.keep_models
    }
    results = {index: load_result(path) for index, path in paths.items() if path.exists()}
    searches = [index for index, trial in enumerate(trials) if find_searches(trial.pipeline)]
    # Searches dominate the run time, so they start first and they alone count as progress.
    counted = set(searches or range(len(trials)))
    pending_searches = [index for index in searches if index not in results]
    pending_others = sorted(set(range(len(trials))) - results.keys() - set(searches))
    tasks = _run_pending(experiment, pending_searches, pending_others, n_jobs)

    def count_finished() -> int:
        return len(counted & results.keys())

    report_progress = progress or (lambda done, total: None)
    try:
        with closing(tasks):
            report_progress(count_finished(), len(counted))
            for index, result in tasks:
                results[index] = result
                if index in paths:
                    save_result(paths[index], result)
                report_progress(count_finished(), len(counted))
    except KeyboardInterrupt:
        final = None
        if trials[0].fold is None:
            final = results[0].model if 0 in results else _replay_final_trial(experiment)
        raise ComparisonInterrupted(final, count_finished(), len(counted)) from None
    return [results[index] for index in range(len(trials))]


def _run_pending(
    experiment: Experiment, searches: list[int], others: list[int], n_jobs: int | None
) -> Generator[tuple[int, TrialResult]]:
    """Run the searches that release the GIL on threads, and then the remaining trials."""
    if get_dask_client() is not None:
        remote = replace(experiment, checkpoint_directory=None)
        yield from run_tasks(run_trial, remote, searches + others, n_jobs=1, n_long=len(searches))
        return

    def estimate_memory(indices: list[int]) -> float:
        if n_jobs is None or n_jobs > 0 or not indices:
            return 0
        return estimate_job_memory([experiment.trials[index] for index in indices], experiment.y)

    threaded = [index for index in searches if _releases_gil(experiment.trials[index].pipeline)]
    yield from run_threaded_tasks(
        run_trial, experiment, threaded, n_jobs=n_jobs, bytes_per_job=estimate_memory(threaded)
    )
    searches = [index for index in searches if index not in threaded]
    yield from run_tasks(
        run_trial,
        experiment,
        searches + others,
        n_jobs=n_jobs,
        n_long=len(searches),
        bytes_per_job=estimate_memory(searches or others),
    )


def _releases_gil(pipeline: BaseEstimator) -> bool:
    """Return whether the pipeline's only search is its first step, and runs without the GIL.

    A user's operators may hold the GIL, or draw from the global random generators.
    """
    first_step = flatten_pipeline(pipeline)[0]
    is_only_search = find_searches(pipeline) == [first_step]
    return (
        is_only_search and getattr(first_step, "_releases_gil", False) and not first_step.operators
    )


def _replay_final_trial(experiment: Experiment) -> BaseEstimator | None:
    """Return the model of trial 0 as of its last journal entry, or None if it has no journal."""
    directory, trial = experiment.checkpoint_directory, experiment.trials[0]
    if directory is None or not any(directory.glob(f"{trial.name}-*")):
        return None
    pipeline = clone(trial.pipeline)
    for search in find_searches(pipeline):
        search.set_params(callbacks=None)  # They have already seen these generations.
    replay = replace(experiment, trials=[replace(trial, pipeline=pipeline)], replay_only=True)
    with limit_blas_threads():
        return run_trial(replay, 0, 1).model
