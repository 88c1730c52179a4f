"""Variation of parents into offspring, and survival rules."""

import random
from collections.abc import Callable, Iterable, Iterator
from itertools import compress, repeat
from operator import attrgetter, eq
from typing import Any

import numpy as np
from deap.base import Toolbox

from evofeat.algorithms.batching import (
    apply_batch_crossover,
    apply_batch_mutation,
    get_batch_function,
)
from evofeat.algorithms.compatibility import check_operator
from evofeat.algorithms.protocols import Crossover, Population
from evofeat.algorithms.runtime.slots import get_operator


def vary(parents: Population, toolbox: Toolbox, cxpb: float, mutpb: float) -> Population:
    """Return crossed, mutated and repaired copies of `parents`, like DEAP's `varAnd`.

    Unlike in `varAnd`, a child keeps its fitness unless its genes differ from its parent's. The
    averaged fitness of Vignolo et al., section 3.3, depends on that.

    Parameters
    ----------
    parents : list of individuals
    toolbox : Toolbox
        Provides `clone`, `mate`, `mutate` and, optionally, `repair`.
    cxpb : float
        The probability that a pair is crossed.
    mutpb : float
        The probability that a child is mutated.
    """
    mate, mutate = get_operator(toolbox, "mate"), get_operator(toolbox, "mutate")
    check_operator(mate, parents[0])
    offspring = [toolbox.clone(parent) for parent in parents]
    cross_pairs(offspring, mate, (random.random() < cxpb for _ in parents[1::2]))
    mutate_offspring(offspring, mutate, (random.random() < mutpb for _ in parents))
    return repair_and_invalidate_offspring(offspring, parents, toolbox)


def draw_flags(probability: float, count: int) -> Iterator[bool]:
    """Yield `count` flags that are true with `probability`, drawing nothing if that is 1."""
    if probability >= 1:
        return repeat(True, count)
    return (random.random() < probability for _ in range(count))


def cross_pairs(offspring: Population, crossover: Crossover, flags: Iterable[bool]) -> None:
    """Cross `offspring[0]` with `offspring[1]`, and so on, for each pair whose flag is true."""
    starts = compress(range(0, len(offspring) - 1, 2), flags)
    if batch_function := get_batch_function(crossover):
        indices = list(starts)
        first, second = [offspring[i] for i in indices], [offspring[i + 1] for i in indices]
        apply_batch_crossover(batch_function, first, second)
        return
    for i in starts:
        offspring[i], offspring[i + 1] = crossover(offspring[i], offspring[i + 1])


def mutate_offspring(
    offspring: Population, mutate: Callable[[Any], tuple[Any]], flags: Iterable[bool]
) -> None:
    """Mutate each child whose flag is true."""
    if batch_function := get_batch_function(mutate):
        apply_batch_mutation(batch_function, list(compress(offspring, flags)))
        return
    for i in compress(range(len(offspring)), flags):
        offspring[i] = mutate(offspring[i])[0]


def repair_and_invalidate_offspring(
    offspring: Population, parents: Population, toolbox: Toolbox
) -> Population:
    """Repair each child, and delete its fitness if its genes differ from its parent's.

    The optional `toolbox.repair` works in place, or returns the individual, alone or in a tuple.
    """
    repair = get_operator(toolbox, "repair")
    if batch_function := get_batch_function(repair):
        apply_batch_mutation(batch_function, offspring)
    elif repair:
        for i, child in enumerate(offspring):
            if (repaired := repair(child)) is not None:
                offspring[i] = repaired[0] if isinstance(repaired, tuple) else repaired
    are_equal = np.array_equal if isinstance(parents[0], np.ndarray) else eq
    for child, is_unchanged in zip(
        offspring, map(are_equal, offspring, parents, strict=True), strict=True
    ):
        if not is_unchanged:
            del child.fitness.values
    return offspring


def keep_elite(parents: Population, offspring: Population) -> Population:
    """Return the best parent and all children but the last (Vignolo et al., section 3.3).

    Parameters
    ----------
    parents : list of individuals
        The current population, with valid fitness.
    offspring : list of individuals
        Their fitness is not used.
    """
    return [max(parents, key=attrgetter("fitness")), *offspring[:-1]]


def keep_offspring(parents: Population, offspring: Population) -> Population:
    """Return the offspring, which replace the whole population.

    Parameters
    ----------
    parents : list of individuals
        Not used.
    offspring : list of individuals
    """
    return offspring
