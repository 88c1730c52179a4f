"""One pipeline on one fold: the unit of work that is sent to a worker and checkpointed."""

import time
import warnings
from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, is_regressor
from threadpoolctl import threadpool_limits

from evofeat.evaluation.feature_groups import describe_features, group_features
from evofeat.evaluation.folds import Fold
from evofeat.evaluation.importance import FoldImportance, measure_drops, sample_rows
from evofeat.evaluation.inputs import Examples, select_rows
from evofeat.fitting import (
    clone_with_seed,
    compute_class_scores,
    fit_steps,
    fit_transformers,
    get_selected_columns,
    list_estimators,
    set_resources,
)
from evofeat.pipelines import (
    apply_transformers,
    flatten_pipeline,
    replace_first_step,
    requires_groups,
)
from evofeat.problems.numerics.array_types import Array, IndexArray
lazy from evofeat.selectors.base import NoSignalWarning


@dataclass(frozen=True)
class Trial:
    """A pipeline, its input and its fold. Without a `fold`, it is fitted on all examples.

    If `extractor` is set, it is the fitted first step of `pipeline`, and `X` is its output.
    Permutation importance is measured on at most `importance_row_count` test rows.
    """

    name: str
    pipeline: BaseEstimator
    fold: Fold | None
    X: Examples
    extractor: BaseEstimator | None = None
    importance_row_count: int = 0

    @property
    def train(self) -> IndexArray | slice:
        """The training rows."""
        return slice(None) if self.fold is None else self.fold.train


@dataclass
class TrialResult:
    """A trial's test predictions. Every field except `model` is serialisable as JSON.

    `scores` and `probabilities` have one column for each of `classes`.
    """

    predicted: Sequence[Hashable]
    feature_count: float
    classes: list[Hashable] | None = None
    scores: list[list[float]] | None = None
    probabilities: list[list[float]] | None = None
    selected_columns: list[str] | None = None
    importance: FoldImportance | None = None
    seconds: float = 0.0
    model: BaseEstimator | None = None


@dataclass(frozen=True)
class Experiment:
    """The data that all trials share, so that a task consists of a trial's index only."""

    trials: list[Trial]
    y: Array
    groups: Array | None
    seed: int
    keep_models: bool
    checkpoint_directory: Path | None
    replay_only: bool = False
    feature_names: Array | None = None  # of a sparse matrix that was a data frame


def run_trial(experiment: Experiment, index: int, core_count: int) -> TrialResult:
    """Fit a trial's pipeline on its training rows only, and predict its test rows."""
    start_time = time.perf_counter()
    trial, directory = experiment.trials[index], experiment.checkpoint_directory
    fold, groups = trial.fold, experiment.groups
    model = clone_with_seed(trial.pipeline, experiment.seed, fold.repeat if fold else 0)
    checkpoint = None if directory is None else directory / trial.name
    set_resources(model, core_count, checkpoint, replay_only=experiment.replay_only)
    if trial.extractor is not None:
        replace_first_step(model, deepcopy(trial.extractor))
    steps = flatten_pipeline(model)
    # Importance is measured at the output of the front end and of any speaker normalisation.
    split = min(1, len(steps) - 1)
    while split < len(steps) - 1 and requires_groups(steps[split]):
        split += 1
    front_steps, back_steps = steps[trial.extractor is not None : split], steps[split:]
    y, training_groups = experiment.y[trial.train], None if groups is None else groups[trial.train]
    with threadpool_limits(1, user_api="openmp"), _ignore_lack_of_signal(model):
        training = fit_transformers(
            front_steps, select_rows(trial.X, trial.train), y, training_groups
        )
        feature_count = np.shape(fit_steps(back_steps, training, y, training_groups))[1]
        masks = getattr(steps[-1], "masks_", None)  # Each member of an ensemble uses one mask.
        result = TrialResult(
            predicted=[],
            feature_count=float(feature_count if masks is None else np.sum(masks, axis=1).mean()),
            selected_columns=get_selected_columns(steps, experiment.feature_names),
            model=model if experiment.keep_models or not fold else None,
        )
        if fold:
            test_groups = None if groups is None else groups[fold.test]
            test = apply_transformers(front_steps, select_rows(trial.X, fold.test), test_groups)
            _predict_rows(result, steps[-1], apply_transformers(back_steps[:-1], test, test_groups))
        result.seconds = time.perf_counter() - start_time
        if fold and split and trial.importance_row_count:
            result.importance = _measure_importance(
                experiment, trial, steps[0], back_steps, training, test
            )
    set_resources(model)
    return result


def _ignore_lack_of_signal(model: BaseEstimator) -> AbstractContextManager[object]:
    """The report states a lack of signal once; a selector would warn of it in every fold."""
    modules = (type(estimator).__module__ for estimator in list_estimators(model))
    if any(module.startswith("evofeat.selectors") for module in modules):
        return warnings.catch_warnings(action="ignore", category=NoSignalWarning)
    return nullcontext()  # Importing the selectors would take 0.3 s.


def _predict_rows(result: TrialResult, predictor: BaseEstimator, features: Array) -> None:
    """Store the predictions of `predictor` in `result`."""
    result.predicted = np.ravel(predictor.predict(features)).tolist()
    if is_regressor(predictor):
        return
    if not hasattr(predictor, "classes_"):
        classes, codes = np.unique(result.predicted, return_inverse=True)
        result.classes, result.scores = classes.tolist(), np.eye(len(classes))[codes].tolist()
    else:
        result.classes = np.asarray(predictor.classes_).tolist()
        result.scores = compute_class_scores(predictor, features).tolist()
        if hasattr(predictor, "predict_proba"):
            result.probabilities = np.asarray(predictor.predict_proba(features)).tolist()


def _measure_importance(
    experiment: Experiment,
    trial: Trial,
    front_end: BaseEstimator,
    back_steps: list[BaseEstimator],
    training_features: Array,
    test_features: Array,
) -> FoldImportance | None:
    """Return None if the front end does not name its columns, or they form only one group."""
    assert trial.fold is not None
    predictor = back_steps[-1]
    try:
        description = describe_features(front_end)
    except AttributeError, NotImplementedError:
        return None
    feature_groups = group_features(description, getattr(front_end, "sample_rate_", None))
    if not feature_groups or not (is_regressor(predictor) or hasattr(predictor, "classes_")):
        return None
    y, groups, test = experiment.y, experiment.groups, trial.fold.test
    rng = np.random.default_rng([experiment.seed, trial.fold.repeat, test[0]])
    strata = None if is_regressor(predictor) else y[test]
    sample = sample_rows(strata, len(test), trial.importance_row_count, rng)
    donors = np.resize(rng.permutation(len(trial.fold.train)), len(sample))
    margins, drops = measure_drops(
        back_steps,
        select_rows(test_features, sample),
        np.asarray(select_rows(training_features, donors)),
        feature_groups,
        y=y[test[sample]],
        groups=None if groups is None else groups[test[sample]],
        training_y=y[trial.train],
    )
    return FoldImportance(rows=test[sample].tolist(), margins=margins, groups=drops)
