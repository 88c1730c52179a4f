"""Comparison of several pipelines on identical held-out folds."""

import math
import warnings
from collections.abc import Hashable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_regressor

from evofeat.algorithms.errors import InputError, check_choice
from evofeat.algorithms.parallel import get_dask_client, use_local_backend
from evofeat.data.audio import cache_recordings
from evofeat.data.sparse_frames import is_sparse_frame
from evofeat.evaluation.checkpoint import (
    FINAL_TRIAL_NAME,
    ComparisonInterrupted,
    format_trial_name,
    validate_checkpoint_directory,
)
from evofeat.evaluation.dataset import Dataset, audit_dataset
from evofeat.evaluation.extraction import decode_recordings, extract_fixed_features
from evofeat.evaluation.folds import NO_FOLDS, Protocol, describe_untested_classes, make_folds
from evofeat.evaluation.importance import MAX_IMPORTANCE_ROWS
from evofeat.evaluation.inputs import Examples, count_examples, validate_examples, validate_labels
from evofeat.evaluation.positive_class import share_positive_class
from evofeat.evaluation.results import Comparison
from evofeat.evaluation.scheduling import ProgressCallback, run_trials
from evofeat.evaluation.trials import Experiment, Trial
from evofeat.fingerprint import compute_fingerprint
from evofeat.outputs import StrPath, lock_directory
from evofeat.pipelines import accepts_audio, flatten_pipeline
from evofeat.validation import check_dataset_target, describe_numeric_classes


