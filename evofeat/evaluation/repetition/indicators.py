"""Hypervolume and IGD+ of repeated runs, on one scale for all of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import moocore
import numpy as np
import pandas as pd

from evofeat.algorithms.errors import InputError
from evofeat.algorithms.fronts import FrontHistory, compute_hypervolume

_MAX_POOLED_POINTS = 1000


@dataclass(frozen=True)
class RunResult:
    """One run's variant name, seed, logbook rows, fronts and fitness weights."""

    name: str
    seed: int
    history: pd.DataFrame
    fronts: FrontHistory | None
    weights: Sequence[float] | None

    def get_fronts(self) -> list[np.ndarray]:
        """Return the objective values of each logged generation's front."""
        if self.fronts is None:
            return []
        weights = self.fronts.weights
        return [
            points.reshape(-1, len(weights)) / weights
            for points in self.fronts.points[: len(self.history)]
        ]


def share_reference_point(
    results: Sequence[RunResult], reference: Sequence[float] | None, ideal: Sequence[float] | None
) -> tuple[float, ...] | None:
    """Recompute each history's hypervolume for one reference point, and return that point.

    The volumes are normalised by `ideal`, or by the ideal point that all runs have. None is
    returned, and the logged values stay, for hand-written loops, which keep no fronts, and for runs
    that each define the scale of their objectives by their own reference and ideal points.
    """
    fronts = [result.fronts for result in results if result.fronts is not None]
    references = {tuple(front.reference) for front in fronts if front.reference is not None}
    has_default_reference = any(front.has_default_reference for front in fronts)
    if len(fronts) < len(results):
        if reference is not None or has_default_reference or len(references) > 1:
            name = next(result.name for result in results if result.fronts is None)
            raise InputError(
                f"the variant {name!r} logs its own hypervolume, which cannot be recomputed; "
                "pass the reference point that it uses to every ea_spea call, not to repeat"
            )
        return None
    directions = {tuple(np.sign(front.weights)) for front in fronts}
    if len(directions) > 1:
        raise InputError("the variants differ in the number or direction of their objectives")
    ideals = {None if front.ideal is None else tuple(front.ideal) for front in fronts}
    if reference is None:
        if not references or (len(ideals) > 1 and None not in ideals and not has_default_reference):
            return None
        signs = np.array(directions.pop())
        reference = (signs * np.min(signs * list(references), axis=0)).tolist()
    if ideal is None and len(ideals) == 1:
        ideal = ideals.pop()
    for result, front in zip(results, fronts, strict=True):
        result.history["hypervolume"] = [
            compute_hypervolume(points, front.weights, reference, ideal)
            for points in front.points[: len(result.history)]
        ]
    return tuple(reference)


def collect_final_fronts(results: Sequence[RunResult]) -> pd.DataFrame:
    """Return the table of `Repetition.fronts`."""
    rows = [
        {"variant": result.name, "seed": result.seed}
        | {f"objective_{number}": value for number, value in enumerate(point, start=1)}
        for result in results
        for front in result.get_fronts()[-1:]
        for point in front.tolist()
    ]
    return pd.DataFrame(rows)


def add_igd_plus(
    results: Sequence[RunResult], weights: Sequence[float], true_front: np.ndarray | None
) -> None:
    """Add an `igd_plus` column to each history, in the objectives' units.

    Without `true_front`, the target is the non-dominated points of all final fronts together.
    """
    is_maximised = [weight > 0 for weight in weights]
    target = true_front
    if target is None:
        pooled = np.concatenate([result.get_fronts()[-1] for result in results])
        target = np.unique(moocore.filter_dominated(pooled, maximise=is_maximised), axis=0)
        target = target[:: 1 + len(target) // _MAX_POOLED_POINTS]
    elif target.ndim != 2 or target.shape[1] != len(weights) or not len(target):
        raise InputError(f"front must have shape (n_points, {len(weights)}), got {target.shape}")
    for result in results:
        result.history["igd_plus"] = [
            moocore.igd_plus(front, target, maximise=is_maximised) if len(front) else np.inf
            for front in result.get_fronts()
        ]
