"""Serialisation of a fitted model to JSON and arrays."""

import math
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass

import numpy as np
from scipy.sparse import csr_array, csr_matrix
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from evofeat.algorithms.errors import InputError
from evofeat.models.container import ARRAY_KINDS, Arrays
from evofeat.models.converters import Unsupported, freeze
from evofeat.models.registry import get_state_names, get_stored_name
from evofeat.models.transformers import OmittedEstimator
from evofeat.problems.numerics.array_types import Array

type Json = bool | int | float | str | list[Json] | dict[str, Json] | None

# These parameters affect only `fit`, so they are omitted if they cannot be encoded.
_FIT_PARAMETERS = frozenset({
    "block_types", "callbacks", "cv", "estimator", "feature_costs", "feature_groups", "keep",
    "operators", "random_state", "scoring", "selector", "sizes",
})  # fmt: skip
# These parameters are specific to the machine that fitted the model, and are never stored.
_LOCAL_PARAMETERS = frozenset({"checkpoint", "device", "n_jobs", "verbose"})
_UNION_PARAMETERS = ("transformer_weights", "verbose_feature_names_out")


class Encoder:
    """Converts values to JSON, and collects their arrays in `arrays`."""

    def __init__(self) -> None:
        self.arrays: Arrays = {}

    def encode_step(self, step: BaseEstimator | str | None, as_transformer: bool = False) -> Json:
        """Encode a fitted estimator. `as_transformer` is true if other steps follow it."""
        if step is None or (isinstance(step, str) and step in ("passthrough", "drop")):
            return step
        try:
            if not isinstance(step, BaseEstimator):
                raise Unsupported("it is not a scikit-learn estimator")
            return self._encode_estimator(step, as_transformer)
        except NotFittedError:
            raise InputError(
                f"{type(step).__name__} is not fitted; fit it before saving."
            ) from None
        except Unsupported as cause:
            raise InputError(
                f"A model file cannot store {type(step).__name__}: {cause}. It stores evofeat's "
                "estimators, and scikit-learn's scalers, SimpleImputer, PCA, LDA, feature "
                "selectors, linear models, SVMs, MLPs, nearest neighbours, trees and forests."
            ) from None

    def encode_value(self, value: object) -> Json:
        """Encode plain data, an array, a fitted estimator or a registered dataclass."""
        match value.item() if isinstance(value, np.generic) else value:
            case float(number) if not math.isfinite(number):
                return {"float": str(number)}
            case None | bool() | int() | float() | str() as scalar:
                return scalar
            case os.PathLike() as path:
                return os.fsdecode(path)
            case np.ndarray() as array:
                return self._encode_array(array)
            case csr_array() | csr_matrix() as matrix:
                parts = self.encode_value([matrix.data, matrix.indices, matrix.indptr])
                return {"csr": parts, "shape": self.encode_value(list(matrix.shape))}
            case list() | range() as items:
                return [self.encode_value(item) for item in items]
            case tuple(items):
                return {"tuple": self.encode_value(list(items))}
            case Mapping() as mapping:
                return {"dict": [self.encode_value(list(pair)) for pair in mapping.items()]}
            case BaseEstimator():
                return self.encode_step(value)
        if _is_registered(value):
            return self._encode_object(value)
        raise Unsupported(f"it contains a {type(value).__name__}")

    def _encode_estimator(self, step: BaseEstimator, as_transformer: bool) -> Json:
        if type(step) is Pipeline:
            last_index = len(step.steps) - 1
            return {
                "pipeline": [
                    [name, self.encode_step(child, as_transformer or index < last_index)]
                    for index, (name, child) in enumerate(step.steps)
                ]
            }
        if type(step) is FeatureUnion:
            return {
                "union": [
                    [name, self.encode_step(child, True)] for name, child in step.transformer_list
                ],
                "settings": self._encode_fields({n: getattr(step, n) for n in _UNION_PARAMETERS}),
            }
        check_is_fitted(step)
        if type(step) is FrozenEstimator:
            return self.encode_step(step.estimator, as_transformer)
        if type(step) in (GridSearchCV, RandomizedSearchCV) and step.refit:
            return self.encode_step(step.best_estimator_, as_transformer)
        if not _is_registered(step):
            step = freeze(step, as_transformer=as_transformer)
        return self._encode_object(step)

    def _encode_array(self, array: Array) -> Json:
        if array.dtype.kind in ARRAY_KINDS:
            name = f"arrays/{len(self.arrays)}.npy"
            self.arrays[name] = array
            return {"array": name}
        if array.dtype.kind in "OT" and array.ndim == 1:
            return {"objects": self.encode_value(array.tolist())}
        raise Unsupported(f"it contains an array of type {array.dtype}")

    def _encode_object(self, instance: object) -> Json:
        names = [name for name in get_state_names(type(instance)) if hasattr(instance, name)]
        state = {name: getattr(instance, name) for name in names}
        return self._encode_constructor(instance) | {"state": self._encode_fields(state)}

    def _encode_constructor(self, instance: object) -> dict[str, Json]:
        """Encode the class of `instance` and its constructor arguments."""
        if is_dataclass(instance):
            names = [field.name for field in fields(instance) if field.init]
            settings = self._encode_fields({name: getattr(instance, name) for name in names})
        else:
            settings = self._encode_parameters(instance)
        return {"class": get_stored_name(type(instance)), "settings": settings}

    def _encode_parameters(self, estimator: BaseEstimator) -> dict[str, Json]:
        encoded: dict[str, Json] = {}
        for name, value in estimator.get_params(deep=False).items():
            if name in _LOCAL_PARAMETERS:
                continue
            if name not in _FIT_PARAMETERS:
                encoded[name] = self.encode_value(value)
            elif _is_registered(value):
                encoded[name] = self._encode_constructor(value)
            elif isinstance(value, BaseEstimator):
                omitted = OmittedEstimator(
                    type(value).__name__, get_tags(value).input_tags.allow_nan
                )
                encoded[name] = self._encode_constructor(omitted)
            else:
                with suppress(InputError, Unsupported):
                    encoded[name] = self.encode_value(value)
        return encoded

    def _encode_fields(self, values: Mapping[str, object]) -> dict[str, Json]:
        return {name: self.encode_value(value) for name, value in values.items()}


def _is_registered(instance: object) -> bool:
    return get_stored_name(type(instance)) is not None
