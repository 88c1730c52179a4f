"""The hypervolume of a front, and the subset of a front with the largest hypervolume."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import prod
from operator import sub

import moocore
import numpy as np

from evofeat.algorithms.archive import find_nondominated_indices, get_weighted_values
from evofeat.algorithms.errors import InputError
from evofeat.algorithms.protocols import IndividualLike, Population

# The exact subset selection for two objectives is quadratic in the number of points.
_MAX_EXACT_POINTS = 256


@dataclass(eq=False)
class FrontHistory:
    """Each generation's front, so that its hypervolume can be computed for any reference point.

    Attributes
    ----------
    weights : sequence of float
        The fitness weights.
    reference, ideal : sequence of float or None
        The points that the logged hypervolume used, in the objectives' units.
    points : list of ndarray of shape (n_members, n_objectives)
        The weighted objective values of each generation's front.
    has_default_reference : bool
        Whether `reference` was derived from the run's own population.
    """

    weights: Sequence[float]
    reference: Sequence[float] | None = None
    ideal: Sequence[float] | None = None
    points: list[np.ndarray] = field(default_factory=list)
    has_default_reference: bool = False

    def record_front(self, front: Iterable[IndividualLike], population: Population) -> float:
        """Append `front` and return its hypervolume. `population` sets a missing `reference`."""
        if self.reference is None:
            self.reference, self.has_default_reference = compute_reference_point(population), True
        self.points.append(get_weighted_values(front))
        return compute_hypervolume(self.points[-1], self.weights, self.reference, self.ideal)


def hypervolume(
    individuals: Iterable[IndividualLike],
    reference: Sequence[float] | None = None,
    ideal: Sequence[float] | None = None,
) -> float:
    """Return the volume of objective space that the individuals dominate.

    Parameters
    ----------
    individuals : iterable of individuals
        Those with a fitness that is not finite are ignored.
    reference : sequence of float, default=None
        The worst point, which bounds the volume. None means a tenth of each objective's range
        beyond the individuals' worst values. To compare fronts, pass the same point for each.
    ideal : sequence of float, default=None
        The best point. If it is given, the result is a fraction of the box between the two
        points. Otherwise it is in the objectives' units.
    """
    individuals = list(individuals)
    if not individuals:
        return 0.0
    reference = compute_reference_point(individuals) if reference is None else reference
    weights = individuals[0].fitness.weights
    return compute_hypervolume(get_weighted_values(individuals), weights, reference, ideal)


def compute_hypervolume(
    points: np.ndarray,
    weights: Sequence[float],
    reference: Sequence[float] | None,
    ideal: Sequence[float] | None,
) -> float:
    """Return the `hypervolume` of weighted objective values; 0 if `reference` is None."""
    if reference is None or not len(points):
        return 0.0
    offsets = _compute_offsets(points, weights, reference)
    is_inside = (offsets > 0) & (offsets < np.inf)
    if not is_inside.all():
        offsets = offsets[is_inside.all(axis=1)]
    if not len(offsets):
        return 0.0
    box_volume = 1.0 if ideal is None else abs(prod(map(sub, ideal, reference, strict=True)))
    return float(moocore.hypervolume(-offsets, ref=np.zeros(len(reference))) / box_volume)


def compute_reference_point(individuals: Sequence[IndividualLike]) -> tuple[float, ...] | None:
    """Return the point a tenth of the range beyond the worst finite values; None without any."""
    points = get_weighted_values(individuals)
    points = points[np.isfinite(points).all(axis=-1)]
    if not points.size:
        return None
    ranges = np.ptp(points, axis=0)
    worst = points.min(axis=0) - np.where(ranges > 0, ranges / 10, 1)
    return tuple((worst / individuals[0].fitness.weights).tolist())


def best_front(
    individuals: Iterable[IndividualLike], k: int, reference: Sequence[float] | None = None
) -> Population:
    """Return at most `k` non-dominated individuals, chosen by hypervolume, in their given order.

    The individuals that contribute least are removed first. For two objectives, the selection
    from the last 256 is exact.

    Parameters
    ----------
    individuals : iterable of individuals
    k : int
        The maximum number to return.
    reference : sequence of float, default=None
        As in `hypervolume`.
    """
    individuals = list(individuals)
    reference = compute_reference_point(individuals) if reference is None else reference
    if reference is None or not individuals:
        return []
    weights = individuals[0].fitness.weights
    offsets = _compute_offsets(get_weighted_values(individuals), weights, reference)
    kept = np.flatnonzero(np.isfinite(offsets).all(axis=1))
    kept = kept[find_nondominated_indices(offsets[kept])]
    offsets = offsets.clip(min=0)
    if len(kept) > k and len(reference) == 2:
        kept = kept[np.argsort(offsets[kept, 0], kind="stable")]
        kept = kept[_remove_least_contributors(offsets[kept], max(k, _MAX_EXACT_POINTS))]
        kept = kept[_select_hypervolume_subset(offsets[kept], k)]
    while len(kept) > k:
        contributions = moocore.hv_contributions(-offsets[kept], ref=np.zeros(len(reference)))
        kept = np.delete(kept, contributions.argmin())
    return [individuals[i] for i in np.sort(kept)]


def _compute_offsets(
    points: np.ndarray, weights: Sequence[float], reference: Sequence[float]
) -> np.ndarray:
    """Return by how much the weighted `points` improve on `reference`, in the objectives' units."""
    if len(weights) != len(reference):
        raise InputError(f"reference has {len(reference)} values for {len(weights)} objectives")
    offsets: np.ndarray = (points - np.multiply(weights, reference)) / np.abs(weights)
    return offsets


def _remove_least_contributors(points: np.ndarray, k: int) -> np.ndarray:
    """Greedily reduce a two-objective front, sorted by x, and return the `k` remaining indices."""
    kept = np.arange(len(points))
    while len(kept) > k:
        x, y = points[kept].T
        areas = np.diff(x, prepend=0) * -np.diff(y, append=0)
        # Removing a point changes only its neighbours' areas, so local minima are independent.
        padded = np.pad(areas, 1, constant_values=np.inf)
        minima = np.flatnonzero((areas < padded[:-2]) & (areas <= padded[2:]))
        minima = minima[np.argsort(areas[minima], kind="stable")]
        kept = np.delete(kept, minima[: min(len(kept) - k, 1 + len(minima) // 4)])
    return kept


def _select_hypervolume_subset(points: np.ndarray, k: int) -> list[int]:
    """Return the `k` indices with the largest hypervolume in a two-objective front sorted by x."""
    x, y = points.T
    # Dynamic programming. increments[j, i] is the area that point j adds after selected point i.
    is_later = np.tri(len(x), k=-1, dtype=bool)
    increments = np.where(is_later, (x[:, None] - x) * y[:, None], -np.inf)
    areas, predecessors = x * y, []
    for _ in range(k - 1):
        totals = areas + increments
        predecessors.append(totals.argmax(axis=1))
        areas = totals[np.arange(len(x)), predecessors[-1]]
    selected = [int(areas.argmax())]
    for predecessor in reversed(predecessors):
        selected.append(int(predecessor[selected[-1]]))
    return selected
