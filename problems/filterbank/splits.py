"""Training and test splits for fitness evaluation. Labels and groups are integer codes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evofeat.algorithms.errors import InputError
from evofeat.problems.numerics.array_types import (
    BoolArray,
    IndexArray,
)

TEST_FRACTION = 0.2


@dataclass(frozen=True)
class Split:
    """Training row indices, their resampling counts, and test row indices."""

    train: IndexArray
    counts: IndexArray
    test: IndexArray


def encode_labels(
    y: ArrayLike, groups: ArrayLike | None, n_rows: int, *, requires_split: bool = True
) -> tuple[IndexArray, IndexArray | None]:
    """Return labels and groups as integer codes.

    The group codes are None if no class occurs in two groups, as when the target is the speaker,
    because a held-out group would then contain only unseen classes. With `requires_split`, some
    class must have two rows.
    """
    classes, labels = _encode_values("y", y, n_rows)
    if len(classes) < 2:
        raise InputError(f"y must have at least 2 classes, but every label is {classes[0]!r}")
    if requires_split and len(classes) == n_rows:
        raise InputError("y has one recording per class, so none can be held out for testing")
    if groups is None:
        return labels, None
    codes = _encode_values("groups", groups, n_rows)[1]
    pairs = np.unique(np.stack([labels, codes]), axis=1)
    return labels, codes if pairs.shape[1] > len(classes) else None


def _encode_values(name: str, values: ArrayLike, n_rows: int) -> tuple[list[object], IndexArray]:
    array = np.asarray(values)
    if array.shape != (n_rows,):
        raise InputError(f"{name} has shape {array.shape}, but there are {n_rows} recordings")
    try:
        distinct, codes = np.unique(array, return_inverse=True)
        is_missing = bool(np.any(distinct != distinct))
    except TypeError:
        is_missing = True
    if is_missing:
        raise InputError(f"{name} has missing values, or values of mixed types")
    return distinct.tolist(), codes


def draw_split(labels: IndexArray, groups: IndexArray | None, rng: np.random.Generator) -> Split:
    """Hold out 20% of each class, or of the groups, and resample the training rows.

    Implements the per-generation partition of Vignolo et al., sections 3.3 and 4.2.
    """
    held_out = _draw_test_groups(labels, groups, rng) if groups is not None else None
    if held_out is None:
        held_out = np.zeros(len(labels), bool)
        for label in np.unique(labels):
            rows = rng.permutation(np.flatnonzero(labels == label))
            held_out[rows[: max(round(TEST_FRACTION * len(rows)), int(len(rows) > 1))]] = True
    return resample_training_rows(labels, held_out, rng)


def _draw_test_groups(
    labels: IndexArray, groups: IndexArray, rng: np.random.Generator
) -> BoolArray | None:
    """Return a mask of random groups, skipping any that leaves a class without training rows."""
    remaining_count = max(round(TEST_FRACTION * (groups.max() + 1)), 1)
    held_out = np.zeros(len(labels), bool)
    for group in rng.permutation(groups.max() + 1):
        candidate = held_out | (groups == group)
        if remaining_count and np.bincount(labels[~candidate], minlength=labels.max() + 1).all():
            held_out, remaining_count = candidate, remaining_count - 1
    return held_out if held_out.any() else None


def resample_training_rows(
    labels: IndexArray, held_out: BoolArray, rng: np.random.Generator
) -> Split:
    """Draw the training rows with replacement, the same number for each class."""
    classes = [np.flatnonzero((labels == label) & ~held_out) for label in np.unique(labels)]
    classes = [rows for rows in classes if len(rows)]
    size = sum(map(len, classes)) // len(classes)
    drawn = np.concatenate([rng.choice(rows, size) for rows in classes])
    return Split(*np.unique(drawn, return_counts=True), np.flatnonzero(held_out))
