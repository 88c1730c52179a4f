"""Scores of held-out predictions, and the uncertainty of a difference between two scores."""

from collections.abc import Callable, Hashable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtrit
from sklearn.metrics import f1_score, roc_auc_score

from evofeat.problems.numerics.array_types import FloatArray, IndexArray

# With fewer units, all differences often have the same sign by chance.
MIN_BOOTSTRAP_UNITS = 5


def compute_recalls(true: ArrayLike, predicted: ArrayLike) -> pd.Series:
    """Return the recall of each class in `true`."""
    labels = np.asarray(true)
    return pd.Series(labels == np.asarray(predicted)).groupby(labels).mean()


def compute_uar(true: ArrayLike, predicted: ArrayLike) -> float:
    """Return the unweighted average recall of the classes in `true`."""
    return float(compute_recalls(true, predicted).mean())


def compute_macro_f1(true: ArrayLike, predicted: ArrayLike) -> float:
    """Return the mean F1 score of the classes in `true`."""
    labels = np.unique(np.asarray(true))
    return float(f1_score(true, predicted, labels=labels, average="macro", zero_division=0))


def compute_classification_scores(
    true: ArrayLike, predicted: ArrayLike, positive: Hashable = None, score: ArrayLike | None = None
) -> dict[str, float]:
    """Return `uar`, `macro_f1` and `accuracy`.

    With the `positive` class of a binary target, also return `sensitivity`, `specificity` and the
    `auc` of `score`, which increases with that class. Undefined scores are NaN.
    """
    is_correct = np.asarray(true) == np.asarray(predicted)
    scores = {
        "uar": compute_uar(true, predicted),
        "macro_f1": compute_macro_f1(true, predicted),
        "accuracy": float(is_correct.mean()),
    }
    if positive is None:
        return scores
    is_positive = np.asarray(true) == positive
    recalls = pd.Series(is_correct).groupby(is_positive).mean()
    has_auc = len(recalls) == 2 and score is not None and not np.isnan(score).any()
    return scores | {
        "sensitivity": float(recalls.get(True, np.nan)),
        "specificity": float(recalls.get(False, np.nan)),
        "auc": float(roc_auc_score(is_positive, score)) if has_auc else np.nan,
    }


def compute_regression_scores(true: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    """Return `r2`, `rmse`, `mae` and Lin's `ccc`. R² and CCC are NaN for a constant target."""
    values = np.asarray(true, dtype=float)
    errors = np.asarray(predicted, dtype=float) - values
    covariance = np.mean((values - values.mean()) * (values + errors - values.mean()))
    total = np.mean(errors**2) + 2 * covariance
    return {
        "r2": compute_weighted_r2(values, errors**2, np.ones(len(values))),
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "mae": float(np.abs(errors).mean()),
        "ccc": float(2 * covariance / total) if np.ptp(values) else np.nan,
    }


def compute_weighted_uar(
    class_codes: IndexArray, is_correct: FloatArray, weights: FloatArray
) -> float:
    """Return the UAR with sample `weights`. `class_codes` are non-negative integers."""
    totals = np.bincount(class_codes, weights)
    correct_totals = np.bincount(class_codes, weights * is_correct)
    return float(np.mean(correct_totals[totals > 0] / totals[totals > 0]))


def compute_weighted_r2(true: FloatArray, squared_errors: FloatArray, weights: FloatArray) -> float:
    """Return R² with sample `weights`."""
    if not np.ptp(true[weights > 0]):
        return np.nan
    total_sum_of_squares = np.sum(weights * (true - np.average(true, weights=weights)) ** 2)
    return float(1 - np.sum(weights * squared_errors) / total_sum_of_squares)


def compute_pr_better(first_uar: float, second_uar: float, example_count: int) -> float:
    """Return the probability that `first_uar` exceeds `second_uar`, as in Vignolo et al.

    Each UAR is modelled as a binomial proportion of `example_count` independent examples. One
    speaker's recordings are correlated, so this is overconfident; prefer the bootstrap interval.
    """
    variance = (first_uar * (1 - first_uar) + second_uar * (1 - second_uar)) / example_count
    if not variance:
        return float(np.sign(first_uar - second_uar) + 1) / 2
    return float(ndtr((first_uar - second_uar) / np.sqrt(variance)))


def compute_bootstrap_interval(
    statistic: Callable[[FloatArray], float],
    units: ArrayLike,
    *,
    resample_count: int = 2000,
    seed: int = 0,
) -> tuple[float, float]:
    """Return a 95% cluster bootstrap interval of `statistic(weights)`.

    `units` is each row's cluster, such as its speaker, and `weights` is each row's multiplicity in
    a resample. The bounds are NaN with fewer than `MIN_BOOTSTRAP_UNITS` units.
    """
    unit_codes, unit_names = pd.factorize(np.asarray(units), sort=True)
    n = len(unit_names)
    if n < MIN_BOOTSTRAP_UNITS:
        return np.nan, np.nan
    rng = np.random.default_rng(seed)
    resamples = (np.bincount(rng.integers(n, size=n), minlength=n) for _ in range(resample_count))
    values = pd.Series([statistic(counts[unit_codes].astype(float)) for counts in resamples])
    # Expanded percentiles: plain ones undercover with few units, so they widen like Student's t.
    tail = ndtr(np.sqrt(n / (n - 1)) * stdtrit(n - 1, 0.025))
    return float(values.quantile(tail)), float(values.quantile(1 - tail))
