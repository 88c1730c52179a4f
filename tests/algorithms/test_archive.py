import random
from itertools import combinations
from math import inf, nan

import numpy as np
import pytest
from deap import algorithms, base, benchmarks, creator, tools

from evofeat.algorithms import ClusteredArchive, hypervolume, seeded, spea_fitness
from evofeat.algorithms.archive import find_cluster_representatives


def test_spea_fitness_matches_worked_values(make_individuals):
    archive = make_individuals([(2, 9), (6, 7), (9, 3)])
    population = make_individuals([(1, 8), (1, 5), (1, 1), (4, 6), (5, 2), (5, 5), (8, 1)])
    fitness, strengths = spea_fitness(population, archive)
    assert (strengths * 8).tolist() == [3, 5, 3]
    assert (fitness * 8).tolist() == [11, 16, 19, 13, 16, 13, 11]


def test_spea_fitness_uses_weights_and_ranks_nan_last(make_individuals):
    population = make_individuals([(1, 5), (0, 9), (nan, 0)], weights=(-1.0, 1.0))
    fitness, strengths = spea_fitness(population, population[:1])
    assert (fitness.tolist(), strengths.tolist()) == ([1.25, 1, inf], [0.25])
    assert spea_fitness(population, [])[0].tolist() == [1, 1, inf]


def test_clustering_matches_worked_values(make_individuals):
    archive = ClusteredArchive(2)
    archive.update(make_individuals([(v, v) for v in (0, 3, 13, 21, 28, 29)], weights=(-1.0, 1.0)))
    assert list(archive) == [[3, 3], [28, 28]]


@pytest.mark.parametrize("seed", range(8))
def test_clustering_matches_naive_average_linkage(seed):
    points = np.random.default_rng(seed).random((14, 3))
    distance = np.linalg.norm(points[:, None] - points, axis=2)
    clusters = [[i] for i in range(14)]
    while len(clusters) > 2 + seed:
        a, b = min(combinations(clusters, 2), key=lambda pair: distance[np.ix_(*pair)].mean())
        clusters = [c for c in clusters if c not in (a, b)] + [sorted(a + b)]
    expected = sorted(min(c, key=lambda i, c=c: distance[i, c].sum()) for c in clusters)
    assert find_cluster_representatives(points, 2 + seed) == expected


@pytest.mark.parametrize("order", [1, -1])
def test_keeps_older_member_on_tie_or_duplicate(make_individuals, order):
    older, newer = make_individuals([(0, 1), (1, 0)][::order])
    (duplicate,) = make_individuals([older])
    older.origin, duplicate.origin = "older", "duplicate"
    archive = ClusteredArchive(1)
    archive.update([older])
    archive.update([duplicate, newer])
    assert archive[0].origin == "older"


def test_stores_copies_with_finite_fitness(make_individuals):
    population = make_individuals([(nan, 9), (1, 1), (inf, 0)])
    archive = ClusteredArchive()
    archive.update(population)
    population[1][0] = 7
    del population[1].fitness.values
    assert [(list(individual), individual.fitness.values) for individual in archive] == [
        ([1, 1], (1, 1))
    ]


@pytest.mark.parametrize("weights", [(1.0,), (-1.0, 1.0), (1.0, -2.0, 1.0), (1.0,) * 5])
def test_unbounded_archive_matches_deap_pareto_front(make_individuals, weights):
    clustered, pareto_front = ClusteredArchive(None), tools.ParetoFront()
    for offspring in np.random.default_rng(0).integers(0, 9, (6, 15, len(weights))).tolist():
        for archive in clustered, pareto_front:
            archive.update(make_individuals(offspring, weights))
        assert (list(clustered), clustered.keys, clustered[-1]) == (
            list(pareto_front),
            pareto_front.keys,
            pareto_front[-1],
        )
    for archive in clustered, pareto_front:
        archive.remove(0)
    assert clustered[:] == pareto_front[:]


def test_works_as_hall_of_fame_in_deap_loop():
    creator.create("Zdt", base.Fitness, weights=(-1.0, -1.0))
    creator.create("ZdtList", list, fitness=creator.Zdt)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", benchmarks.zdt1)
    toolbox.register("select", tools.selNSGA2)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutPolynomialBounded, eta=5, low=0, up=1, indpb=0.5)
    archive = ClusteredArchive(5)
    with seeded(0):
        population = [creator.ZdtList(random.random() for _ in range(3)) for _ in range(20)]
        algorithms.eaMuPlusLambda(population, toolbox, 20, 20, 0.5, 0.5, 20, None, archive, False)
    assert len(archive) == 5
    assert hypervolume(archive, (1, 1)) > 0.45  # The optimum for 5 members is 0.57.
