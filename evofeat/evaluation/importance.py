"""Held-out permutation importance of a front end's feature groups."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TypedDict

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_regressor

from evofeat.evaluation.feature_groups import DIMENSIONS, FeatureGroup
from evofeat.fitting import compute_class_scores
from evofeat.pipelines import apply_transformers
from evofeat.problems.numerics.array_types import Array, FloatArray, IndexArray
from evofeat.problems.numerics.sampling import sample_balanced_rows
lazy from evofeat.models.converters import Unsupported, freeze

MAX_IMPORTANCE_ROWS = 600  # over all folds and repeats


class GroupDrops(TypedDict):
    """What each sampled test row loses when one feature group is replaced."""

    dimension: str
    name: str
    low: float | None
    high: float | None
    features: int
    score_drops: list[float]
    margin_drops: list[float]


class FoldImportance(TypedDict):
    """One fold's measurements, as JSON values. `rows` index all examples."""

    rows: list[int]
    margins: list[float]
    groups: list[GroupDrops]


def sample_rows(
    strata: Array | None, row_count: int, limit: int, rng: np.random.Generator
) -> IndexArray:
    """Return at most `limit` of `row_count` indices, as evenly as possible from the `strata`."""
    order = rng.permutation(row_count)  # A limit below the class count then favours no class.
    if strata is not None:
        order = order[sample_balanced_rows(strata[order], limit, rng)]
    return np.sort(order[:limit])


def measure_drops(
    steps: Sequence[BaseEstimator],
    features: Array | pd.DataFrame,
    donors: Array,
    feature_groups: Sequence[FeatureGroup],
    *,
    y: Array,
    groups: Array | None,
    training_y: Array,
) -> tuple[list[float], list[GroupDrops]]:
    """Return each test row's margin, and its drops when a group's values come from `donors`.

    `steps` are the fitted steps after the front end. The donors are training rows, because a
    permutation within a fold changes nothing where the fold has one class.
    """
    *transformers, predictor = steps
    with suppress(Unsupported):
        predictor = freeze(predictor)  # Its matrix products are many times faster than libsvm.
    values = np.asarray(features)

    def score_rows(matrix: Array) -> tuple[FloatArray, FloatArray]:
        is_frame = isinstance(features, pd.DataFrame)
        table = pd.DataFrame(matrix, columns=getattr(features, "columns", None), copy=False)
        inputs = apply_transformers(transformers, table if is_frame else matrix, groups)
        if is_regressor(predictor):
            predicted, centre = np.ravel(predictor.predict(inputs)), training_y.mean()
            return -((predicted - y) ** 2), (predicted - centre) * (y - centre)
        scores = compute_class_scores(predictor, inputs)
        is_true = y[:, None] == predictor.classes_
        margins = ((scores - scores.mean(axis=1, keepdims=True)) * is_true).sum(axis=1)
        return is_true[np.arange(len(y)), scores.argmax(axis=1)].astype(float), margins

    scores, margins = score_rows(values)
    drops = []
    for dimension, name, low, high, columns in feature_groups:
        replaced = values.copy()
        replaced[:, columns] = donors[:, columns]
        new_scores, new_margins = score_rows(replaced)
        drops.append(
            GroupDrops(
                dimension=dimension,
                name=name,
                low=low,
                high=high,
                features=len(columns),
                score_drops=(scores - new_scores).tolist(),
                margin_drops=(margins - new_margins).tolist(),
            )
        )
    return margins.tolist(), drops


def pool_importance(
    folds: Sequence[FoldImportance], y: Array, is_classification: bool
) -> pd.DataFrame:
    """Return one table of `Comparison.importance`. A group absent from a fold loses 0."""
    true = y[np.concatenate([fold["rows"] for fold in folds])]
    codes = pd.factorize(true)[0] if is_classification else np.zeros(len(true), np.intp)
    weights = 1 / np.bincount(codes)[codes] / (codes.max() + 1)
    fold_weights = np.split(weights, np.cumsum([len(fold["rows"]) for fold in folds])[:-1])
    margin = weights @ np.concatenate([fold["margins"] for fold in folds])
    score_unit = 1.0 if is_classification else true.var() or np.nan
    table = pd.DataFrame(
        {
            **group,
            "features": group["features"] / len(folds),
            "score_drop": row_weights @ group["score_drops"] / score_unit,
            "margin_drop": row_weights @ group["margin_drops"] / (margin if margin > 0 else np.nan),
        }
        for fold, row_weights in zip(folds, fold_weights, strict=True)
        for group in fold["groups"]
    ).astype({"low": float, "high": float})
    by_group = table.groupby(["dimension", "name"])
    pooled = by_group[["low", "high"]].first()
    pooled = pooled.join(by_group[["features", "score_drop", "margin_drop"]].sum(min_count=1))
    pooled = pooled.sort_values(["low", "margin_drop"], ascending=[True, False])
    return pooled.sort_values(
        "dimension", key=lambda keys: keys.map(DIMENSIONS.index), kind="stable"
    )
