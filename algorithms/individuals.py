"""Individuals and fitnesses as ordinary classes, which pickle safely, unlike `creator` classes."""

from array import array
from collections.abc import Iterable, Sequence
from copy import copy, deepcopy
from math import inf, isnan
from operator import mul
from typing import Any, Self, cast

import numpy as np
from deap.base import Fitness

from evofeat.algorithms.protocols import IndividualLike

_FLAT_CONTAINERS = bytearray, list


class AveragedFitness(Fitness):
    """The mean of the scores since the genes last changed (Vignolo et al., section 3.3).

    Assigning to `values` adds a score, and `del fitness.values` discards all scores. A copy
    inherits the mean and the count. A NaN score makes the fitness the worst possible. One
    objective is maximised, unless a subclass sets other `weights`.

    Attributes
    ----------
    count : int
        The number of scores in the mean.

    Examples
    --------
    >>> fitness = AveragedFitness()
    >>> fitness.values = (1.0,)
    >>> fitness.values = (0.5,)
    >>> fitness.values, fitness.count
    ((0.75,), 2)
    """

    weights: tuple[float, ...] = (1.0,)
    wvalues: tuple[float, ...] = ()
    count = 0

    @property
    def values(self) -> tuple[float, ...]:
        """The mean score of each objective."""
        return tuple(self.getValues())

    @values.setter
    def values(self, scores: Sequence[float]) -> None:
        if len(scores) != len(self.weights):
            raise ValueError(f"got {len(scores)} scores for {len(self.weights)} weights")
        weighted = tuple(map(mul, scores, self.weights, strict=True))
        if any(map(isnan, weighted)) or -inf in self.wvalues:
            weighted = (-inf,) * len(weighted)
        elif self.count:
            weighted = tuple(
                mean if score == mean else mean + (score - mean) / (self.count + 1)
                for mean, score in zip(self.wvalues, weighted, strict=True)
            )
        self.wvalues = weighted
        self.count += 1

    @values.deleter
    def values(self) -> None:
        self.wvalues = ()
        self.count = 0

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return _copy_fitness(self)


class Individual(list[Any]):
    """A list of genes with a `fitness`.

    Parameters
    ----------
    genes : iterable, default=()
    fitness : Fitness, default=None
        None means a new `AveragedFitness`.
    """

    def __init__(self, genes: Iterable[Any] = (), fitness: Fitness | None = None) -> None:
        super().__init__(genes)
        self.fitness: Fitness = AveragedFitness() if fitness is None else fitness


class BitString(bytearray):
    """Genes of 0 and 1 with a `fitness`. Copying and crossover are much faster than for a list.

    Parameters
    ----------
    genes : iterable of int, or array, default=b""
    fitness : Fitness, default=None
        None means a new `AveragedFitness`.
    """

    def __init__(self, genes: Any = b"", fitness: Fitness | None = None) -> None:
        super().__init__(genes.astype(np.uint8).data if isinstance(genes, np.ndarray) else genes)
        self.fitness: Fitness = AveragedFitness() if fitness is None else fitness


class RealVector(array[float]):
    """Real genes with a `fitness`. Batch operators read and write it much faster than a list.

    Parameters
    ----------
    genes : iterable of float, default=()
    fitness : Fitness, default=None
        None means a new `AveragedFitness`.
    """

    fitness: Fitness

    def __new__(cls, genes: Iterable[float] = (), fitness: Fitness | None = None) -> Self:
        """Create the array, whose type code cannot be set by `__init__`."""
        vector = cast(Self, super().__new__(cls, "d", genes))
        vector.fitness = AveragedFitness() if fitness is None else fitness
        return vector

    # The methods of `array` would return a plain array, without the fitness.
    def __copy__(self) -> Self:
        return clone(self)

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        vector = clone(self)
        vector.__dict__ = deepcopy(self.__dict__, memo)
        return vector


def clone[IndividualT: IndividualLike](individual: IndividualT) -> IndividualT:
    """Return a copy of an individual, many times faster than `deepcopy`.

    Parameters
    ----------
    individual : individual
        A list, bytearray or `RealVector` is copied shallowly, with its `fitness` and any
        `strategy`, so its genes must be immutable, as numbers are. Any other container is copied
        with `deepcopy`.
    """
    individual_class: Any = type(individual)
    cloned_individual: Any
    if isinstance(individual, RealVector):
        cloned_individual = array.__new__(individual_class, "d", individual)
    elif isinstance(individual, _FLAT_CONTAINERS):
        cloned_individual = individual_class.__new__(individual_class)
        cloned_individual += individual
    else:
        return deepcopy(individual)
    attributes = cloned_individual.__dict__ = individual.__dict__.copy()
    attributes["fitness"] = _copy_fitness(individual.fitness)
    if "strategy" in attributes:  # DEAP's evolution strategy operators modify it in place.
        attributes["strategy"] = copy(attributes["strategy"])
    return cloned_individual  # type: ignore[no-any-return]


def have_equal_genes(first: Any, second: Any) -> bool:
    """Return whether two individuals, which may be NumPy arrays, have equal genes."""
    if isinstance(first, np.ndarray):
        return np.array_equal(first, second)
    return bool(first == second)


def _copy_fitness[FitnessT](fitness: FitnessT) -> FitnessT:
    copied_fitness = object.__new__(type(fitness))
    copied_fitness.__dict__ = fitness.__dict__.copy()
    return copied_fitness