@cache_recordings()
def compare(
    pipelines: Mapping[str, BaseEstimator],
    X: Examples | ArrayLike,
    y: ArrayLike,
    groups: ArrayLike | Literal["none"] | None = None,
    *,
    protocol: str = "auto",
    folds: int = 5,
    test: ArrayLike | None = None,
    corpora: ArrayLike | None = None,
    repeats: int = 1,
    baseline: str | Mapping[str, str | Sequence[str]] | None = None,
    positive: Hashable = None,
    duplicates: ArrayLike | None = None,
    covariates: pd.DataFrame | None = None,
    importance: bool = True,
    refit: str | None = None,
    keep_models: bool = False,
    checkpoint: StrPath | None = None,
    progress: ProgressCallback | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Comparison:
    """Fit every pipeline on each training fold, and score it on the held-out rows.

    The leakage audit infers `groups`, `test` and `duplicates` from `X` where they are not given,
    and reports in `Comparison.warnings` what the folds cannot correct.

    Parameters
    ----------
    pipelines : mapping of str to estimator
        All classifiers or all regressors. A first step that is a fixed audio transformer or a
        `FrozenEstimator` transforms `X` once for all folds and pipelines.
    X : sequence of recordings, or table of shape (n_samples, n_features)
        A table is an array, a sparse matrix, or a pandas or polars DataFrame.
    y : array-like of shape (n_samples,)
        Classifiers reject a continuous target.
    groups : array-like of shape (n_samples,) or "none", optional
        Speakers or subjects. They define the folds and the bootstrap units, and are passed to
        every step that accepts `groups`. Groups that coincide with the classes are ignored.
        "none" disables the inference of groups.
    protocol : {"auto", "speakers", "leave-one-out", "mixed"}, default="auto"
        "auto" is "speakers" if there are groups, and otherwise "mixed".
    folds : int, default=5
        The number of folds. With 0, only `refit` is fitted and nothing is scored.
    test : boolean array-like of shape (n_samples,), optional
        The mask of a fixed test set, which replaces the folds.
    corpora : array-like of shape (n_samples,), optional
        Each example's corpus. Each corpus is one test fold.
    repeats : int, default=1
        The number of runs, each with new folds and seeds.
    baseline : str or mapping of str to str or list of str, optional
        The name of the baseline of all other pipelines, or of each one. By default, the first.
        Of a method's list of baselines, the first is the main one.
    positive : label, optional
        For a binary target, the class whose recall is the sensitivity. By default, the class
        that denotes the condition, such as "depressed" beside "healthy", or else the last in
        sorted order. Classifiers with a fixed sensitivity or specificity use the same class; one
        whose own `positive` is set supplies the default, and must agree.
    duplicates : array-like of shape (n_samples,), optional
        Examples with equal values are never on both sides of a fold.
    covariates : DataFrame, optional
        Possible confounds with one row per example, such as sex, age or site. They are not
        features: `Comparison.confounds` scores each one alone, and `Comparison.breakdown` scores
        the methods by their levels. Recordings add their duration, level and sample rate.
    importance : bool, default=True
        Measure `Comparison.importance` for each audio pipeline that is not a baseline.
    refit : str, optional
        The name of a pipeline to fit on all examples too, as `Comparison.final`.
    keep_models : bool, default=False
        Keep each fold's fitted pipeline in `Comparison.models`.
    checkpoint : path, optional
        A directory for finished folds and search journals, from which the same call resumes. It
        is locked during the call. Other data or settings raise `CheckpointError`.
    progress : callable, optional
        Called as `progress(done, total)` with the numbers of fits.
    random_state : int, default=0
        Seeds the folds, the intervals and every step whose own `random_state` is None.
    n_jobs : int, optional
        The total number of cores, by default 1. It overrides each step's `n_jobs` and does not
        affect results. With -1, only as many searches run concurrently as fit in memory.

    Returns
    -------
    Comparison
    """
    is_classification = _validate_pipelines(pipelines)
    baselines = _resolve_baselines(list(pipelines), baseline)
    check_choice("refit", refit, [*pipelines, None])
    feature_names = None
    if isinstance(X, pd.DataFrame) and is_sparse_frame(X):
        feature_names = X.columns.to_numpy(object)
    X = validate_examples(X, accepts_audio(next(iter(pipelines.values()))))
    labels = validate_labels(y, "y", count_examples(X))
    corpus_names = None if corpora is None else validate_labels(corpora, "corpora", len(labels))
    if is_classification:
        check_dataset_target(labels)
        pipelines, positive = share_positive_class(pipelines, labels, positive)
    else:
        positive = None
    with use_local_backend(n_jobs) as core_count:
        dataset = audit_dataset(
            X,
            labels,
            groups=groups,
            test=test,
            duplicates=duplicates,
            covariates=covariates,
            feature_names=feature_names,
            is_classification=is_classification,
            core_count=core_count,
        )
    plan = NO_FOLDS
    if folds or refit is None:
        is_split_requested = protocol != "auto" or corpora is not None
        plan = make_folds(
            labels,
            dataset.groups,
            protocol=protocol,
            folds=folds,
            test=None if is_split_requested and test is None else dataset.test,
            corpora=corpus_names,
            duplicates=dataset.duplicates,
            is_classification=is_classification,
            repeats=repeats,
            seed=random_state,
        )
        plan = replace(plan, notes=[*dataset.notes, *plan.notes])
    else:
        pipelines = {refit: pipelines[refit]}
    explained = set()
    if importance and isinstance(X, list):
        explained = pipelines.keys() - set(chain.from_iterable(baselines.values()))
    trials, method_names = _plan_trials(pipelines, dataset.X, plan, refit, explained)
    directory = None if checkpoint is None else Path(checkpoint)

    with ExitStack() as stack:
        # Trials on threads change the warning filters concurrently, so they are restored here.
        stack.enter_context(warnings.catch_warnings())
        if directory is not None:
            stack.enter_context(lock_directory(directory))
            splits = [(fold.train, fold.test) for fold in plan.folds]
            settings = compute_fingerprint(
                list(pipelines.items()), splits, random_state, sorted(explained)
            )
            fingerprints = {"settings": settings, "data": dataset.compute_fingerprint()}
            validate_checkpoint_directory(directory, fingerprints)
        is_remote = get_dask_client() is not None
        with use_local_backend(n_jobs) as core_count:
            trials, extraction_seconds = extract_fixed_features(trials, labels, core_count)
            trials = decode_recordings(trials, core_count) if is_remote else trials
        build_comparison = partial(
            Comparison,
            examples=dataset.build_example_table(),
            pipelines=dict(pipelines),
            extraction_seconds=dict(zip(method_names, extraction_seconds, strict=True)),
            baselines={name: names[0] for name, names in baselines.items()},
            other_baselines={name: names[1:] for name, names in baselines.items() if names[1:]},
            covariates=dataset.covariates,
            is_classification=is_classification,
            positive=positive,
            seed=random_state,
            refit=refit,
            final=None,
            warnings=_list_warnings(dataset, plan, is_classification),
        )
        experiment = Experiment(
            trials,
            labels,
            dataset.groups,
            random_state,
            keep_models,
            directory,
            feature_names=feature_names,
        )
        try:
            results = run_trials(experiment, n_jobs, progress)
        except ComparisonInterrupted as error:
            error.comparison = build_comparison(NO_FOLDS, trial_results={}, final=error.final)
            raise
    if refit is not None:
        final = results.pop(0)
        build_comparison = partial(
            build_comparison, final=final.model, selected_features=final.selected_columns
        )
    count = len(plan.folds)
    by_method = {name: results[i * count : (i + 1) * count] for i, name in enumerate(pipelines)}
    return build_comparison(plan, trial_results=by_method)


def _validate_pipelines(pipelines: Mapping[str, BaseEstimator]) -> bool:
    """Return whether `pipelines` are classifiers; raise `InputError` if they are invalid."""
    if not isinstance(pipelines, Mapping) or not pipelines:
        raise InputError("pipelines must map names to estimators, as in {'mfcc': pipeline}")
    for name, pipeline in pipelines.items():
        steps = flatten_pipeline(pipeline)
        if not steps or not hasattr(steps[-1], "predict"):
            raise InputError(f"the pipeline {name!r} must end in a classifier or a regressor")
    kinds = {is_regressor(pipeline) for pipeline in pipelines.values()}
    if len(kinds) > 1:
        raise InputError("pipelines must be all classifiers or all regressors, got both")
    return not kinds.pop()


def _resolve_baselines(
    names: list[str], baseline: str | Mapping[str, str | Sequence[str]] | None
) -> dict[str, list[str]]:
    """Return the names of each method's baselines."""
    if not isinstance(baseline, Mapping):
        shared = names[0] if baseline is None else baseline
        baseline = {name: shared for name in names if name != shared}
    baselines = {
        name: [value] if isinstance(value, str) else list(value) for name, value in baseline.items()
    }
    for name in chain(baselines, *baselines.values()):
        check_choice("baseline", name, names)
    return {name: values for name, values in baselines.items() if values}


def _plan_trials(
    pipelines: Mapping[str, BaseEstimator],
    X: Examples,
    plan: Protocol,
    refit: str | None,
    explained: set[str],
) -> tuple[list[Trial], list[str]]:
    """Return the final fit, if any, then each pipeline's folds; and each trial's method name.

    The folds of the `explained` pipelines share `MAX_IMPORTANCE_ROWS` in proportion to their size.
    """
    test_row_count = sum(len(fold.test) for fold in plan.folds)
    named = [] if refit is None else [(Trial(FINAL_TRIAL_NAME, pipelines[refit], None, X), refit)]
    for method_index, (name, pipeline) in enumerate(pipelines.items()):
        for fold_index, fold in enumerate(plan.folds):
            limit = math.ceil(MAX_IMPORTANCE_ROWS * len(fold.test) / test_row_count)
            trial = Trial(format_trial_name(method_index, fold_index), pipeline, fold, X)
            named.append((replace(trial, importance_row_count=limit * (name in explained)), name))
    return [trial for trial, _ in named], [name for _, name in named]


def _list_warnings(dataset: Dataset, plan: Protocol, is_classification: bool) -> list[str]:
    messages = list(dataset.warnings)
    if is_classification:
        messages += describe_numeric_classes(dataset.y)
        messages += describe_untested_classes(plan, dataset.y)
    # The audit itself reports the groups that a given test set shares with training.
    if not (dataset.groups is None or plan.disjoint or plan.name in ("none", "test-set")):
        messages.append(
            "Training and test share groups, so the score may be higher than on new groups."
        )
    return messages
