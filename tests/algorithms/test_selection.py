from collections import Counter

import pytest
from deap import tools

from evofeat.algorithms import ClusteredArchive, seeded, select_by_strength, tournament
from evofeat.algorithms.errors import InputError
from evofeat.algorithms.selection import select_parents


@pytest.fixture
def population_and_archive(make_individuals):
    population = make_individuals([[0, 2], [1, 1], [2, 0], [3, 3], [4, 4], [5, 5]], (-1.0, -1.0))
    archive = ClusteredArchive()
    archive.update(population)
    return population, archive


@pytest.mark.parametrize(
    "select", [tools.selRoulette, tools.selStochasticUniversalSampling, tools.selTournamentDCD]
)
def test_selection_prefers_nondominated_individuals(select, population_and_archive):
    with seeded(0):
        parents = [*select_by_strength(*population_and_archive, select) for _ in range(300)]
    counts = Counter(map(tuple, parents))
    # The archive's copies alone would make a non-dominated point twice as likely.
    assert counts[0, 2] > 3 * counts[5, 5]
    assert all(len(parent.fitness.values) == 2 for parent in parents)


def test_multi_objective_selection_sees_objectives(population_and_archive):
    seen = []

    def select(individuals, k):
        seen.extend(individual.fitness.values for individual in individuals)
        return individuals[:k]

    select.uses_objectives = True
    select_by_strength(*population_and_archive, select)
    assert seen[:2] == [(0, 2), (1, 1)]
    parents = select_by_strength(*population_and_archive, tools.selNSGA2)
    assert sorted(parents) == [[0, 2], [0, 2], [1, 1], [1, 1], [2, 0], [2, 0]]
    assert {parent.fitness.crowding_dist for parent in parents} >= {float("inf")}


def test_tournament_fast_path_equals_general_path(population_and_archive):
    with seeded(0):
        expected = select_by_strength(*population_and_archive, lambda *args: tournament(*args))
    with seeded(0):
        assert select_by_strength(*population_and_archive, tournament) == expected


@pytest.mark.parametrize(("values", "weight"), [([1, 2], -1.0), ([-1, 2], 1.0)])
def test_rejects_roulette_that_would_prefer_worst(make_individuals, values, weight):
    population = make_individuals([[value] for value in values], (weight,))
    with pytest.raises(InputError, match=r"never negative.*use selTournament"):
        select_parents(population, tools.selRoulette, 2)


def test_roulette_handles_failed_and_all_zero_fitness(make_individuals):
    population = make_individuals([[-float("inf")], [0], [0]])
    assert select_parents(population, tools.selRoulette, 3) == [[0]] * 3


def test_rejects_wrong_parent_count(make_individuals):
    with pytest.raises(InputError, match="must return k=2 individuals, got 1"):
        select_parents(make_individuals([[1], [2]]), lambda individuals, k: individuals[:1], 2)
