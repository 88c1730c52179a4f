"""SPEA's outer set and strength fitness (Zitzler and Thiele, 1999)."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import chain, repeat
from math import dist
from typing import Any

import moocore
import numpy as np
from deap.base import Fitness
from numpy.typing import ArrayLike
lazy from scipy.cluster.hierarchy import linkage
lazy from scipy.spatial.distance import pdist

from evofeat.algorithms.errors import InputError
from evofeat.algorithms.individuals import BitString, Individual, RealVector, clone
from evofeat.algorithms.protocols import IndividualLike, Population


class ClusteredArchive:
    """The non-dominated individuals seen, reduced by clustering. It can replace `ParetoFront`.

    This is the outer set of Sidorov et al., section 4.1, step 3. Members are copies, in DEAP's
    order with the best first. Among individuals with equal fitness the oldest is kept, and an
    individual whose fitness is not finite is never added. Distances are between weighted values,
    so the fitness's `weights` can bring the objectives to one scale.

    Parameters
    ----------
    maxsize : int or None, default=30
        The maximum number of members. None means no limit.
    prune : callable, default=None
        Replaces the clustering. `prune(points, maxsize)` receives the weighted values of too many
        non-dominated individuals, oldest first, and returns the indices of those to keep.
    """

    def __init__(
        self,
        maxsize: int | None = 30,
        prune: Callable[[np.ndarray, int], ArrayLike] | None = None,
    ) -> None:
        if maxsize is not None and maxsize < 1:
            raise InputError(f"maxsize must be >= 1 or None, got {maxsize}")
        self.maxsize = maxsize
        self._prune = prune or find_cluster_representatives
        self.clear()

    def update(self, population: Iterable[IndividualLike]) -> None:
        """Add the non-dominated individuals, remove dominated members, and cluster to `maxsize`.

        Parameters
        ----------
        population : iterable of individuals
        """
        individuals = list(population)
        if not individuals:
            return
        members, points, _ = self._state
        candidates, new_points = members + individuals, get_weighted_values(individuals)
        points = np.concatenate([points, new_points]) if members else new_points
        kept = _find_finite_front(points)
        if self.maxsize is not None and len(kept) > self.maxsize:
            kept = kept[np.sort(self._prune(points[kept], self.maxsize))]
        old_count = len(members)
        members = [
            candidates[i] if i < old_count else _copy_individual(candidates[i])
            for i in kept.tolist()
        ]
        self._set_members(members, points[kept])

    def clear(self) -> None:
        """Remove every member."""
        self._set_members([], np.empty((0, 0)))

    def insert(self, individual: IndividualLike) -> None:
        """Update the archive with one individual.

        Parameters
        ----------
        individual : individual
        """
        self.update([individual])

    def remove(self, index: int) -> None:
        """Remove one member.

        Parameters
        ----------
        index : int
            Its index in `items`.
        """
        members, points, order = self._state
        row = order[index]
        self._set_members(members[:row] + members[row + 1 :], np.delete(points, row, axis=0))

    @property
    def items(self) -> Population:
        """The members, best first."""
        members, _, order = self._state
        return [members[i] for i in order.tolist()]

    @property
    def points(self) -> np.ndarray:
        """The weighted values of `items`, with shape (n_members, n_objectives)."""
        _, points, order = self._state
        sorted_points: np.ndarray = points.take(order, axis=0)
        return sorted_points

    @property
    def keys(self) -> list[Fitness]:
        """The members' fitnesses, worst first as in `ParetoFront`."""
        return [member.fitness for member in reversed(self.items)]

    def __len__(self) -> int:
        return len(self._state[0])

    def __getitem__(self, index: int | slice) -> Any:
        return self.items[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items)

    def _set_members(self, members: Population, points: np.ndarray) -> None:
        """Store the members and their weighted values, oldest first, and the order of `items`."""
        order = np.lexsort(-points.T[::-1]) if members else np.arange(0)
        # One attribute holds all three, so that Ctrl-C cannot leave them inconsistent.
        self._state: tuple[Population, np.ndarray, np.ndarray] = members, points, order


class PopulationFront(ClusteredArchive):
    """The non-dominated individuals of the current population, for use as a loop's `archive`.

    With an elitist `survive`, the population itself holds the front, so nothing needs to be
    copied or clustered.
    """

    def __init__(self) -> None:
        super().__init__(None)

    def update(self, population: Iterable[IndividualLike]) -> None:
        """Replace the members with the non-dominated individuals, which are not copied.

        Parameters
        ----------
        population : iterable of individuals
        """
        individuals = list(population)
        points = get_weighted_values(individuals)
        kept = _find_finite_front(points)
        self._set_members([individuals[i] for i in kept.tolist()], points.take(kept, axis=0))


