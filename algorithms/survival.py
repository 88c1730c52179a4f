"""Elitist survival for several objectives: NSGA-II, SPEA2 and shift-based truncation.

The array functions take `costs` of shape (n_individuals, n_objectives), in which lower is better.
"""

from collections.abc import Callable
from math import isqrt

import moocore
import numpy as np
lazy from scipy.spatial.distance import cdist

from evofeat.algorithms.archive import find_finite_indices, get_weighted_values
from evofeat.algorithms.protocols import Population
lazy from evofeat.algorithms.kernels import select_by_rank_and_loss


def select_nsga2_survivors(parents: Population, offspring: Population) -> Population:
    """Return `len(parents)` individuals by NSGA-II's rank and crowding distance (Deb et al., 2002).

    Parameters
    ----------
    parents, offspring : list of individuals
        With valid fitness. Those whose fitness is not finite are chosen last.
    """
    return _select_survivors(parents, offspring, _find_nsga2_indices)


def select_spea2_survivors(parents: Population, offspring: Population) -> Population:
    """Return `len(parents)` individuals by SPEA2's environmental selection (Zitzler et al., 2001).

    Distances are between weighted values, so the fitness's `weights` set each objective's scale.

    Parameters
    ----------
    parents, offspring : list of individuals
        With valid fitness. Those whose fitness is not finite are chosen last.
    """
    return _select_survivors(parents, offspring, _find_spea2_indices)


def select_shifted_survivors(parents: Population, offspring: Population) -> Population:
    """Return `len(parents)` individuals by non-dominated rank and shift-based distance.

    The front that does not fit is reduced one individual at a time. The one removed is the one
    that another can replace with the least loss, counting only the objectives in which the other
    is worse (the shifted distance of Li, Yang and Liu, 2014). Unlike crowding distance, this also
    removes individuals that lag behind the front. It does not depend on the objectives' scales,
    and does not always keep an objective's best value.

    Parameters
    ----------
    parents, offspring : list of individuals
        With valid fitness. Those whose fitness is not finite are chosen last.
    """
    return _select_survivors(parents, offspring, _find_shifted_indices)


DETERMINISTIC_SURVIVALS = select_nsga2_survivors, select_spea2_survivors, select_shifted_survivors


def prune_by_shifted_distance(points: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of `count` points, reduced as in `select_shifted_survivors`.

    It can be the `prune` of a `ClusteredArchive`.

    Parameters
    ----------
    points : ndarray of shape (n_points, n_objectives)
        Finite weighted values, in which higher is better.
    count : int
    """
    return _find_shifted_indices(-points, min(count, len(points)))


def compute_nsga2_fitness(costs: np.ndarray) -> np.ndarray:
    """Return `rank + 1 / (2 + crowding distance)`, which sorts as NSGA-II's comparison does."""
    ranks: np.ndarray = moocore.pareto_rank(costs)
    sizes = np.bincount(ranks)
    sizes = sizes[sizes > 0]
    lasts = sizes.cumsum() - 1
    firsts = lasts - sizes + 1
    crowding, gaps = np.zeros(len(costs)), np.zeros(len(costs))
    for column in costs.T:
        order = np.lexsort((column, ranks))
        values = column[order]
        ranges = (values[lasts] - values[firsts]).repeat(sizes)
        gaps[1:-1] = values[2:] - values[:-2]
        gaps /= np.where(ranges > 0, ranges, np.inf)
        crowding[order] += gaps
        crowding[order[firsts]] = crowding[order[lasts]] = np.inf
    fitness: np.ndarray = ranks + 1 / (2 + crowding)
    return fitness


def compute_spea2_fitness(costs: np.ndarray) -> np.ndarray:
    """Return SPEA2's raw fitness plus density, which is below 1 for the non-dominated rows."""
    covers = np.ones((len(costs), len(costs)), bool)
    for column in costs.T:
        covers &= column[:, None] <= column
    dominates = covers & ~covers.T
    k = min(isqrt(len(costs)), len(costs) - 1)  # Index 0 is each row's distance to itself.
    kth_distances = np.partition(cdist(costs, costs), k, axis=1)[:, k]
    fitness: np.ndarray = dominates.sum(axis=1, dtype=float) @ dominates + 1 / (kth_distances + 2)
    return fitness


def _select_survivors(
    parents: Population,
    offspring: Population,
    find_indices: Callable[[np.ndarray, int], np.ndarray],
) -> Population:
    candidates, count = [*parents, *offspring], len(parents)
    costs = -get_weighted_values(candidates)
    finite = find_finite_indices(costs)
    if len(finite) > count:
        indices = finite[find_indices(costs.take(finite, axis=0), count)]
    else:
        indices = np.append(finite, np.setdiff1d(range(len(costs)), finite))[:count]
    return [candidates[i] for i in indices.tolist()]


def _find_nsga2_indices(costs: np.ndarray, count: int) -> np.ndarray:
    return compute_nsga2_fitness(costs).argsort(kind="stable")[:count]


def _find_spea2_indices(costs: np.ndarray, count: int) -> np.ndarray:
    front = np.flatnonzero(moocore.is_nondominated(costs, keep_weakly=True))
    if len(front) <= count:
        return compute_spea2_fitness(costs).argsort(kind="stable")[:count]
    distances = cdist(costs[front], costs[front])
    np.fill_diagonal(distances, np.inf)
    nearest, is_kept = distances.min(axis=1), np.ones(len(front), bool)
    for _ in range(len(front) - count):
        # A tie goes to the second nearest neighbour, then to the third, and so on.
        tied = np.flatnonzero(nearest == nearest.min())
        rows = np.sort(distances[tied], axis=1).tolist()
        removed = tied[rows.index(min(rows))]
        stale = np.flatnonzero(distances[removed] == nearest)
        distances[removed] = distances[:, removed] = nearest[removed] = np.inf
        nearest[stale], is_kept[removed] = distances[stale].min(axis=1), False
    return front[is_kept]


def _find_shifted_indices(costs: np.ndarray, count: int) -> np.ndarray:
    return select_by_rank_and_loss(
        np.ascontiguousarray(costs, float), moocore.pareto_rank(costs), count
    )
