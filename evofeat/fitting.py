"""Fitting of a pipeline inside one fold: groups, seeds, core counts and checkpoint paths."""

from collections.abc import Sequence
from itertools import compress
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from evofeat.algorithms import Checkpoint
from evofeat.pipelines import (
    accepts_audio,
    apply_transformers,
    flatten_pipeline,
    get_feature_names,
    requires_groups,
)
from evofeat.problems.numerics.array_types import Array, FloatArray


def fit_steps(
    steps: Sequence[BaseEstimator], X: Any, y: ArrayLike | None, groups: ArrayLike | None = None
) -> Any:
    """Fit `steps` in place, with `groups` where accepted, and return the last step's input."""
    X = fit_transformers(steps[:-1], X, y, groups)
    _call_with_groups(steps[-1], "fit", X, y, groups)
    return X


def fit_transformers(
    steps: Sequence[BaseEstimator], X: Any, y: ArrayLike | None, groups: ArrayLike | None = None
) -> Any:
    """Fit `steps` in place, with `groups` where accepted, and return the last step's output."""
    for step in steps:
        if hasattr(step, "fit_transform") and not requires_groups(step):
            X = _call_with_groups(step, "fit_transform", X, y, groups)
        else:
            X = apply_transformers([_call_with_groups(step, "fit", X, y, groups)], X, groups)
    return X


def _call_with_groups(
    step: BaseEstimator, method_name: str, X: object, y: ArrayLike | None, groups: ArrayLike | None
) -> Any:
    method = getattr(step, method_name)
    if groups is None:
        return method(X, y)
    if has_fit_parameter(step, "groups"):
        return method(X, y, groups=groups)
    # `GridSearchCV` and `FeatureUnion` forward `groups` only under metadata routing.
    with config_context(enable_metadata_routing=True):
        if get_routing_for_object(step).consumes("fit", ["groups"]):
            return method(X, y, groups=groups)
    return method(X, y)


def is_fixed_transformer(step: BaseEstimator) -> bool:
    """Return whether each output row of `step` depends only on the same input row.

    `requires_fit=False` is insufficient for tables: a `FunctionTransformer` may use column means.
    """
    if not hasattr(step, "transform") or requires_groups(step):
        return False
    if isinstance(step, FrozenEstimator):
        return True
    return accepts_audio(step) and not get_tags(step).requires_fit


def list_estimators(value: object) -> list[BaseEstimator]:
    """Return the estimators in `value`, recursively, except frozen ones."""
    if isinstance(value, list | tuple):
        return [estimator for item in value for estimator in list_estimators(item)]
    if isinstance(value, type | FrozenEstimator) or not hasattr(value, "get_params"):
        return []
    return [value, *list_estimators(list(value.get_params(deep=False).values()))]


def find_searches(value: object) -> list[BaseEstimator]:
    """Return the estimators in `value` that run an evolutionary search."""
    return [
        estimator
        for estimator in list_estimators(value)
        if "checkpoint" in estimator.get_params(deep=False)
    ]


def clone_with_seed(pipeline: BaseEstimator, seed: int, repeat: int) -> BaseEstimator:
    """Return a clone in which every `random_state` is an integer that depends on `repeat`.

    An estimator's own `random_state` takes precedence over `seed`.
    """
    model = clone(pipeline)
    for estimator in list_estimators(model):
        if "random_state" in (parameters := estimator.get_params(deep=False)):
            base_seed = _resolve_seed(parameters["random_state"], seed)
            estimator.set_params(random_state=derive_repeat_seed(base_seed, repeat))
    return model


def _resolve_seed(random_state: object, default: int) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    return int(random_state) if isinstance(random_state, Integral) else default


def derive_repeat_seed(seed: int, repeat: int) -> int:
    """Return `seed` for repeat 0, and an independent seed for each later repeat."""
    return int(np.random.SeedSequence([seed, repeat]).generate_state(1)[0]) if repeat else seed


def set_resources(
    model: BaseEstimator, cores: int = 1, checkpoint: Path | None = None, replay_only: bool = False
) -> None:
    """Limit `model` to `cores` in total, and set `checkpoint` as the prefix of its journals."""
    for estimator in list_estimators(model):
        names = estimator.get_params(deep=False).keys() & {"n_jobs", "checkpoint"}
        estimator.set_params(**dict.fromkeys(names))
    # Top-level steps only: a search inside `GridSearchCV` is fitted repeatedly, in parallel.
    for index, step in enumerate(flatten_pipeline(model)):
        if not type(step).__module__.startswith("evofeat."):
            continue
        if cores > 1 and hasattr(step, "n_jobs"):
            step.set_params(n_jobs=cores)
        if checkpoint is not None:
            for search in find_searches(step)[:1]:
                path = f"{checkpoint}-step{index}.checkpoint"
                search.set_params(checkpoint=Checkpoint(path, replay_only=replay_only))


def get_selected_columns(
    steps: Sequence[BaseEstimator], input_names: Array | None = None
) -> list[str] | None:
    """Return the names of the columns that the last selector keeps, or None if unavailable.

    An ensemble keeps the columns that any of its members uses. `input_names` name the columns of
    an input that has no names of its own.
    """
    indices = [index for index, step in enumerate(steps) if hasattr(step, "get_support")]
    masks = getattr(steps[-1], "masks_", None) if len(steps) > 1 else None
    if not indices and masks is None:
        return None
    prefix = steps[: indices[-1] + 1] if masks is None else steps[:-1]
    if not all(hasattr(step, "get_feature_names_out") for step in prefix):
        return None
    names = get_feature_names(prefix, input_names)
    return names if masks is None else list(compress(names, np.any(masks, axis=0)))


def compute_class_scores(classifier: BaseEstimator, features: ArrayLike) -> FloatArray:
    """Return (n_samples, n_classes) margins, or else probabilities, or else one-hot votes.

    With two classes, a score is positive for the class that it favours.
    """
    class_count = len(classifier.classes_)
    if hasattr(classifier, "decision_function"):
        margins = np.asarray(classifier.decision_function(features), dtype=float)
        if margins.ndim == 1:
            return np.column_stack([-margins, margins])
        if margins.shape[1] == class_count:  # One-versus-one margins have a column per pair.
            return margins
    if hasattr(classifier, "predict_proba"):
        scores = classifier.predict_proba(features)
    else:
        scores = np.asarray(classifier.predict(features))[:, None] == classifier.classes_
    return np.asarray(scores, dtype=float) - 1 / class_count
