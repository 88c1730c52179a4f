"""Assignment of rows to cross-validation folds."""

import numpy as np

from evofeat.problems.numerics.array_types import IndexArray


def assign_folds(
    labels: IndexArray, groups: IndexArray | None, n_folds: int, rng: np.random.Generator
) -> IndexArray:
    """Return each row's fold index in `range(n_folds)`.

    `labels` and `groups` are integer codes. With `groups`, whole groups are assigned round-robin
    in random order. Without them, the rows of each class are, so the folds are stratified.
    """
    if groups is not None:
        return np.asarray(rng.permutation(groups.max() + 1)[groups] % n_folds)
    fold_indices = np.empty(len(labels), np.intp)
    fold_indices[np.lexsort((rng.random(len(labels)), labels))] = np.arange(len(labels)) % n_folds
    return fold_indices


def draw_folds(
    labels: IndexArray, groups: IndexArray | None, n_folds: int, rng: np.random.Generator
) -> list[IndexArray]:
    """Return the row indices of each non-empty fold of `assign_folds`."""
    fold_indices = assign_folds(labels, groups, n_folds, rng)
    return [np.flatnonzero(fold_indices == fold) for fold in np.unique(fold_indices)]
