"""Prediction of the target from each covariate alone, on the folds of a comparison."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
lazy from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from evofeat.algorithms.errors import InputError
from evofeat.data.partitions import is_same_partition
from evofeat.evaluation.folds import Fold
from evofeat.evaluation.inputs import convert_frame
from evofeat.evaluation.trials import TrialResult
from evofeat.problems.numerics.array_types import Array, FloatArray

MISSING_LEVEL = "(missing)"
_MAX_LEVELS = 12  # Numbers with more distinct values are continuous.
_MIN_ROWS_PER_LEVEL = 2  # on average; text with fewer is an identifier
_MIN_LEAF_FRACTION = 0.05
_REGRESSION_LEAF_COUNT = 6


def prepare_covariates(covariates: object, row_count: int, groups: Array | None) -> pd.DataFrame:
    """Return continuous covariates as floats and the others as text.

    Columns that cannot predict for a new group are omitted: constants, identifiers and the groups.
    """
    table = pd.DataFrame(convert_frame(covariates)).reset_index(drop=True)
    if covariates is not None and len(table) != row_count:
        raise InputError(f"covariates has {len(table)} rows, but X has {row_count} examples")
    prepared = {}
    for name, column in table.items():
        text = column.astype(object).fillna(MISSING_LEVEL).astype(str)
        if groups is not None and np.array_equal(text, groups.astype(str)):
            continue
        numbers = pd.to_numeric(column.astype(object), errors="coerce").astype(float)
        if column.nunique() > _MAX_LEVELS and numbers.count() == column.count():
            prepared[str(name)] = numbers.where(np.isfinite(numbers))
        elif 1 < text.nunique() <= row_count / _MIN_ROWS_PER_LEVEL and (
            groups is None or not is_same_partition(text.to_numpy(), groups)
        ):
            prepared[str(name)] = text
    return pd.DataFrame(prepared, pd.RangeIndex(row_count))


def predict_from_covariate(
    values: pd.Series, y: Array, folds: Sequence[Fold], is_classification: bool
) -> list[TrialResult]:
    """Return each fold's predictions from the covariate `values` alone.

    A continuous covariate is divided into ranges by a small tree. A level or range then predicts
    its class-balanced majority, or its mean, in the training rows.
    """
    results = []
    for fold in folds:
        classes, codes = np.unique(y[fold.train], return_inverse=True)
        if is_classification:
            targets = np.eye(len(classes))[codes] / np.bincount(codes)
        else:
            targets = y[fold.train, None].astype(float)
        levels = values.to_numpy()
        if values.dtype == float:
            levels = _find_ranges(levels, fold, y, len(classes) if is_classification else None)
        means = pd.DataFrame(targets).groupby(levels[fold.train]).mean().reindex(levels[fold.test])
        outputs = means.fillna(pd.Series(targets.mean(axis=0))).to_numpy()
        result = TrialResult(outputs[:, 0].tolist(), feature_count=1)
        if is_classification:
            scores = outputs / outputs.sum(axis=1, keepdims=True)
            result.predicted = classes[scores.argmax(axis=1)].tolist()
            result.classes, result.scores = classes.tolist(), scores.tolist()
        results.append(result)
    return results


def _find_ranges(values: FloatArray, fold: Fold, y: Array, class_count: int | None) -> Array:
    """Return every example's leaf in a tree that is fitted on the training rows."""
    options = {"min_weight_fraction_leaf": _MIN_LEAF_FRACTION, "random_state": 0}
    if class_count is None:
        tree = DecisionTreeRegressor(max_leaf_nodes=_REGRESSION_LEAF_COUNT, **options)
    else:
        options["min_weight_fraction_leaf"] = min(_MIN_LEAF_FRACTION, 0.5 / class_count)
        tree = DecisionTreeClassifier(
            max_leaf_nodes=class_count + 1, class_weight="balanced", **options
        )
    return np.asarray(tree.fit(values[fold.train, None], y[fold.train]).apply(values[:, None]))


def split_levels(values: pd.Series) -> pd.Series | None:
    """Return each example's level, or tertile range, or None if there are too many levels."""
    if values.dtype != float:
        return values.astype("category") if values.nunique() <= _MAX_LEVELS else None
    edges = np.unique(values.quantile([0, 1 / 3, 2 / 3, 1]))
    if len(edges) < 3:
        return None
    for digit_count in range(3, 18):
        texts = [
            np.format_float_positional(e, digit_count, fractional=False, trim="-") for e in edges
        ]
        if len(set(texts)) == len(edges):
            break
    names = [f"{low} to {high}" for low, high in pairwise(texts)]
    levels = pd.cut(values, edges, labels=names, include_lowest=True)
    return levels.cat.add_categories(MISSING_LEVEL).fillna(MISSING_LEVEL)
