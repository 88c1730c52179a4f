import moocore
import numpy as np
import pytest
from deap import tools

from evofeat.algorithms import (
    ClusteredArchive,
    prune_by_shifted_distance,
    select_nsga2_survivors,
    select_shifted_survivors,
    select_spea2_survivors,
)
from evofeat.algorithms.survival import compute_spea2_fitness

SURVIVALS = select_nsga2_survivors, select_spea2_survivors, select_shifted_survivors


def draw_front(size, objective_count, seed):
    points = np.random.default_rng(seed).random((size, objective_count))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


@pytest.mark.parametrize("weights", [(-1.0, -1.0), (1.0, -2.0), (1.0, 1.0, -1.0)])
@pytest.mark.parametrize("seed", range(4))
def test_nsga2_matches_deap(make_individuals, weights, seed):
    values = np.random.default_rng(seed).random((60, len(weights))).tolist()
    individuals = make_individuals(values, weights)
    survivors = select_nsga2_survivors(individuals[:30], individuals[30:])
    expected = tools.selNSGA2(individuals, 30)
    # Either may break a tie between extreme points, whose crowding distance is infinite.
    differing = [each for each in survivors + expected if (each in survivors) != (each in expected)]
    assert len(survivors) == 30
    assert all(each.fitness.crowding_dist == np.inf for each in differing)


@pytest.mark.parametrize("objective_count", [2, 3])
def test_spea2_truncation_matches_deap(make_individuals, objective_count):
    individuals = make_individuals(draw_front(40, objective_count, 0).tolist())
    survivors = select_spea2_survivors(individuals[:15], individuals[15:])
    assert sorted(survivors) == sorted(tools.selSPEA2(individuals, 15))


def test_spea2_fitness_matches_worked_values():
    # The strengths are 2, 2, 1 and 0. The density uses the second nearest neighbour.
    costs = np.array([[0.0, 3], [4, 0], [4, 3], [8, 6]])
    second_distances = np.array([5, 5, 4, np.hypot(4, 6)])
    expected = np.array([0, 0, 4, 5]) + 1 / (second_distances + 2)
    assert compute_spea2_fitness(costs) == pytest.approx(expected)


@pytest.mark.parametrize("objective_count", [2, 3, 5])
def test_shifted_pruning_matches_direct_definition(objective_count):
    points = draw_front(40, objective_count, 1)
    ordered = np.sort(points, axis=0)
    scaled, expected = points / (ordered[-5] - ordered[4]), list(range(40))
    while len(expected) > 12:
        losses = [
            min(np.linalg.norm((scaled[i] - scaled[j]).clip(0)) for j in expected if j != i)
            for i in expected
        ]
        del expected[np.argmin(losses)]
    assert prune_by_shifted_distance(points, 12).tolist() == expected
    scales = 10.0 ** np.arange(objective_count)
    assert prune_by_shifted_distance(points * scales, 12).tolist() == expected


def test_archive_prunes_with_given_function(make_individuals):
    archive = ClusteredArchive(3, prune_by_shifted_distance)
    archive.update(make_individuals([[0, 10], [5, 5], [5.1, 1], [10, 0]]))
    assert archive.items == [[10, 0], [5, 5], [0, 10]]
    assert archive.points.tolist() == archive.items


@pytest.mark.parametrize("survive", SURVIVALS)
@pytest.mark.parametrize("objective_count", [1, 2, 4])
def test_no_survivor_is_dominated_by_discarded_individual(
    make_individuals, survive, objective_count
):
    values = np.random.default_rng(0).integers(0, 4, (40, objective_count)).astype(float)
    individuals = make_individuals(values.tolist())
    survivor_ids = set(map(id, survive(individuals[:20], individuals[20:])))
    is_kept = np.array([id(each) in survivor_ids for each in individuals])
    assert is_kept.sum() == 20
    for point in values[is_kept]:
        rivals = np.vstack([point, values[~is_kept]])
        assert moocore.is_nondominated(rivals, maximise=True, keep_weakly=True)[0]


@pytest.mark.parametrize("survive", SURVIVALS)
def test_failed_individuals_are_chosen_last(make_individuals, survive):
    failed = [-np.inf, -np.inf]
    individuals = make_individuals([failed, failed, [0, 1], failed, [-9, -9]])
    assert survive(individuals[:3], individuals[3:]) == [[0, 1], [-9, -9], failed]
    assert survive(individuals[:1], individuals[1:]) == [[0, 1]]
