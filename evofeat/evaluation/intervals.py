"""Intervals of held-out scores, and tests against chance, from a cluster bootstrap.

The bootstrap estimates each score's variance. Its percentiles would undercover with few groups and
collapse at a perfect score, so a proportion gets a Wilson interval at its effective sample size,
and a regression score gets a t interval on a variance-stabilising scale.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import stdtr, stdtrit

from evofeat.evaluation.metrics import (
    MIN_BOOTSTRAP_UNITS,
    compute_bootstrap_interval,
    compute_weighted_r2,
    compute_weighted_uar,
)
from evofeat.problems.numerics.array_types import Array, FloatArray, IndexArray

type Transform = Callable[[Any], Any]  # elementwise, on a scalar or an array

# Each test example also trains the other folds' models. Where a model fits only noise, every pair
# of examples thus contributes twice to the score, which doubles the variance that a bootstrap sees.
CROSS_VALIDATION_VARIANCE_FACTOR = 2.0
_MAX_RESAMPLES, _MIN_RESAMPLES = 1000, 200
_WEIGHTS_PER_BATCH = 2_000_000


class Interval(NamedTuple):
    """A score, its 95% interval, and the one-sided p-value of its excess over chance."""

    value: float
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan


def compute_intervals(
    repeats: Sequence[pd.DataFrame],
    units: ArrayLike,
    *,
    is_classification: bool,
    positive: Hashable = None,
    is_cross_validated: bool = True,
    seed: int = 0,
) -> dict[str, Interval]:
    """Return the intervals of `uar`, `sensitivity`, `specificity` and `auc`, or `r2` and `ccc`.

    Each frame of `repeats` has the columns `true`, `predicted` and, with `positive`, `score`, for
    the same examples in the same order. `units` is each example's cluster.
    """
    unit_codes, unit_names = pd.factorize(np.asarray(units), sort=True)
    true = repeats[0]["true"].to_numpy()
    class_codes, classes = pd.factorize(true)
    is_positive = classes == positive if is_classification else None

    def compute_scores(rows: pd.DataFrame, weights: FloatArray) -> Mapping[str, FloatArray]:
        predicted = rows["predicted"].to_numpy()
        if is_positive is None:
            return _compute_regression_scores(true.astype(float), predicted.astype(float), weights)
        recalls = _sum_by_code(weights * (predicted == true), class_codes)
        recalls /= _sum_by_code(weights, class_codes)
        scores = {"uar": np.nanmean(recalls, axis=1)}
        if positive is not None and len(classes) == 2:
            scores["sensitivity"] = recalls[:, is_positive.argmax()]
            scores["specificity"] = recalls[:, is_positive.argmin()]
            scores["auc"] = _compute_auc(true == positive, rows["score"].to_numpy(), weights)
        return scores

    with np.errstate(divide="ignore", invalid="ignore"):
        batches: list[pd.DataFrame] = [
            sum(pd.DataFrame(compute_scores(rows, weights)) for rows in repeats) / len(repeats)
            for weights in _draw_weights(unit_codes, seed)
        ]
        observed, resampled = batches[0].iloc[0], pd.concat(batches[1:])
        unit_count = len(unit_names)
        if unit_count < MIN_BOOTSTRAP_UNITS:
            return {name: Interval(value) for name, value in observed.items()}
        factor = CROSS_VALIDATION_VARIANCE_FACTOR if is_cross_validated else 1.0
        if is_positive is None:
            return _build_regression_intervals(observed, resampled, unit_count, factor)
        row_counts = np.bincount(class_codes)
        unit_counts = pd.Series(unit_codes).groupby(class_codes).nunique().to_numpy()
        chance_scores = {"uar": 1 / len(classes), "auc": 0.5} if len(classes) > 1 else {}
        intervals = {}
        for name, value in observed.items():
            used = {"sensitivity": is_positive, "specificity": ~is_positive}.get(name, slice(None))
            row_size, unit_size = (_balance_size(n[used]) for n in (row_counts, unit_counts))
            variance = resampled[name].var() * unit_count / (unit_count - 1)
            size = unit_size  # At a perfect score, each unit is one observation of each class.
            if variance > 1e-20:
                size = min(value * (1 - value) / variance, row_size) / factor
            chance = chance_scores.get(name, np.nan)
            freedom = max(min(unit_size, unit_count) - 1, 1)
            intervals[name] = _build_wilson_interval(value, size, freedom, chance)
        return intervals


def compute_difference_interval(
    true: Array,
    deltas: FloatArray,
    units: ArrayLike,
    *,
    is_classification: bool,
    is_cross_validated: bool = True,
    resample_count: int = 2000,
    seed: int = 0,
) -> Interval:
    """Return the difference of two methods' UAR or R², with its paired bootstrap interval.

    `deltas` is each example's difference in accuracy or in squared error. They suffice because UAR
    is linear in these values and R² is affine.
    """
    class_codes = pd.factorize(true)[0]

    def compute_difference(weights: FloatArray) -> float:
        if is_classification:
            return compute_weighted_uar(class_codes, deltas, weights)
        return compute_weighted_r2(true, deltas, weights) - 1

    value = compute_difference(np.ones(len(true)))
    bounds = np.array(
        compute_bootstrap_interval(
            compute_difference, units, resample_count=resample_count, seed=seed
        )
    )
    if is_cross_validated:
        bounds = value + np.sqrt(CROSS_VALIDATION_VARIANCE_FACTOR) * (bounds - value)
    return Interval(value, *(bounds.clip(-1, 1) if is_classification else bounds).tolist())


def _draw_weights(unit_codes: IndexArray, seed: int) -> Iterator[FloatArray]:
    """Yield one row of ones, then batches of each example's multiplicity in a resample."""
    yield np.ones((1, len(unit_codes)))
    rng, unit_count = np.random.default_rng(seed), unit_codes.max() + 1
    batch_size = max(_WEIGHTS_PER_BATCH // len(unit_codes), 1)
    total = min(max(2 * batch_size, _MIN_RESAMPLES), _MAX_RESAMPLES)
    for start in range(0, total, batch_size):
        draws = rng.integers(unit_count, size=(min(batch_size, total - start), unit_count))
        draws += unit_count * np.arange(len(draws))[:, None]
        counts = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
        yield counts[:, unit_codes].astype(float)


def _sum_by_code(weights: FloatArray, codes: IndexArray) -> FloatArray:
    """Return (resamples, codes): the total of the columns of `weights` that have each code."""
    return np.asarray(weights @ csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes))))