def spea_fitness(
    population: Sequence[IndividualLike], archive: Iterable[IndividualLike]
) -> tuple[np.ndarray, np.ndarray]:
    """Return SPEA's fitness (Zitzler and Thiele, 1999). Lower is better.

    A member *covers* an individual if it dominates it or has equal objective values.

    Parameters
    ----------
    population : sequence of individuals
    archive : iterable of individuals

    Returns
    -------
    population_fitness : ndarray of shape (n_individuals,)
        1 plus the strengths of the members that cover each individual, or infinity if its
        objective values are not finite.
    archive_fitness : ndarray of shape (n_members,)
        Each member's strength: the number of individuals that it covers, divided by
        `n_individuals + 1`.
    """
    points = get_weighted_values(population)
    members = get_weighted_values(archive).reshape(-1, points.shape[1])
    columns = np.ascontiguousarray(points.T)
    covers = members[:, :1] >= columns[0]
    for objective in range(1, len(columns)):
        covers &= members[:, objective, None] >= columns[objective]
    covers = covers.astype(float)  # The products of these small integers are exact.
    counts = covers @ np.ones(len(points))
    sums = counts @ covers
    fitness = 1 + sums / (len(points) + 1)
    if not (is_finite := np.isfinite(points)).all():
        fitness[~is_finite.all(axis=1)] = np.inf
    return fitness, counts / (len(points) + 1)


def get_weighted_values(individuals: Iterable[IndividualLike]) -> np.ndarray:
    """Return `wvalues`, in which higher is better, with shape (n_individuals, n_objectives)."""
    if isinstance(individuals, ClusteredArchive):
        return individuals.points
    rows = [individual.fitness.wvalues for individual in individuals]
    if not rows or not all(rows):
        return np.array(rows, dtype=float)
    return np.fromiter(chain.from_iterable(rows), float).reshape(len(rows), -1)  # twice as fast


def find_finite_indices(points: np.ndarray) -> np.ndarray:
    """Return the indices of the rows whose values are all finite."""
    is_finite = np.isfinite(points)
    return np.arange(len(points)) if is_finite.all() else np.flatnonzero(is_finite.all(axis=1))


def find_nondominated_indices(points: np.ndarray) -> np.ndarray:
    """Return the indices of the maximised `points` that are non-dominated; of equals, the first."""
    if not len(points):
        return np.arange(0)
    front = np.flatnonzero(moocore.is_nondominated(-points, keep_weakly=True))
    if len(set(points[front, 0].tolist())) == len(front):
        return front
    front = front[np.lexsort(points[front].T)]  # stable, so equal points stay in index order
    is_first = np.append(True, (points[front[1:]] != points[front[:-1]]).any(axis=1))
    indices: np.ndarray = np.sort(front[is_first])
    return indices


def find_cluster_representatives(points: np.ndarray, cluster_count: int) -> list[int]:
    """Cluster `points` by average linkage, and return the index of each cluster's medoid.

    This is the clustering of Sidorov et al., section 4.1, step 3. The medoid has the lowest mean
    distance to the cluster's other points; a tie goes to the lowest index.
    """
    point_count, rows = len(points), points.tolist()
    clusters = {i: [i] for i in range(point_count)}
    merges = linkage(pdist(points), "average")[: point_count - cluster_count, :2].astype(int)
    for label, (first, second) in enumerate(merges.tolist(), start=point_count):
        clusters[label] = clusters.pop(first) + clusters.pop(second)
    return sorted(
        min(cluster) if len(cluster) <= 2 else _find_medoid(rows, cluster)
        for cluster in clusters.values()
    )


def _find_medoid(rows: list[list[float]], cluster: list[int]) -> int:
    members = [rows[i] for i in cluster]
    distance_sums = [sum(map(dist, repeat(row), members, strict=False)) for row in members]
    # The tolerance makes sums that differ only by rounding count as a tie.
    threshold = min(distance_sums) * (1 + 1e-12)
    return min(i for i, total in zip(cluster, distance_sums, strict=True) if total <= threshold)


def _find_finite_front(points: np.ndarray) -> np.ndarray:
    finite = find_finite_indices(points)
    indices: np.ndarray = finite[find_nondominated_indices(points.take(finite, axis=0))]
    return indices


def _copy_individual(individual: IndividualLike) -> IndividualLike:
    """Return a deep copy, as DEAP's archives do, using `clone` for classes with flat genes."""
    is_flat = type(individual) in (BitString, Individual, RealVector)
    return clone(individual) if is_flat else deepcopy(individual)
