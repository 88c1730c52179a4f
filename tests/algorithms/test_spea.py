import random
from functools import partial

import numpy as np
import pytest
from deap import base, benchmarks, creator, tools

from evofeat.algorithms import (
    CROSSOVERS,
    AveragedFitness,
    ClusteredArchive,
    CrossoverScheduler,
    Individual,
    decaying_mutation_rate,
    ea_spea,
    hypervolume,
    seeded,
)


def compute_front(evaluate, objective_count):
    name = f"Objectives{objective_count}"
    creator.create(name, base.Fitness, weights=(-1.0,) * objective_count)
    creator.create(f"With{name}", list, fitness=getattr(creator, name))
    bounds = {"eta": 10, "low": 0, "up": 1}
    toolbox = base.Toolbox()
    toolbox.register("evaluate", evaluate)
    toolbox.register("select", tools.selTournament, tournsize=2)
    crossovers = {**CROSSOVERS, "sbx": partial(tools.cxSimulatedBinaryBounded, **bounds)}
    toolbox.register("mate", CrossoverScheduler(crossovers))
    toolbox.register("mutate", tools.mutPolynomialBounded, **bounds)
    with seeded(0):
        individual_class = getattr(creator, f"With{name}")
        population = [individual_class(random.random() for _ in range(6)) for _ in range(40)]
    archive = ClusteredArchive(20)
    rate = partial(decaying_mutation_rate, floor=0.15)
    ea_spea(population, toolbox, 60, archive=archive, mutation_rate=rate, seed=0)
    return np.array([member.fitness.values for member in archive])


def test_converges_to_zdt1_front():
    first, second = compute_front(benchmarks.zdt1, 2).T
    assert np.median(second - (1 - np.sqrt(first))) < 0.02
    assert np.ptp(first) > 0.8


def test_converges_to_three_objective_dtlz2_front():
    front = compute_front(partial(benchmarks.dtlz2, obj=3), 3)
    assert len(front) == 20
    assert np.median(np.linalg.norm(front, axis=1)) < 1.05
    assert (np.ptp(front, axis=0) > 0.8).all()


def test_logs_rate_quotas_and_hypervolume(spea_problem):
    _, logbook = spea_problem.run(12, reference=(2, 9))
    assert logbook.select("mutation_rate") == [0, *map(decaying_mutation_rate, range(11))]
    assert {sum(row[f"quota_{name}"] for name in CROSSOVERS) for row in logbook} == {12}
    assert logbook[-1]["archive_size"] == len(spea_problem.archive)
    assert logbook[-1]["hypervolume"] == hypervolume(spea_problem.archive, (2, 9))


def test_quota_moves_to_better_crossover(spea_problem):
    def cross_optimally(first, second):
        for child in first, second:
            child[:] = [random.random(), 0, 0, 0]  # A point of the true front.
        return first, second

    def cross_badly(first, second):
        first[1:] = second[1:] = [1, 1, 1]
        return first, second

    scheduler = CrossoverScheduler([cross_badly, cross_optimally], social_card=2)
    spea_problem.toolbox.register("mate", scheduler)
    _, logbook = spea_problem.run(30)
    assert (
        logbook.select("quota_cross_optimally") == [6] * 6 + [7] * 5 + [8] * 5 + [9] * 5 + [10] * 9
    )
    assert scheduler.quotas == {
        "cross_badly": 50,
        "cross_optimally": 50,
    }  # only a copy was modified


def test_passes_documented_arguments_to_operators(spea_problem):
    rates, crossed = [], []

    def select(candidates, k):
        assert len(candidates) == 12 + len(spea_problem.archive)
        strengths = [individual.fitness.values for individual in candidates]
        assert all(s >= (1,) for s in strengths[:12])
        assert all(s < (1,) and len(s) == 1 for s in strengths[12:])
        return tools.selTournament(candidates, k, 2)

    spea_problem.toolbox.register("select", select)
    spea_problem.toolbox.register("mate", lambda a, b: crossed.append(1) or tools.cxTwoPoint(a, b))
    spea_problem.toolbox.register(
        "mutate", lambda individual, indpb: rates.append(indpb) or (individual,), indpb=9
    )
    population, _ = spea_problem.run(3, mutation_rate=lambda t: 0.5 + t)
    assert rates == [0.5] * 12 + [1.5] * 12
    assert len(crossed) == 12
    assert all(
        individual.fitness.values == benchmarks.zdt1(individual)
        for individual in [*population, *spea_problem.archive]
    )


def test_accepts_deap_pareto_front_and_custom_survival(spea_problem):
    front, minima = tools.ParetoFront(), []
    spea_problem.toolbox.register("survive", lambda old, new: tools.selNSGA2(old + new, 12))
    callbacks = [
        lambda population, _: minima.append(min(individual[0] for individual in population))
    ]
    _, logbook = spea_problem.run(15, archive=front, callbacks=callbacks)
    assert minima == sorted(minima, reverse=True)  # NSGA-II keeps the extreme points.
    assert logbook.select("hypervolume") == sorted(logbook.select("hypervolume"))
    assert logbook[-1]["archive_size"] == len(front)


def test_resampling_averages_archive_fitness(spea_problem):
    class Averaged(AveragedFitness):
        weights = (-1.0, -1.0)

    shifts = []
    spea_problem.population = [Individual([0.5, 0.5], Averaged()) for _ in range(4)]
    spea_problem.toolbox.register("resample", shifts.append)
    spea_problem.toolbox.register("evaluate", lambda individual: (shifts[-1], 1))
    hall_of_fame = ClusteredArchive(None)
    _, logbook = spea_problem.run(5, mutation_rate=lambda t: 0, halloffame=hall_of_fame)
    assert (
        spea_problem.archive[0].fitness.values
        == hall_of_fame[0].fitness.values
        == pytest.approx((2, 1))
    )
    assert logbook.select("nevals") == [4, 5, 5, 5, 5]
