"""Step-by-step execution of a pipeline, which forwards `groups` without metadata routing."""

from collections.abc import Iterable
from inspect import signature
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.pipeline import FeatureUnion, Pipeline


def flatten_pipeline(model: BaseEstimator | str | None) -> list[BaseEstimator]:
    """Return the steps of a pipeline in order, including those of nested pipelines."""
    if model is None or isinstance(model, str):  # "passthrough" or "drop"
        return []
    if isinstance(model, Pipeline):
        return [step for _, child in model.steps for step in flatten_pipeline(child)]
    return [model]


def replace_first_step(pipeline: Pipeline, step: BaseEstimator) -> None:
    """Replace the first step of `flatten_pipeline(pipeline)` with `step`, in place."""
    index = next(i for i, (_, child) in enumerate(pipeline.steps) if flatten_pipeline(child))
    name, child = pipeline.steps[index]
    if isinstance(child, Pipeline):
        replace_first_step(child, step)
    else:
        pipeline.steps[index] = name, step


def apply_transformers(
    steps: Iterable[BaseEstimator], X: Any, groups: ArrayLike | None = None
) -> Any:
    """Transform `X` with fitted `steps`, passing `groups` to those that require them."""
    for step in steps:
        X = step.transform(X, groups=groups) if requires_groups(step) else step.transform(X)
    return X


def requires_groups(step: BaseEstimator) -> bool:
    """Return whether `step.transform` has a `groups` parameter."""
    return hasattr(step, "transform") and "groups" in signature(step.transform).parameters


def accepts_audio(model: BaseEstimator) -> bool:
    """Return whether the input of `model` is a sequence of recordings rather than a table."""
    first_step = flatten_pipeline(model)[0]
    if isinstance(first_step, FeatureUnion):
        branches = [branch for _, branch in first_step.transformer_list]
        return any(accepts_audio(branch) for branch in branches if flatten_pipeline(branch))
    return not first_step.__sklearn_tags__().input_tags.two_d_array


def get_feature_names(steps: Iterable[BaseEstimator], input_names: Any = None) -> list[str]:
    """Return the names of the output columns of fitted `steps`."""
    names = input_names
    for step in steps:
        names = step.get_feature_names_out(names)
    return [] if names is None else [str(name) for name in names]
