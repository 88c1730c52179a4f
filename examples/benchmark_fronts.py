"""SPEA on real-valued genes: ZDT1, and DTLZ2 with three objectives, from `deap.benchmarks`."""

import random
from functools import partial

import numpy as np
from deap import base, benchmarks, tools

from evofeat.algorithms import (
    CROSSOVERS,
    ClusteredArchive,
    CrossoverScheduler,
    Individual,
    clone,
    decaying_mutation_rate,
    ea_spea,
    seeded,
    tournament,
)

GENE_COUNT = 10
BOUNDS = {"low": 0, "up": 1, "eta": 15}


def compute_front(evaluate, objective_count):
    class Costs(base.Fitness):
        weights = (-1.0,) * objective_count

    sbx = partial(tools.cxSimulatedBinaryBounded, **BOUNDS)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", evaluate)
    toolbox.register("clone", clone)
    toolbox.register("select", tournament)
    toolbox.register("mate", CrossoverScheduler({**CROSSOVERS, "sbx": sbx}))
    toolbox.register("mutate", tools.mutPolynomialBounded, **BOUNDS)
    with seeded(0):
        genes = [[random.random() for _ in range(GENE_COUNT)] for _ in range(100)]
    population, archive = [Individual(values, Costs()) for values in genes], ClusteredArchive(30)
    rate = partial(decaying_mutation_rate, floor=1 / GENE_COUNT)
    ea_spea(population, toolbox, 100, archive=archive, mutation_rate=rate, seed=0)
    return np.array([member.fitness.values for member in archive])


first, second = compute_front(benchmarks.zdt1, 2).T
print(f"ZDT1: median height above the true front {np.median(second - 1 + np.sqrt(first)):.4f}")

radii = np.linalg.norm(compute_front(partial(benchmarks.dtlz2, obj=3), 3), axis=1)
print(f"DTLZ2: median distance from the true front {np.median(radii - 1):.4f}")
