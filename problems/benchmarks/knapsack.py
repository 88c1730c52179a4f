"""The multi-objective 0/1 knapsack problem, with its exact Pareto front."""

import moocore
import numpy as np
from deap.base import Toolbox

from evofeat.algorithms import BitString, CrossoverScheduler, Population, flip_bits, stack_genes
from evofeat.algorithms.errors import check_choice, check_integer
from evofeat.problems.benchmarks.common import (
    WeightedFitness,
    attach_front,
    create_toolbox,
    draw_bit_string,
)
from evofeat.problems.numerics.array_types import Array

# The largest number of items, by objective count, whose exact front takes only seconds.
_MAX_ITEMS = frozendict({2: 100, 3: 40})


class Knapsack:
    """An instance with one capacity, of half the total weight, and one profit per objective.

    Attributes
    ----------
    profits : int array of shape (n_items, n_objectives)
    weights : int array of shape (n_items,)
    capacity : int
    """

    def __init__(self, item_count: int, objective_count: int, seed: int) -> None:
        items = np.random.default_rng(seed).integers(10, 101, (item_count, objective_count + 1))
        self.profits, self.weights = items[:, 1:], items[:, 0]
        self.capacity = int(self.weights.sum()) // 2
        self._removal_order = np.argsort(self.profits.max(axis=1) / self.weights).tolist()

    def __call__(self, individual: BitString) -> tuple[float, ...]:
        """Return the total profits of the selected items."""
        return tuple(self.batch([individual])[0].tolist())

    def batch(self, individuals: Population) -> Array:
        """Return the total profits of each individual."""
        totals: Array = (stack_genes(individuals) @ self.profits).astype(float)
        return totals

    def repair(self, individual: BitString) -> BitString:
        """Remove the items with the lowest profit per weight until the rest fit, in place."""
        excess_weight = np.dot(individual, self.weights) - self.capacity
        for item in self._removal_order:
            if excess_weight <= 0:
                break
            if individual[item]:
                individual[item], excess_weight = 0, excess_weight - self.weights[item]
        return individual

    def create_individual(self) -> BitString:
        """Return a random selection of items that fits."""
        fitness = WeightedFitness((1.0,) * self.profits.shape[1])
        return self.repair(draw_bit_string(len(self.weights), fitness))

    def compute_front(self) -> Array:
        """Return every non-dominated vector of total profits, by dynamic programming."""
        # A state is the free capacity and the profits of a subset of the items so far.
        states = np.array([[self.capacity] + [0] * self.profits.shape[1]], float)
        remaining_weight = self.weights.sum()
        for item in self._removal_order[::-1]:
            extended = states + np.array([-self.weights[item], *self.profits[item]])
            states = np.vstack([states, extended[extended[:, 0] >= 0]])
            # Capacity beyond the weight of the remaining items is of no use.
            remaining_weight -= self.weights[item]
            states[:, 0] = states[:, 0].clip(max=remaining_weight)
            states = moocore.filter_dominated(states, maximise=True)
        return states[:, 1:]


def make_knapsack_toolbox(n_items: int = 50, n_objectives: int = 2, seed: int = 0) -> Toolbox:
    """Return a toolbox that maximises several total profits of items within one weight limit.

    Weights and profits are random integers from 10 to 100, and the limit is half the total weight.

    Parameters
    ----------
    n_items : int, default=50
        At most 100 for two objectives and 40 for three, because the front is computed exactly.
    n_objectives : {2, 3}, default=2
    seed : int, default=0
        Selects the instance.

    Returns
    -------
    Toolbox
        Has `population(n)` of `BitString` individuals, binary tournaments, a
        `CrossoverScheduler`, bit flips and a greedy `repair`. `knapsack` holds the instance's
        `profits`, `weights` and `capacity`, `front` is the exact Pareto front, and `reference`
        (the origin) and `ideal` normalise hypervolume.
    """
    check_choice("n_objectives", n_objectives, _MAX_ITEMS)
    check_integer("n_items", n_items, 3, _MAX_ITEMS[n_objectives])
    knapsack = Knapsack(n_items, n_objectives, seed)
    toolbox = create_toolbox(knapsack.create_individual, knapsack)
    toolbox.register("mate", CrossoverScheduler())
    toolbox.register("mutate", flip_bits, indpb=1 / n_items)
    toolbox.register("repair", knapsack.repair)
    toolbox.knapsack, front = knapsack, knapsack.compute_front()
    attach_front(toolbox, front, np.zeros(n_objectives), front.max(axis=0))
    return toolbox
