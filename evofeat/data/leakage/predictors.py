"""Detection of single variables that reveal the target: copies, near copies and sample rates."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from scipy.special import chdtrc, gammaln

from evofeat.data.leakage.target import Target
from evofeat.formatting import format_items
from evofeat.problems.numerics.sampling import shuffle_within_classes

_SCREENING_ROW_COUNT = 200
_MAX_SCORED_COLUMN_COUNT = 30
_MIN_SCREENING_AGREEMENT = 0.55
_MIN_SKILL = 0.85  # 0 at chance and 1 if perfect: a UAR of 92.5 for two classes
_MIN_R2 = 0.9
_NEIGHBOUR_OFFSETS = (-1, 1, -2, 2, -3, 3)
_MIN_MONOTONIC_LEVEL_COUNT = 12


def find_target_copies(values: NDArray[np.float64], target: Target) -> list[int]:
    """Return the indices of the columns that are an exact function of the target.

    A copy equals the target, is constant within each class (a recoding or a one-hot column), or
    is monotonic in a numeric target (another unit, a logarithm). The last two count only if
    chance is an implausible explanation.
    """
    order = np.argsort(target.codes, kind="stable")
    is_numeric = target.values.dtype.kind in "fiu"
    has_many_levels = target.codes.max() + 1 >= _MIN_MONOTONIC_LEVEL_COUNT
    min_surprisal = np.log(20 * max(values.shape[1], 1))

    def check_relations(columns: NDArray[np.float64], rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Return (equal, constant per class, monotonic) x columns; NaN contradicts nothing."""
        steps = np.diff(columns[rows], axis=0)
        holds = np.zeros((3, columns.shape[1]), bool)
        if is_numeric:
            holds[0] = ~(abs(columns[rows] - target.values.to_numpy()[rows, None]) > 0).any(axis=0)
        # Equal values of a continuous target come from one subject, whose covariates are equal too.
        if not (target.is_continuous and has_many_levels):
            holds[1] = ~(abs(steps[np.diff(target.codes[rows]) == 0]) > 0).any(axis=0)
        if is_numeric and has_many_levels:
            holds[2] = ~((steps > 0).any(axis=0) & (steps < 0).any(axis=0))
        return holds

    copies = []
    with np.errstate(invalid="ignore", over="ignore"):
        for index in np.flatnonzero(check_relations(values, order[:50]).any(axis=0)).tolist():
            rows = order[np.isfinite(values[order, index])]
            _, levels, counts = np.unique(
                values[rows, index], return_inverse=True, return_counts=True
            )
            # One outlier can coincide with the target's extreme, or with a class of one row.
            if len(rows) - counts.max(initial=0) < (1 if target.codes.max() == 1 else 2):
                continue
            is_equal, is_constant, is_monotonic = check_relations(values[:, [index]], rows)[:, 0]
            # Negative log-probabilities of each relation for a column independent of the target.
            is_tie = np.diff(target.codes[rows]) == 0
            tie_surprisal = -np.log(counts[levels[1:][is_tie]] / len(rows)).sum()
            if (
                is_equal
                or (is_constant and tie_surprisal > min_surprisal)
                or (is_monotonic and _count_log_orders(counts) > min_surprisal + np.log(20))
            ):
                copies.append(index)
    return copies


