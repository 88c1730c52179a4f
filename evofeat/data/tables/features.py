"""Selection of the columns of a sheet that are features."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evofeat.data.leakage.counters import find_counters
from evofeat.data.leakage.groups import holds_group_names
from evofeat.data.leakage.predictors import find_target_copies
from evofeat.data.leakage.sparse_columns import extract_frequent_columns
from evofeat.data.leakage.splits import find_split_column
from evofeat.data.leakage.target import Target
from evofeat.data.tables import categories, columns
from evofeat.data.tables.numbers import is_date
from evofeat.data.tables.sheet import Sheet, SparseColumns


def select_dense_features(
    sheet: Sheet,
    names: Sequence[str],
    kept: Collection[str],
    target: Target | None,
    include_categorical: bool,
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the features among the columns `names`, and why each other column is not one.

    The columns in `kept` are always features.
    """
    reasons = {
        name: role
        for name in names
        if name not in kept and (role := columns.find_metadata_role(sheet, name))
    }
    candidates = [name for name in names if name not in reasons]
    X, descriptions = columns.read_numbers(sheet, candidates, kept=kept)
    categorical = {}
    for name, description in descriptions.items():
        notes: list[str] = []
        values = categories.read_categories(sheet, name, notes)
        reason = _find_text_role(sheet, values, description, target)
        if name in kept or (reason is None and include_categorical):
            categorical[name] = values
            sheet.notes += notes
        else:
            reasons[name] = reason or columns.CATEGORICAL
    detected = _find_non_features(X.to_numpy(), X.columns, target)
    reasons |= {name: reason for name, reason in detected.items() if name not in kept}
    if categorical:
        X = pd.concat([X, pd.DataFrame(categorical)], axis=1)
    features = [name for name in names if name not in reasons]
    return X if features == list(X.columns) else X[features], reasons


def select_sparse_features(
    features: SparseColumns, dropped: Collection[str], kept: Collection[str], target: Target | None
) -> tuple[SparseColumns, dict[str, str]]:
    """Return the sparse features that remain, and why each one not in `dropped` is excluded."""
    frequent = extract_frequent_columns(features.matrix, features.names, target)
    detected = _find_non_features(frequent.to_numpy(), frequent.columns, target)
    reasons = {n: reason for n, reason in detected.items() if n not in kept and n not in dropped}
    return features.select(features.names[~features.names.isin([*reasons, *dropped])]), reasons


def _find_text_role(
    sheet: Sheet, values: pd.Series, description: str, target: Target | None
) -> str | None:
    """Return why a text column is not a categorical feature, or None if it is one."""
    declared_type = sheet.declared_types.get(str(values.name))
    if description.startswith(columns.CODES) or declared_type == "text":
        return description
    if all(map(is_date, values.cat.categories)):
        return columns.TIME
    is_declared = declared_type == "nominal" and not values.is_unique
    if not is_declared and not categories.is_categorical(values):
        return description
    if find_split_column(values.to_frame()) is not None:
        return columns.SPLIT
    if target is None:
        return None
    if find_target_copies(categories.rank_by_target(values, target)[:, None], target):
        return columns.TARGET_COPY
    return columns.IDENTIFIER if holds_group_names(values, target) else None


def _find_non_features(
    values: NDArray[np.float64], names: pd.Index, target: Target | None
) -> dict[str, str]:
    """Return the columns that are empty, counters or copies of the target, each with the reason."""
    reasons = {
        index: columns.EMPTY
        for index in np.flatnonzero(np.isnan(values[0])).tolist()
        if np.isnan(values[:, index]).all()
    }
    reasons |= find_counters(values, target)
    if target is not None:
        reasons |= dict.fromkeys(find_target_copies(values, target), columns.TARGET_COPY)
    return {names[index]: reason for index, reason in reasons.items()}
