"""The fitness class, toolbox slots and bit strings that the benchmark problems share."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from deap.base import Fitness, Toolbox

from evofeat.algorithms import BitString, Population, clone, tournament
from evofeat.problems.numerics.array_types import Array


class WeightedFitness(Fitness):
    """A fitness whose `weights` belong to the instance, so one class suits any objective count."""

    def __init__(self, weights: tuple[float, ...]) -> None:
        self.weights = weights

    def __deepcopy__(self, memo: dict[int, object]) -> WeightedFitness:
        fitness = WeightedFitness(self.weights)
        fitness.wvalues = self.wvalues
        return fitness


def create_toolbox(
    create_individual: Callable[[], object], evaluate: Callable[[Any], Sequence[float]]
) -> Toolbox:
    """Return a toolbox with `individual`, `population`, `evaluate`, `clone` and `select`."""
    toolbox = Toolbox()
    toolbox.register("individual", create_individual)
    toolbox.register("population", _create_population, create_individual)
    toolbox.register("evaluate", evaluate)
    toolbox.register("clone", clone)
    toolbox.register("select", tournament, tournsize=2)
    return toolbox


def draw_bit_string(bit_count: int, fitness: Fitness) -> BitString:
    """Return a bit string in which each bit is 1 with probability 0.5."""
    return BitString(np.frombuffer(random.randbytes(bit_count), np.uint8) & 1, fitness)


def attach_front(toolbox: Toolbox, front: Array, reference: Array, ideal: Array) -> None:
    """Set the attributes that `repeat` reads to compute hypervolume and IGD+."""
    toolbox.front = front
    toolbox.reference, toolbox.ideal = tuple(reference.tolist()), tuple(ideal.tolist())


def _create_population(create_individual: Callable[[], object], n: int) -> Population:
    return [create_individual() for _ in range(n)]
