import pickle
from itertools import product

import moocore
import numpy as np
import pytest

from evofeat.algorithms import BitString, PopulationFront, ea_averaged, ea_nsga2, seeded
from evofeat.algorithms.errors import InputError
from evofeat.problems import (
    make_dtlz_toolbox,
    make_knapsack_toolbox,
    make_onemax_toolbox,
    make_zdt_toolbox,
)


def check_front(toolbox, optimal_genes, tolerance):
    """The front must be non-dominated, and near the non-dominated points of `optimal_genes`."""
    points = moocore.filter_dominated(np.array([toolbox.evaluate(x) for x in optimal_genes]))
    assert moocore.is_nondominated(toolbox.front.round(12), keep_weakly=True).all()
    assert moocore.avg_hausdorff_dist(points, toolbox.front) < tolerance
    assert np.all(np.less(toolbox.front, toolbox.reference))


@pytest.mark.parametrize("number", [1, 2, 3, 4, 6])
def test_zdt_front_is_attained_by_optimal_genes(number):
    toolbox = make_zdt_toolbox(number)
    zeros = [0.0] * (len(toolbox.individual()) - 1)
    check_front(toolbox, [[x, *zeros] for x in np.linspace(0, 1, 3001).tolist()], 0.002)


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_dtlz_front_is_attained_by_optimal_genes(number):
    toolbox = make_dtlz_toolbox(number)
    grid = np.linspace(0, 1, 40) ** (0.01 if number == 4 else 1)
    halves = [0.5] * (len(toolbox.individual()) - 2)
    check_front(toolbox, [[*pair, *halves] for pair in product(grid.tolist(), repeat=2)], 0.02)


def test_zdt4_has_published_bounds():
    toolbox = make_zdt_toolbox(4)
    with seeded(0):
        genes = np.array(toolbox.population(300))
    assert genes.min(axis=0).round().tolist() == toolbox.low == [0] + [-5] * 9
    assert genes.max(axis=0).round().tolist() == toolbox.up == [1] + [5] * 9


@pytest.mark.parametrize("objective_count", [2, 3])
def test_knapsack_front_equals_exhaustive_search(objective_count):
    toolbox = make_knapsack_toolbox(13, objective_count, seed=3)
    knapsack, subsets = toolbox.knapsack, np.array(list(product([0, 1], repeat=13)))
    profits = subsets[subsets @ knapsack.weights <= knapsack.capacity] @ knapsack.profits
    expected = sorted(moocore.filter_dominated(profits, maximise=True).tolist())
    assert sorted(toolbox.front.tolist()) == expected
    with seeded(0):
        population, archive = toolbox.population(30), PopulationFront()
    ea_nsga2(population, toolbox, 40, archive=archive, seed=0)
    assert (np.array(population) @ knapsack.weights <= knapsack.capacity).all()
    found = [member.fitness.values for member in archive]
    assert moocore.igd_plus(found, toolbox.front, maximise=True) < 5


def test_onemax_noise_is_gaussian_and_fixed_within_generation():
    toolbox, scores = make_onemax_toolbox(8, noise=3), []
    with seeded(0):
        for generation in range(1000):
            toolbox.resample(generation)
            scores += toolbox.evaluate(BitString([1, 1, 0, 0, 1, 0, 1, 1]))
    assert toolbox.evaluate([1, 1, 0, 0, 1, 0, 1, 1]) == (scores[-1],)
    assert (np.mean(scores), np.std(scores)) == pytest.approx((5, 3), abs=0.25)


def test_onemax_search_reaches_optimum():
    toolbox = make_onemax_toolbox(20, noise=0.5)
    with seeded(0):
        population = toolbox.population(40)
    ea_averaged(population, toolbox, mutpb=0.5, ngen=40, seed=0)
    assert max(map(sum, population)) == toolbox.optimum == 20


def test_toolbox_and_individuals_can_be_pickled():
    toolbox = pickle.loads(pickle.dumps(make_dtlz_toolbox(2, 5)))
    individual = toolbox.individual()
    individual.fitness.values = toolbox.evaluate(individual)
    restored = pickle.loads(pickle.dumps(individual))
    assert (restored, restored.fitness.values) == (individual, individual.fitness.values)


@pytest.mark.parametrize(
    ("make_toolbox", "arguments", "message"),
    [
        (make_zdt_toolbox, [5], "number must be one of 1, 2, 3, 4, 6"),
        (make_dtlz_toolbox, [2, 4, 3], "n_genes must be an integer >= 4"),
        (make_knapsack_toolbox, [500], "n_items must be an integer from 3 to 100"),
        (make_onemax_toolbox, [10, -1], "noise must be >= 0"),
    ],
)
def test_rejects_invalid_arguments(make_toolbox, arguments, message):
    with pytest.raises(InputError, match=message):
        make_toolbox(*arguments)
