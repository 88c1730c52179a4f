"""The front of a filter search: collecting it, and adding the selected mask to it."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from evofeat.algorithms import BitString, ClusteredArchive, Population
from evofeat.algorithms.protocols import IndividualLike
from evofeat.problems.numerics.array_types import BoolArray
from evofeat.problems.selection.filter.criteria import Criteria
from evofeat.problems.selection.masks import CriteriaFitness, as_masks

_MAX_BUFFERED_GENES = 2**23


class BufferedFront:
    """A `halloffame` of all non-dominated individuals, which filters many generations at once.

    The loops vary only copies, so an evaluated individual can be kept without copying it.
    """

    def __init__(self) -> None:
        self._front = ClusteredArchive(None)
        self._buffer: Population = []

    def update(self, population: Iterable[IndividualLike]) -> None:
        """Add evaluated individuals."""
        self._buffer += population
        if self._buffer and len(self._buffer) * len(self._buffer[0]) > _MAX_BUFFERED_GENES:
            self._flush_buffer()

    def clear(self) -> None:
        """Remove every member."""
        self._flush_buffer().clear()

    def remove(self, index: int) -> None:
        """Remove the member at `index`."""
        self._flush_buffer().remove(index)

    def __len__(self) -> int:
        return len(self._flush_buffer())

    def __getitem__(self, index: int) -> Any:
        return self._flush_buffer()[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._flush_buffer())

    def _flush_buffer(self) -> ClusteredArchive:
        self._front.update(self._buffer)
        self._buffer = []
        return self._front


def sort_by_size(front: Population) -> Population:
    """Return the masks in order of size, and then of objectives."""
    return sorted(front, key=lambda mask: (np.count_nonzero(mask), mask.fitness.values))


def insert_mask(
    front: Population, bits: BoolArray, criteria: Criteria, capacity: int
) -> Population:
    """Return a front that contains `bits`. In a full one, it replaces the mask nearest in size."""
    masks = as_masks(front)
    if (masks == bits).all(axis=1).any():
        return front
    replaced = abs(masks.sum(axis=1) - bits.sum()).argmin() if len(front) >= capacity else None
    inserted = BitString(bits, CriteriaFitness(criteria(bits)))
    return sort_by_size([inserted, *(mask for i, mask in enumerate(front) if i != replaced)])
