"""Deserialisation of a model file's JSON and arrays. Only registered classes are instantiated."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.pipeline import FeatureUnion, Pipeline

from evofeat.algorithms.errors import InputError
from evofeat.models.container import Arrays
from evofeat.models.registry import CUSTOM_BLOCK_PREFIX, find_class, get_state_names
from evofeat.models.transformers import FrozenStep

_MAX_FEATURES = 10_000_000


class UnknownClassError(InputError):
    """A model file names a class that is not in the registry."""


def decode_value(node: object, arrays: Arrays) -> Any:
    """Return the value that `Encoder` wrote as `node`. Invalid input raises a built-in error."""
    match node:
        case None | bool() | int() | float() | str():
            return node
        case list():
            return [decode_value(item, arrays) for item in node]
        case {"float": str(text)}:
            return float(text)
        case {"array": str(name)}:
            return arrays[name]
        case {"csr": list(parts), "shape": list(shape)}:
            matrix = csr_array(tuple(decode_value(parts, arrays)), shape=tuple(shape))
            matrix.check_format(full_check=True)  # SciPy's products do not check the indices.
            return matrix
        case {"objects": list(items)}:
            return np.fromiter(decode_value(items, arrays), dtype=object)
        case {"tuple": list(items)}:
            return tuple(decode_value(items, arrays))
        case {"dict": list(pairs)}:
            return dict(decode_value(pairs, arrays))
        case {"pipeline": list(steps)}:
            return _build_pipeline(_decode_steps(steps, arrays))
        case {"union": list(parts), "settings": dict(settings)}:
            return FeatureUnion(_decode_steps(parts, arrays), **_decode_fields(settings, arrays))
        case {"class": str(name), "settings": dict(settings), **rest}:
            state = _decode_fields(rest["state"], arrays) if "state" in rest else None
            return _build_object(name, _decode_fields(settings, arrays), state)
    raise ValueError("model.json has an object of an unknown type")


def _decode_fields(nodes: Any, arrays: Arrays) -> dict[str, Any]:
    return {name: decode_value(node, arrays) for name, node in nodes.items()}


def _decode_steps(nodes: list[object], arrays: Arrays) -> list[tuple[str, BaseEstimator]]:
    steps = [(str(name), step) for name, step in decode_value(nodes, arrays)]
    if not steps or not all(
        hasattr(step, "fit") or step in (None, "passthrough", "drop") for _, step in steps
    ):
        raise ValueError("a pipeline is empty or has a step that is not an estimator")
    return steps


def _build_pipeline(steps: list[tuple[str, BaseEstimator]]) -> Pipeline:
    for producer, consumer in pairwise(step for _, step in steps if hasattr(step, "fit")):
        # A later step has `feature_names_in_` only if it was fitted on a data frame.
        if hasattr(consumer, "feature_names_in_"):
            producer.set_output(transform="pandas")
    return Pipeline(steps)


def _build_object(name: str, settings: dict[str, Any], state: dict[str, Any] | None) -> object:
    """Instantiate a registered class. `state` is None for an unfitted estimator parameter."""
    cls = find_class(name)
    if cls is None:
        raise UnknownClassError(_describe_unknown_class(name))
    instance = cls(**settings)
    if state is None:
        return instance
    if not set(getattr(cls, "_saved", ())) <= set(state) <= set(get_state_names(cls)):
        raise ValueError(f"{name} has missing or unexpected attributes")
    feature_names = state.pop("feature_names_in_", None)
    for attribute, value in state.items():
        setattr(instance, attribute, value)
    if isinstance(instance, FrozenStep) or "calibration_" in state:
        _check_array_shapes(instance)
    if feature_names is not None:  # Set last, because the check passes an array without names.
        instance.feature_names_in_ = feature_names
    return instance


def _describe_unknown_class(name: str) -> str:
    if name.startswith(CUSTOM_BLOCK_PREFIX):
        return (
            f"it uses the custom block type {name.removeprefix(CUSTOM_BLOCK_PREFIX)!r}; import the "
            "module that registers that block type, then call evofeat.load"
        )
    return f"it names an unknown step, {name!r}, which may require a newer evofeat"


def _check_array_shapes(step: BaseEstimator) -> None:
    """Apply `step` to one row, so that inconsistent arrays fail while the file is loaded."""
    if not 0 < step.n_features_in_ <= _MAX_FEATURES:
        raise ValueError(f"a step has n_features_in_={step.n_features_in_}")
    with np.errstate(all="ignore"):
        for method in ("transform", "predict", "predict_proba"):
            if hasattr(step, method):
                getattr(step, method)(np.zeros((1, step.n_features_in_)))
