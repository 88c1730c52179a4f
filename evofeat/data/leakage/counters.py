"""Recognition of numeric identifier columns by their values."""

import numpy as np
from numpy.typing import NDArray

from evofeat.data.leakage.target import Target

_MIN_ROW_COUNT = 10
_SCREENING_ROW_COUNT = 50
_FALSE_ALARM_RATE = 1e-4  # per table


def find_counters(values: NDArray[np.float64], target: Target | None = None) -> dict[int, str]:
    """Return the indices of the columns that number rows or blocks of rows, each with its kind.

    Such a column encodes the row order, and so the class if the table was sorted by class.
    """
    if len(values) < _MIN_ROW_COUNT:
        return {}
    head = values[:_SCREENING_ROW_COUNT]
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.diff(head, axis=0)
        is_integer = ~(abs(head - head.round()) > 0).any(axis=0)
        is_monotonic = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
        repeat_share = (np.diff(np.sort(head, axis=0), axis=0) == 0).mean(axis=0)
        counters = {}
        for index in np.flatnonzero(is_monotonic | (is_integer & (repeat_share < 0.5))).tolist():
            column = values[:, index]
            if _is_row_counter(column[np.isfinite(column)], values.shape[1]):
                counters[index] = "row numbers"
            elif target is not None and _is_block_counter(column, target):
                counters[index] = "identifier"
    return counters


def _is_row_counter(column: NDArray[np.float64], column_count: int) -> bool:
    row_count = len(column)
    if row_count < _MIN_ROW_COUNT:
        return False
    steps = np.diff(column)
    is_strictly_monotonic = bool((steps > 0).all() or (steps < 0).all())
    if (column % 1 != 0).any():
        return is_strictly_monotonic and np.allclose(steps, steps[0], rtol=1e-6, atol=0)
    if is_strictly_monotonic:
        return True
    distinct_count = len(np.unique(column))
    # A counter may jump or restart a few times. A cycle such as the hour of the day is a feature.
    if max((steps == 1).mean(), (steps == -1).mean()) >= 0.8:
        return distinct_count >= min(0.8 * row_count, max(32, row_count / 20))
    if distinct_count < row_count:
        return False
    # A shuffled counter: independent draws from so narrow a range would have collided.
    log_probability = np.log1p(-np.arange(row_count) / (np.ptp(column) + 1)).sum()
    return bool(log_probability < np.log(_FALSE_ALARM_RATE / column_count))


def _is_block_counter(column: NDArray[np.float64], target: Target) -> bool:
    """Return whether ascending integers (1, 1, 2, 2, ...) number blocks of constant target."""
    steps = np.diff(column)
    is_boundary = steps > 0
    block_count = is_boundary.sum() + 1
    if not (steps >= 0).all() or (column % 1 != 0).any():
        return False
    if not _MIN_ROW_COUNT <= block_count <= len(column) / 2:
        return False
    target_changes = np.diff(target.codes) != 0
    if target_changes[~is_boundary].sum() > 0.05 * target_changes.sum():
        return False
    # A feature by which the table is sorted differs: the target would follow it monotonically.
    is_consecutive = column[0] in (0, 1) and steps.max() == 1
    return bool(is_consecutive or (np.diff(target.codes) < 0).sum() >= block_count / 8)
