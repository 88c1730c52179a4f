from functools import partial

import moocore
import pytest

from evofeat.algorithms import (
    CrossoverScheduler,
    PopulationFront,
    batch_crossover,
    ea_nsga2,
    ea_spea,
    ea_spea2,
    keep_offspring,
    seeded,
    select_nsga2_survivors,
    select_shifted_survivors,
    select_spea2_survivors,
)
from evofeat.problems import make_zdt_toolbox


def solve_zdt(loop, toolbox, generations, **options):
    with seeded(0):
        population = toolbox.population(40)
    return loop(population, toolbox, generations, seed=0, **options)


@pytest.mark.parametrize(
    ("loop", "survive"),
    [
        (ea_nsga2, keep_offspring),  # The baselines ignore the slot.
        (ea_spea2, keep_offspring),
        (partial(ea_spea, mutation_rate=None), select_nsga2_survivors),
        (partial(ea_spea, mutation_rate=None), select_spea2_survivors),
        (partial(ea_spea, mutation_rate=None), select_shifted_survivors),
    ],
)
def test_converges_to_whole_zdt2_front(loop, survive):
    toolbox, archive = make_zdt_toolbox(2, n_genes=6), PopulationFront()
    toolbox.register("survive", survive)
    population, logbook = solve_zdt(loop, toolbox, 100, archive=archive)
    assert moocore.igd_plus([member.fitness.values for member in archive], toolbox.front) < 0.012
    assert set(map(id, archive)) <= set(map(id, population))
    assert logbook[-1]["archive_size"] == len(archive) > 30


@pytest.mark.parametrize("loop", [ea_nsga2, ea_spea2])
def test_scheduler_rewards_useful_crossover(loop):
    toolbox = make_zdt_toolbox(1, n_genes=6)
    crossovers = {"bad": batch_crossover(lambda a, b: (a**0.01, b**0.01)), "sbx": toolbox.mate}
    toolbox.register("mate", CrossoverScheduler(crossovers, penalty=8))
    _, logbook = solve_zdt(loop, toolbox, 20)
    assert (logbook[0]["quota_bad"], logbook[-1]["quota_bad"]) == (20, 4)
