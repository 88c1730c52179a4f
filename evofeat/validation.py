"""Validation of the target, shared by the estimators, `compare` and the commands."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
lazy import pandas as pd

from evofeat.algorithms.errors import InputError
from evofeat.problems.numerics.array_types import FloatArray

TASKS = ("classification", "regression")

_MAX_FEW_CLASSES = 10  # More numeric classes than this must be integers, and well represented.
_MAX_PLAUSIBLE_CLASSES = 20
_MIN_MEAN_CLASS_SIZE = 3
_MAX_DISTINCT_FRACTION = 0.9
_REGRESSION_HINT = '--task regression (task="regression" in Python)'


def check_class_target(y: ArrayLike, name: str = "y") -> None:
    """Raise `InputError` if `y` is a continuous quantity rather than class labels.

    A target is continuous if every label is a number, or the text of one, and either there are
    over 10 distinct values of which some are fractional, or there are over 20 and almost every
    label is distinct. Estimators use this rule, because `y` may be a small training fold.
    """
    numbers, row_count = _parse_classes(y)
    is_fine_grained = len(numbers) > _MAX_FEW_CLASSES and np.any(numbers % 1)
    if is_fine_grained or len(numbers) > max(
        _MAX_PLAUSIBLE_CLASSES, _MAX_DISTINCT_FRACTION * row_count
    ):
        raise _build_continuous_error(name, len(numbers), row_count)


def check_dataset_target(y: ArrayLike, name: str = "y") -> None:
    """Apply `check_class_target` to a whole data set, and also reject sparse numeric classes.

    These average under three rows, and are either fractional or over 10 in number.
    """
    check_class_target(y, name)
    numbers, row_count = _parse_classes(y)
    is_sparse = len(numbers) > 2 and row_count < _MIN_MEAN_CLASS_SIZE * len(numbers)
    if is_sparse and (len(numbers) > _MAX_FEW_CLASSES or np.any(numbers % 1)):
        raise _build_continuous_error(name, len(numbers), row_count)


def describe_numeric_classes(y: ArrayLike) -> Iterator[str]:
    """Yield a warning if the classes are so many numbers that they may be a quantity."""
    if (class_count := len(_parse_classes(y)[0])) > _MAX_PLAUSIBLE_CLASSES:
        yield (
            f"The target's {class_count:,} numeric values were treated as unordered classes. "
            f"If they measure a quantity, use {_REGRESSION_HINT}."
        )


def _parse_classes(y: ArrayLike) -> tuple[FloatArray, int]:
    """Return each class as a number (no classes if one is not numeric), and the label count."""
    labels = pd.Series(np.ravel(y)).dropna()
    texts = [str(label).replace(",", ".") for label in labels.unique()]
    numbers = np.asarray(pd.to_numeric(texts, errors="coerce"), dtype=float)
    return numbers[:0] if np.isnan(numbers).any() else numbers, len(labels)


def _build_continuous_error(name: str, value_count: int, row_count: int) -> InputError:
    return InputError(
        f"{name} has {value_count:,} distinct numeric values in {row_count:,} rows, so it is "
        f"continuous, not class labels. Use {_REGRESSION_HINT}."
    )
