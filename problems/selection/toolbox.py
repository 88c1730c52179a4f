"""DEAP toolboxes that search feature masks with `ea_spea`."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from deap.base import Fitness, Toolbox
from numpy.typing import ArrayLike

from evofeat.algorithms import (
    CrossoverScheduler,
    Population,
    clone,
    cross_uniform,
    flip_bits,
    keep_offspring,
    tournament,
)
from evofeat.algorithms.errors import check_choice
from evofeat.algorithms.schedules import CROSSOVERS
from evofeat.problems.numerics.array_types import IndexArray
from evofeat.problems.selection.filter.criteria import Criteria
from evofeat.problems.selection.masks import (
    CriteriaFitness,
    Mask,
    mutate_ranked_masks,
    ranked_masks,
    repair_mask,
    repair_masks,
    select_parents_by_size,
    uniform_mask,
)

type Initialiser = Callable[[int], Population]
type Repair = Callable[[Mask], Mask]


def make_toolbox(
    X: ArrayLike,
    y: ArrayLike,
    *,
    init: str = "ranked",
    mutation: str = "ranked",
    standardise: bool = True,
    n_jobs: int | None = None,
    owners: IndexArray | None = None,
) -> Toolbox:
    """Build the toolbox of Sidorov et al. (section 4.1), whose evaluator is `Criteria`.

    Constant features are never selected.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
        The features.
    y : array of shape (n_samples,)
        The class labels.
    init : {"ranked", "uniform"}, default="ranked"
        "uniform" is the paper's initialisation, in which each mask has about half the features.
        "ranked" starts from the top-ranked features at all sizes.
    mutation : {"ranked", "flip"}, default="ranked"
        "flip" is the paper's bit-flip mutation. "ranked" also rebuilds masks from the features
        that rank best at them, and mates masks of similar size.
    standardise : bool, default=True
        Scale each feature to unit variance before computing the criteria.
    n_jobs : int, default=None
        The number of threads for large batches.
    owners : int array of shape (n_features,), default=None
        The bit of each feature, as in `Criteria`.

    Returns
    -------
    Toolbox
        `toolbox.criteria` is the evaluator. Its `reference` and `ideal` points normalise
        hypervolume.
    """
    check_choice("init", init, ("ranked", "uniform"))
    check_choice("mutation", mutation, ("ranked", "flip"))
    criteria = Criteria(X, y, standardise, n_jobs, owners)
    n_features = len(criteria.varying)
    barred = np.flatnonzero(~criteria.varying).tolist()
    toolbox = mask_toolbox(
        n_features,
        criteria,
        start=partial(ranked_masks, criteria.ranking, n_features) if init == "ranked" else None,
        repair=partial(repair_mask, barred=barred),
    )
    if mutation == "ranked":
        toolbox.register("select", select_parents_by_size)
        toolbox.register("mate", CrossoverScheduler({**CROSSOVERS, "uniform": cross_uniform}))
        toolbox.register("repair", repair_masks, barred=barred)
        toolbox.register(
            "mutate", mutate_ranked_masks, indpb=1 / n_features, rank_features=criteria.rank_near
        )
    toolbox.criteria = criteria
    return toolbox


def mask_toolbox(
    n_bits: int,
    evaluate: Callable[[Mask], Sequence[float]],
    *,
    fitness: type[Fitness] = CriteriaFitness,
    start: Initialiser | None = None,
    repair: Repair = repair_mask,
) -> Toolbox:
    """Build a toolbox that searches masks with any evaluator.

    Parameters
    ----------
    n_bits : int
        The length of a mask.
    evaluate : callable
        Returns a mask's objectives. If it has a `batch` method, that scores whole populations.
    fitness : type, default=CriteriaFitness
        The fitness class, whose `weights` give the direction of each objective.
    start : callable, default=None
        `start(n)` returns up to `n` initial masks for `population(n)`. The rest are uniform.
    repair : callable, default=repair_mask
        Makes a mask valid in place, and returns it. It is applied to the initial masks too.
    """
    toolbox = Toolbox()
    toolbox.register("individual", _make_individual, n_bits, fitness, repair)
    toolbox.register("population", _make_population, toolbox, start, repair)
    toolbox.register("evaluate", evaluate)
    toolbox.register("clone", clone)
    toolbox.register("select", tournament, tournsize=2)
    toolbox.register("mate", CrossoverScheduler())  # equations 3 and 4
    toolbox.register("mutate", flip_bits, indpb=1 / n_bits)
    toolbox.register("repair", repair)
    toolbox.register("survive", keep_offspring)
    return toolbox


def _make_individual(n_bits: int, fitness: type[Fitness], repair: Repair) -> Mask:
    return repair(uniform_mask(n_bits, fitness))


def _make_population(
    toolbox: Toolbox, start: Initialiser | None, repair: Repair, n: int
) -> Population:
    initial_masks = [repair(mask) for mask in start(n)[:n]] if start else []
    return initial_masks + [toolbox.individual() for _ in range(n - len(initial_masks))]
