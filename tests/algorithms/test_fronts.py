from itertools import combinations
from math import nan

import numpy as np
import pytest

from evofeat.algorithms import best_front, hypervolume


def test_hypervolume_matches_worked_values(make_individuals):
    front = make_individuals([(1, 2), (3, 5), (9, 9), (nan, 1)], weights=(-10.0, 1.0))
    assert hypervolume(front, (4, 0)) == pytest.approx(3 * 2 + 1 * 3)
    assert hypervolume(front, (4, 0), ideal=(0, 5)) == pytest.approx(9 / 20)
    assert hypervolume([], (4, 0)) == 0


@pytest.mark.parametrize("k", [1, 2, 4])
def test_best_front_is_optimal_for_two_objectives(make_individuals, k):
    x, y = np.sort(np.random.default_rng(k).random((2, 11)))
    front = make_individuals(np.column_stack([x, y[::-1]]).tolist())
    best = max(combinations(front, k), key=lambda subset: hypervolume(subset, (0, 0)))
    assert best_front([*front, *make_individuals([(0.001, 0.001), (nan, 2)])], k, (0, 0)) == list(
        best
    )


def test_best_front_is_near_optimal_for_many_points(make_individuals):
    front = make_individuals([(x, 1 - x) for x in np.random.default_rng(0).random(3000)])
    chosen = best_front(front, 9, (0, 0))
    assert len(chosen) == 9
    assert hypervolume(chosen, (0, 0)) == pytest.approx(0.45, abs=1e-4)  # equal spacing


def test_best_front_removes_least_contributor_for_three_objectives(make_individuals):
    points = np.random.default_rng(0).random((8, 3))
    front = make_individuals((points / np.linalg.norm(points, axis=1, keepdims=True)).tolist())
    best = max(combinations(front, 7), key=lambda subset: hypervolume(subset, (0, 0, 0)))
    assert best_front(front, 7, (0, 0, 0)) == list(best)
    assert best_front(front, 30) == front
    assert best_front([], 3) == []