def _compute_auc(is_positive: ArrayLike, score: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the weighted fraction of correctly ordered pairs, in which a tie counts as half."""
    ranks = np.unique(score, return_inverse=True)[1]
    positives = _sum_by_code(weights * np.asarray(is_positive), ranks)
    negatives = _sum_by_code(weights, ranks) - positives
    ordered = (positives * (negatives.cumsum(axis=1) - negatives / 2)).sum(axis=1)
    return np.asarray(ordered / (positives.sum(axis=1) * negatives.sum(axis=1)))


def _compute_regression_scores(
    true: FloatArray, predicted: FloatArray, weights: FloatArray
) -> dict[str, FloatArray]:
    x, y = true - true.mean(), predicted - true.mean()  # Centring avoids cancellation.
    terms = np.column_stack([x, y, x * x, x * y, (x - y) ** 2])
    mean_x, mean_y, mean_xx, mean_xy, error = (weights @ terms).T / weights.sum(axis=1)
    variance, covariance = mean_xx - mean_x**2, mean_xy - mean_x * mean_y
    variance[variance <= 1e-12 * mean_xx] = np.nan  # The resample has a constant target.
    return {"r2": 1 - error / variance, "ccc": 2 * covariance / (error + 2 * covariance)}


def _balance_size(counts: IndexArray) -> float:
    """Return the size of a balanced sample whose mean recall is as precise as with `counts`."""
    return float(len(counts) ** 2 / np.sum(1 / counts))


def _build_wilson_interval(value: float, size: float, freedom: float, chance: float) -> Interval:
    ratio = stdtrit(freedom, 0.975) ** 2 / size
    centre = (value + ratio / 2) / (1 + ratio)
    half_width = np.sqrt(ratio * value * (1 - value) + ratio**2 / 4) / (1 + ratio)
    p_value = stdtr(freedom, (chance - value) / np.sqrt(chance * (1 - chance) / size))
    return Interval(value, max(centre - half_width, 0), min(centre + half_width, 1), p_value)


def _build_regression_intervals(
    observed: pd.Series, resampled: pd.DataFrame, unit_count: int, factor: float
) -> dict[str, Interval]:
    largest = np.nextafter(1, 0)
    scales: dict[str, tuple[Transform, Transform]] = {
        "r2": (lambda r2: -np.log1p(-np.minimum(r2, largest)), lambda z: -np.expm1(-z)),
        "ccc": (lambda ccc: np.arctanh(np.clip(ccc, -largest, largest)), np.tanh),
    }
    freedom, intervals = unit_count - 1, {}
    for name, (transform, invert) in scales.items():
        centre = transform(observed[name])
        error = np.sqrt(factor * transform(resampled[name]).var() * unit_count / freedom)
        low, high = invert(centre + stdtrit(freedom, 0.975) * error * np.array([-1, 1]))
        intervals[name] = Interval(observed[name], low, high, stdtr(freedom, -centre / error))
    return intervals
