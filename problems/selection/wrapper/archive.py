"""The results of a wrapper search: its archive, its log columns and the choice of one subset.

They are computed from the individuals, because the evaluator is not called while a checkpoint is
replayed.
"""

from collections.abc import Iterable
from math import inf
from typing import cast

import numpy as np

from evofeat.algorithms import ClusteredArchive, Population, clone
from evofeat.algorithms.errors import InputError
from evofeat.algorithms.protocols import IndividualLike
from evofeat.problems.selection.masks import Mask
from evofeat.problems.selection.wrapper.constraints import Constraints
from evofeat.problems.selection.wrapper.objectives import (
    WrapperObjectives,
    compute_standard_error,
    make_mask_keys,
)


class SubsetArchive(ClusteredArchive):
    """A `halloffame` that keeps the whole front, and the dominated subsets that are needed later.

    Attributes
    ----------
    best_by_size : dict
        The individual of lowest error for each number of columns.
    mask_keys : set of bytes
        A key for each distinct mask that was evaluated.
    """

    def __init__(self, constraints: Constraints) -> None:
        super().__init__(None)
        self.best_by_size: dict[int, IndividualLike] = {}
        self.mask_keys: set[bytes] = set()
        self._constraints = constraints

    def update(self, population: Iterable[IndividualLike]) -> None:
        """Add evaluated individuals."""
        population = list(population)
        super().update(population)
        self.record_masks(population)
        for individual in population:
            size = self._constraints.count_columns(cast(Mask, individual))
            best = self.best_by_size.get(size)
            if best is None or individual.fitness.wvalues > best.fitness.wvalues:
                self.best_by_size[size] = clone(individual)

    def record_masks(self, population: Population) -> None:
        """Add the individuals' masks to `mask_keys`."""
        if population:
            self.mask_keys.update(make_mask_keys(self._constraints.decode_masks(population)))


class ArchiveStatistics:
    """The `stats` of a wrapper search, read from its archive."""

    def __init__(self, archive: SubsetArchive) -> None:
        self._archive = archive

    def compile(self, population: Population) -> dict[str, float]:
        """Return the lowest `error` so far and the number of distinct `masks` evaluated."""
        archive = self._archive
        archive.record_masks(population)  # `update` does not receive failed individuals.
        error = archive[0].fitness.values[0] if archive else inf
        return {"error": error, "masks": len(archive.mask_keys)}


def choose_subset(
    archive: SubsetArchive, rule: str | int, objectives: WrapperObjectives
) -> tuple[Population, int]:
    """Return the front in order of size or cost, and the index of the subset that `rule` selects.

    `rule` is "best" (the lowest error), "one-se" (the first subset within one standard error of
    that) or a size. The best subset of that size is inserted in the front even if dominated.
    """
    front = archive.items[::-1]
    if rule == "best":
        return front, len(front) - 1
    errors, costs = np.array([member.fitness.values for member in front]).T
    if rule == "one-se":
        best_mask = objectives.constraints.decode_masks(front[-1:])
        (split_errors,) = objectives.compute_split_errors(best_mask)
        margin = compute_standard_error(split_errors, objectives.validator.split_weights)
        return front, int((errors <= errors[-1] + margin).argmax())
    size = int(rule)
    if size not in archive.best_by_size:
        raise InputError(f"choose={size}, but the estimator failed on every subset of that size")
    best = archive.best_by_size[size]
    selected_index = int(np.searchsorted(costs, best.fitness.values[1]))
    if best not in front[selected_index : selected_index + 1]:
        front.insert(selected_index, best)
    return front, selected_index
