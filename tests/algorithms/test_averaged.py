import random
from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest
from deap import base, creator, tools

from evofeat.algorithms import (
    AveragedFitness,
    CrossoverScheduler,
    Individual,
    ea_averaged,
    one_point,
    seeded,
)


def test_unchanged_individual_gets_mean_of_scores(averaged_problem):
    scores, current = [0.8, 0.6, 0.7], []
    averaged_problem.population = [Individual([0.5, 0.5]) for _ in range(6)]
    averaged_problem.toolbox.register(
        "resample", lambda generation: current.append(scores[generation])
    )
    averaged_problem.toolbox.register("evaluate", lambda individual: (current[-1],))
    hall_of_fame = tools.HallOfFame(1)
    _, logbook = averaged_problem.run(3, cxpb=1, mutpb=0, halloffame=hall_of_fame)
    assert logbook.select("best") == pytest.approx([0.8, 0.7, 0.7])
    assert logbook.select("nevals") == [6, 6, 6]
    assert hall_of_fame[0].fitness.values == pytest.approx((0.7,))  # the mean, not the maximum


def test_elite_survives_and_is_evaluated_again(averaged_problem):
    generations = []

    def record_generation(population, logbook):
        generations.append([(list(individual), individual.fitness) for individual in population])

    averaged_problem.run(cxpb=1, mutpb=1, callbacks=[record_generation])
    for before, after in pairwise(generations):
        genes, fitness = max(before, key=lambda pair: pair[1])
        assert (genes, fitness.count + 1) in [(g, f.count) for g, f in after]


def test_custom_survival_receives_individuals_evaluated_this_generation(averaged_problem):
    scored, generation = defaultdict(list), []

    def survive(parents, offspring):
        assert sorted(parents + offspring) == sorted(scored[generation[-1]])
        return tools.selBest(parents + offspring, len(parents))

    averaged_problem.toolbox.register("resample", generation.append)
    averaged_problem.toolbox.register(
        "evaluate", lambda x: scored[generation[-1]].append(x) or (sum(x),)
    )
    averaged_problem.toolbox.register("survive", survive)
    _, logbook = averaged_problem.run(5)
    assert logbook.select("nevals") == [12, 24, 24, 24, 24]
    assert logbook.select("mean") == sorted(logbook.select("mean"))


@pytest.mark.parametrize(("container", "mate"), [(list, tools.cxTwoPoint), (np.ndarray, one_point)])
@pytest.mark.parametrize("fitness", [AveragedFitness, base.Fitness])
def test_solves_problem_with_creator_classes(container, mate, fitness):
    name = f"{fitness.__name__}_{container.__name__}"
    creator.create(f"Least{name}", fitness, weights=(-1.0,))
    creator.create(name, container, fitness=getattr(creator, f"Least{name}"))
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda individual: (sum(individual),))
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("mate", mate)
    toolbox.register("mutate", tools.mutFlipBit, indpb=0.1)
    with seeded(0):
        population = [getattr(creator, name)(random.choices([0, 1], k=20)) for _ in range(30)]
    hall_of_fame = tools.HallOfFame(1, similar=np.array_equal)
    result, logbook = ea_averaged(
        population, toolbox, 0.9, 0.3, 30, halloffame=hall_of_fame, seed=0
    )
    assert result is population
    assert logbook[0]["best"] > logbook[-1]["best"] == sum(hall_of_fame[0]) == 0


def test_scheduler_moves_quota_to_better_crossover(averaged_problem):
    def cross_well(first, second):
        for child in first, second:
            child[:] = [random.gauss(0.3, 0.01) for _ in child]
        return first, second

    def cross_badly(first, second):
        first[:] = second[:] = [random.uniform(0.9, 1)] * 4
        return first, second

    scheduler = CrossoverScheduler([cross_badly, cross_well], period=2)
    averaged_problem.toolbox.register("mate", scheduler)
    _, logbook = averaged_problem.run(20, cxpb=0.7)
    assert logbook.select("quota_cross_well")[:5] == [6, 6, 6, 7, 7]
    assert logbook[-1]["quota_cross_badly"] == 1
    assert averaged_problem.toolbox.mate.func is scheduler
    assert scheduler.quotas == {"cross_badly": 50, "cross_well": 50}
