"""Register a new problem: a two-objective knapsack with a repair and batch evaluation."""

import numpy as np
from deap import base

from evofeat.algorithms import (
    BitString,
    ClusteredArchive,
    CrossoverScheduler,
    clone,
    ea_spea,
    flip_bits,
    tournament,
)

rng = np.random.default_rng(0)
ITEMS = rng.uniform(1, 10, (80, 2))  # value, weight
CAPACITY = 150
REMOVAL_ORDER = np.argsort(ITEMS[:, 0] / ITEMS[:, 1])


class ValueAndWeight(base.Fitness):
    weights = (1.0, -1.0)


class KnapsackEvaluator:
    def __call__(self, knapsack):
        return tuple(np.array(knapsack) @ ITEMS)

    def batch(self, knapsacks):
        """Optional: the loops then evaluate a whole generation in one call."""
        return np.array(knapsacks) @ ITEMS


def repair_knapsack(knapsack):
    """Remove the items with the lowest value per weight until the weight is within `CAPACITY`."""
    excess_weight = np.array(knapsack) @ ITEMS[:, 1] - CAPACITY
    for item in REMOVAL_ORDER:
        if excess_weight <= 0:
            break
        excess_weight -= knapsack[item] * ITEMS[item, 1]
        knapsack[item] = 0
    return knapsack


toolbox = base.Toolbox()
toolbox.register("evaluate", KnapsackEvaluator())
toolbox.register("clone", clone)
toolbox.register("select", tournament)
toolbox.register("mate", CrossoverScheduler())
toolbox.register("mutate", flip_bits)
toolbox.register("repair", repair_knapsack)

initial_bits = rng.random((100, len(ITEMS))) < rng.random((100, 1)) / 2
population = [repair_knapsack(BitString(bits, ValueAndWeight())) for bits in initial_bits]
archive = ClusteredArchive(10)
_, logbook = ea_spea(population, toolbox, 200, archive=archive, seed=0, patience=30)
for knapsack in archive:
    print("value {:5.1f}, weight {:5.1f}".format(*knapsack.fitness.values))
print(f"Stopped by {logbook.stop_reason} after generation {logbook[-1]['gen']}")
