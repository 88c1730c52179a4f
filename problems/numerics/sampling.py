"""Class-balanced samples of rows. Without `rng`, a sample depends only on the labels."""

import numpy as np

from evofeat.problems.numerics.array_types import Array, IndexArray


def shuffle_within_classes(labels: Array, rng: np.random.Generator | None = None) -> IndexArray:
    """Return each row's rank in a random order of its class."""
    ranks, rng = np.empty(len(labels), np.intp), rng or np.random.default_rng(0)
    for label in np.unique(labels):
        ranks[labels == label] = rng.permutation(np.count_nonzero(labels == label))
    return ranks


def sample_balanced_rows(
    labels: Array, max_count: int, rng: np.random.Generator | None = None
) -> IndexArray:
    """Return at most `max_count` random row indices, drawn from the classes round-robin.

    If the last round is incomplete, it keeps its lowest indices.
    """
    return np.argsort(shuffle_within_classes(labels, rng), kind="stable")[:max_count]