def describe_dominant_columns(X: pd.DataFrame, target: Target) -> Iterator[str]:
    """Yield a warning that names the columns of which each alone nearly determines the target."""
    # With few rows and many columns, some column separates the classes by chance.
    information = _count_log_orders(np.bincount(target.codes))
    if X.columns.empty or information * _MIN_SKILL < np.log(1000 * X.shape[1]):
        return
    generator = np.random.default_rng(0)
    shuffled = generator.permutation(len(X))  # so that ties do not keep the file's order
    sample = shuffled[:_SCREENING_ROW_COUNT]
    if not target.is_continuous:  # balanced, so that a rare class is represented
        quota = max(10, _SCREENING_ROW_COUNT // int(target.codes.max() + 1))
        sample = shuffled[shuffle_within_classes(target.codes[shuffled], generator) < quota]
    order = np.argsort(_encode_columns(X.iloc[sample]), axis=0, kind="stable")
    screening = _measure_adjacent_agreement(target.codes[sample][order], target.is_continuous)
    scores = {}
    for index in np.argsort(-screening, kind="stable")[:_MAX_SCORED_COLUMN_COUNT]:
        if screening[index] >= _MIN_SCREENING_AGREEMENT:
            column = _encode_columns(X.iloc[shuffled, [index]])[:, 0]
            codes = target.codes[shuffled][np.argsort(column, kind="stable")]
            if (score := _score_sorted_target(codes, target.is_continuous)) is not None:
                scores[X.columns[index]] = score
    if scores:
        names = sorted(scores, key=lambda name: -scores[name])
        best = scores[names[0]]
        result = f"rank R2 {best:.2f}" if target.is_continuous else f"UAR {100 * best:.0f}"
        subject = "The column {} alone" if len(names) == 1 else "Each of the columns {} alone"
        yield (
            f"{subject.format(format_items(names))} nearly determines the target ({result}). "
            "If it is derived from the target, exclude it (--drop)."
        )


def describe_rate_confound(rates: NDArray[np.int64], target: Target) -> Iterator[str]:
    """Yield a warning if the sample rate is associated with the target (chi-squared test)."""
    classes = target.values
    if target.is_continuous:
        is_high = target.codes > target.codes.mean()
        classes = pd.Series(np.where(is_high, "high values", "low values"))
    if len(np.unique(rates)) < 2 or classes.nunique() < 2:
        return
    table = pd.crosstab(rates, classes.to_numpy())
    counts = table.to_numpy()
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic = ((counts - expected) ** 2 / expected).sum()
    p_value = chdtrc((counts.shape[0] - 1) * (counts.shape[1] - 1), statistic)
    # Sum of the class recalls when predicting from the rate: 1 at chance.
    recalls = (counts / counts.sum(axis=0)).max(axis=1).sum()
    if p_value < 0.01 and recalls >= 1.25:
        usual = ", ".join(
            f"{label!r} is mostly {rate} Hz" for label, rate in table.idxmax().head(8).items()
        )
        yield (
            f"The sample rate predicts the {'target' if target.is_continuous else 'class'} "
            f"({usual}). The recordings probably come from different equipment, which the score "
            "may measure even within the frequency band that all of them share."
        )


def _count_log_orders(counts: NDArray[np.intp]) -> float:
    """Return the logarithm of the number of distinct orderings of a multiset."""
    return float(gammaln(counts.sum() + 1) - gammaln(counts + 1).sum())


def _encode_columns(X: pd.DataFrame) -> NDArray[np.float64]:
    """Return `X` as floats, with category codes for the non-numeric columns."""
    is_numeric = np.array([dtype.kind in "biuf" for dtype in X.dtypes])
    if is_numeric.all():
        return np.asarray(X.to_numpy(float, na_value=np.nan))
    values = np.empty(X.shape)
    values[:, is_numeric] = X.loc[:, is_numeric].to_numpy(float, na_value=np.nan)
    for index in np.flatnonzero(~is_numeric):
        values[:, index] = pd.factorize(X.iloc[:, index])[0]
    return values


def _measure_adjacent_agreement(
    codes: NDArray[np.intp], is_continuous: bool
) -> NDArray[np.float64]:
    """Return, per column of sorted target codes, the variance share that a neighbour explains."""
    steps, first = np.diff(codes, axis=0), codes[:, 0]
    if is_continuous:
        error, chance = (steps.astype(float) ** 2).mean(axis=0), 2 * first.var()
    else:
        error, chance = (
            (steps != 0).mean(axis=0),
            1 - ((np.bincount(first) / len(first)) ** 2).sum(),
        )
    return np.asarray(1 - error / max(chance, 1e-12))


def _score_sorted_target(codes: NDArray[np.intp], is_continuous: bool) -> float | None:
    """Return the R2 or UAR of predicting each row from its neighbours, if it is near perfect."""
    if is_continuous:
        r2 = float(_measure_adjacent_agreement(codes[:, None], True)[0])
        return r2 if r2 >= _MIN_R2 else None
    # Leave-one-out majority vote of the nearest rows in the column's order.
    indices = np.arange(len(codes))[:, None] + _NEIGHBOUR_OFFSETS
    is_inside = (indices >= 0) & (indices < len(codes))
    neighbours = codes[indices.clip(0, len(codes) - 1)]
    votes = ((neighbours[:, :, None] == neighbours[:, None, :]) & is_inside[:, None, :]).sum(axis=2)
    own_votes = ((neighbours == codes[:, None]) & is_inside).sum(axis=1)
    # A row at a class boundary has a tied vote, although a threshold classifies it correctly.
    is_correct = own_votes >= votes.max(axis=1)
    uar = float((np.bincount(codes, is_correct) / np.bincount(codes)).mean())
    chance = 1 / (codes.max() + 1)
    return uar if (uar - chance) / (1 - chance) >= _MIN_SKILL else None
