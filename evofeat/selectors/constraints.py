"""Validation of `WrapperSelector`'s size, column and cost parameters."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import TypeIs

import numpy as np
from sklearn.base import BaseEstimator

from evofeat.algorithms.errors import InputError, check_integer
from evofeat.formatting import format_items
from evofeat.problems.numerics.array_types import BoolArray, FloatArray
from evofeat.problems.selection.wrapper.constraints import Constraints

_DEFAULT_MAX_FEATURES_RANGE = (32, 256)


def make_constraints(selector: BaseEstimator, varying: BoolArray) -> Constraints:
    """Return the constraints that `selector` sets. `varying` marks the non-constant columns."""
    n_features = len(varying)
    if not varying.any():
        raise InputError("every column of X is constant, so there is nothing to select")
    keep = resolve_kept_columns(selector)
    groups = _resolve_groups(selector)

    check_integer("min_features", selector.min_features, 1)
    min_size, rule = selector.min_features, selector.choose
    is_exact_size = isinstance(rule, Integral)
    if not is_exact_size and rule not in ("best", "one-se"):
        raise InputError(f"choose must be 'best', 'one-se' or an integer, got {rule!r}")
    requested_size = max(min_size, rule) if is_exact_size else min_size
    if requested_size > n_features:
        raise InputError(
            f"{requested_size} columns were requested, but X has {n_features} feature(s)"
        )
    if selector.max_features is not None:
        check_integer("max_features", selector.max_features, min_size)
        max_size = selector.max_features
    elif is_exact_size:
        max_size = requested_size
    else:
        max_size = max(min_size, _compute_default_max_size(n_features, keep, groups))
    constraints = Constraints(n_features, min_size, min(max_size, n_features), keep, groups)
    if is_exact_size and constraints.find_feasible_size(rule) != rule:
        raise InputError(
            f"no subset of exactly {rule} columns satisfies min_features, max_features, keep and "
            "feature_groups"
        )
    return constraints


def resolve_kept_columns(selector: BaseEstimator) -> list[int]:
    """Return the indices of the columns in `selector.keep`."""
    return _resolve_columns(selector, selector.keep, "keep")


def resolve_costs(selector: BaseEstimator) -> FloatArray | None:
    """Return `selector.feature_costs` as one cost per column, or None."""
    costs, n_features = selector.feature_costs, selector.n_features_in_
    if costs is None:
        return None
    names = getattr(selector, "feature_names_in_", None)
    # A pandas Series is a mapping too, unless there are no names to match its index with.
    if isinstance(costs, Mapping) or (hasattr(costs, "items") and names is not None):
        columns = _resolve_columns(selector, list(costs.keys()), "feature_costs")
        if len(missing := np.setdiff1d(np.arange(n_features), columns)):
            labels = (missing if names is None else names[missing]).tolist()
            raise InputError(f"feature_costs has no cost for the column(s) {format_items(labels)}")
        values = [cost for _, cost in costs.items()]
        costs = [values[index] for index in np.argsort(columns)]
    try:
        array = np.asarray(costs, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"feature_costs must be numbers: {error}") from error
    if array.shape != (n_features,):
        raise InputError(
            f"feature_costs must have one cost for each of the {n_features} columns of X, got "
            f"shape {array.shape}"
        )
    if (is_invalid := ~np.isfinite(array) | (array < 0)).any():
        raise InputError(f"feature_costs must be finite and >= 0, got {array[is_invalid][0]}")
    return array


def _compute_default_max_size(n_features: int, keep: list[int], groups: list[list[int]]) -> int:
    """Return a size that fits the required columns, and the largest group in addition."""
    n_optional = int(np.clip(n_features // 4, *_DEFAULT_MAX_FEATURES_RANGE))
    n_required = len(keep) + sum(len(group) for group in groups if {*group} & {*keep})
    return n_required + max([n_optional, *map(len, groups)])


def _resolve_groups(selector: BaseEstimator) -> list[list[int]]:
    groups = [] if selector.feature_groups is None else selector.feature_groups
    groups = groups.values() if isinstance(groups, Mapping) else groups
    if not _is_collection(groups) or not all(map(_is_collection, groups)):
        raise InputError("feature_groups must be a list of lists of column names or indices")
    return [_resolve_columns(selector, group, "feature_groups") for group in groups]


def _is_collection(value: object) -> TypeIs[Iterable[object]]:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _resolve_columns(selector: BaseEstimator, columns: object, parameter: str) -> list[int]:
    """Convert a column name or index, or several, to non-negative indices."""
    if columns is None:
        return []
    index_by_name = {name: i for i, name in enumerate(getattr(selector, "feature_names_in_", ()))}
    n_features = selector.n_features_in_
    indices = []
    for column in columns if _is_collection(columns) else [columns]:
        if isinstance(column, str) and column in index_by_name:
            indices.append(index_by_name[column])
        elif isinstance(column, int | np.integer) and not isinstance(column, bool):
            if not -n_features <= column < n_features:
                raise InputError(f"{parameter} has index {column}, but X has {n_features} columns")
            indices.append(int(column) % n_features)
        else:
            hint = "" if index_by_name else "; X has no column names, so pass indices"
            raise InputError(f"{parameter} has {column!r}, which is not a column of X{hint}")
    return indices
