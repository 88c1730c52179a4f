"""Execution of each variant of a search, once per seed and problem."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import batched, product
from typing import Any, TypedDict, Unpack, overload

import numpy as np
import pandas as pd
from deap.base import Toolbox
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from evofeat.algorithms.errors import InputError
from evofeat.algorithms.parallel import run_tasks
from evofeat.algorithms.runtime.seeding import seed_shared_generators
from evofeat.evaluation.repetition.indicators import (
    RunResult,
    add_igd_plus,
    collect_final_fronts,
    share_reference_point,
)
from evofeat.evaluation.repetition.result_set import RepetitionSet
from evofeat.evaluation.repetition.results import Repetition
from evofeat.fitting import clone_with_seed, fit_steps, set_resources

type Variant = Callable[..., object] | BaseEstimator

# Threads share the global generators, so each process runs one search at a time. This is not the
# lock of `seeded`, which a search's own worker threads may need.
_search_lock = threading.RLock()


@dataclass(frozen=True)
class _RunInputs:
    """The (problem, variant name, variant, seed) of every run, and whether it passes `problem`."""

    runs: list[tuple[Any, str, Variant, int]]
    has_problems: bool


class _Settings(TypedDict, total=False):
    seeds: int | Iterable[int]
    metric: str | None
    maximise: bool | None
    reference: Sequence[float] | None
    front: ArrayLike | None
    n_jobs: int | None


@overload
def repeat(
    variants: Mapping[str, Variant],
    X: object = None,
    y: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    **settings: Unpack[_Settings],
) -> Repetition: ...
@overload
def repeat(
    variants: Mapping[str, Variant],
    *,
    problems: Mapping[str, object],
    **settings: Unpack[_Settings],
) -> RepetitionSet: ...
def repeat(
    variants: Mapping[str, Variant],
    X: object = None,
    y: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    *,
    problems: Mapping[str, object] | None = None,
    seeds: int | Iterable[int] = 20,
    metric: str | None = None,
    maximise: bool | None = None,
    reference: Sequence[float] | None = None,
    front: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Repetition | RepetitionSet:
    """Run each variant of a search once per seed and problem, in parallel.

    This compares searches as optimisers. For held-out performance, use `compare`.

    Parameters
    ----------
    variants : mapping of name to callable or estimator
        A callable takes the seed and returns a loop's result, a logbook or a fitted estimator;
        the global generators are seeded while it runs. An estimator is fitted with each seed as
        its `random_state`.
    X, y, groups : array-like, default=None
        The data that estimators are fitted on.
    problems : mapping of name to problem, default=None
        Replaces `X`, `y` and `groups`. A callable variant is then called as
        `variant(problem, seed)`, and may register operators on a problem that is a toolbox,
        because it gets a copy. For an estimator, a problem is `(X, y)` or `(X, y, groups)`. A
        problem's `reference`, `ideal` and `front` attributes, which the toolboxes of
        `evofeat.problems` have, define its hypervolume and IGD+.
    seeds : int or iterable of int, default=20
        An integer means `range(seeds)`.
    metric : str, default=None
        The logbook column to compare; a loop's `stats` can add one. None means "hypervolume" if
        every variant logs it, and otherwise "best".
    maximise : bool, default=None
        Whether a higher `metric` is better, which ranks depend on. It is known for "hypervolume",
        "igd_plus", and the "best" and "mean" of evofeat's loops.
    reference : sequence of float, default=None
        The reference point for the hypervolume of every run. None means the worst value, in each
        objective, of the runs' own reference points. Runs that were given different reference and
        ideal points have objectives on different scales, and stay normalised by those points.
    front : array-like of shape (n_points, n_objectives), default=None
        The Pareto front for the `igd_plus` column, which is in the objectives' units. None means
        the non-dominated points of all runs' final fronts together.
    n_jobs : int, default=None
        The number of cores, as in joblib. It does not affect the result. A Dask cluster that
        `joblib.parallel_config` selects is used.

    Returns
    -------
    Repetition, or RepetitionSet if `problems` is given
    """
    seeds = list(range(seeds) if isinstance(seeds, int | np.integer) else seeds)
    if not variants:
        raise InputError("variants must contain at least one search")
    if not seeds or len(set(seeds)) < len(seeds):
        raise InputError(f"seeds must be one or more distinct integers, got {seeds}")
    if problems is not None and (not problems or X is not None or front is not None):
        raise InputError("problems must contain at least one problem, and replaces X, y and front")
    inputs_by_problem = {"": (X, y, groups)} if problems is None else problems
    if any(hasattr(variant, "fit") for variant in variants.values()):
        for problem in inputs_by_problem.values():
            if not isinstance(problem, tuple) or len(problem) not in (2, 3) or problem[0] is None:
                raise InputError("a variant is an estimator, so repeat needs X and y to fit it on")
    runs = [
        (problem, name, variants[name], int(seed))
        for problem, name, seed in product(inputs_by_problem.values(), variants, seeds)
    ]
    tasks, inputs = range(len(runs)), _RunInputs(runs, problems is not None)
    results = dict(run_tasks(_run_search, inputs, tasks, n_jobs=n_jobs, n_long=len(runs)))
    task_groups = batched(tasks, len(variants) * len(seeds), strict=True)
    repetitions = {
        name: _build_repetition(
            [results[task] for task in group], problem, metric, maximise, reference, front
        )
        for (name, problem), group in zip(inputs_by_problem.items(), task_groups, strict=True)
    }
    return repetitions[""] if problems is None else RepetitionSet(repetitions)


def _run_search(inputs: _RunInputs, task: int, core_count: int) -> RunResult:
    problem, name, variant, seed = inputs.runs[task]
    with _search_lock, seed_shared_generators(seed):
        if hasattr(variant, "fit"):
            result = clone_with_seed(clone(variant).set_params(random_state=seed), seed, 0)
            set_resources(result, core_count)
            groups = problem[2] if len(problem) == 3 else None
            fit_steps([result], problem[0], problem[1], groups)
        elif inputs.has_problems:
            result = variant(copy(problem) if isinstance(problem, Toolbox) else problem, seed)
        else:
            result = variant(seed)
    logbook = result[1] if isinstance(result, tuple) else getattr(result, "history_", result)
    if not isinstance(logbook, list) or not logbook or "nevals" not in logbook[0]:
        raise InputError(f"the variant {name!r} returned no logbook with an nevals column")
    history = pd.DataFrame(logbook)
    for chapter, rows in getattr(logbook, "chapters", {}).items():
        chapter_table = pd.DataFrame(rows).drop(columns=["gen", "nevals"], errors="ignore")
        history = history.join(chapter_table.add_prefix(f"{chapter}_"))
    keys = {"variant": name, "seed": seed, "evaluations": history["nevals"].cumsum()}
    fronts, weights = getattr(logbook, "fronts", None), getattr(logbook, "weights", None)
    return RunResult(name, seed, pd.DataFrame(keys).join(history), fronts, weights)


def _build_repetition(
    results: Sequence[RunResult],
    problem: object,
    metric: str | None,
    maximise: bool | None,
    reference: Sequence[float] | None,
    front: ArrayLike | None,
) -> Repetition:
    histories = [result.history for result in results]
    signs = {tuple(np.sign(result.weights or ()).tolist()) for result in results}
    weights = (signs.pop() or None) if len(signs) == 1 else None
    front = getattr(problem, "front", front)
    true_front = None if front is None else np.asarray(front, float)
    shared_reference = None
    if all("hypervolume" in history for history in histories):
        if reference is None and all(result.fronts for result in results):
            reference = getattr(problem, "reference", None)
        shared_reference = share_reference_point(
            results, reference, getattr(problem, "ideal", None)
        )
    if shared_reference and weights:  # Otherwise the runs' objectives have no common scale.
        add_igd_plus(results, weights, true_front)

    columns = [name for name in histories[0] if all(name in history for history in histories)]
    metric = metric or ("hypervolume" if "hypervolume" in columns else "best")
    if metric not in columns:
        raise InputError(f"not every variant logs {metric!r}; all log {', '.join(columns[2:])}")
    table, fronts = pd.concat(histories, ignore_index=True), collect_final_fronts(results)
    return Repetition(table, metric, shared_reference, maximise, weights, fronts, true_front)
