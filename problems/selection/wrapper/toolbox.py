"""DEAP toolboxes for wrapper selection."""

from functools import partial
from itertools import cycle

import numpy as np
from deap.base import Toolbox

from evofeat.algorithms import BitString, CrossoverScheduler, Population, uniform
from evofeat.algorithms.schedules import CROSSOVERS
from evofeat.problems.selection.toolbox import mask_toolbox
from evofeat.problems.selection.wrapper.constraints import Constraints
from evofeat.problems.selection.wrapper.objectives import (
    CrossValidator,
    ErrorFitness,
    ErrorObjective,
    WrapperFitness,
)
from evofeat.problems.selection.wrapper.operators import RankGuidedOperators, cross_linked
from evofeat.problems.selection.wrapper.problem import WrapperProblem


def make_wrapper_toolbox(problem: WrapperProblem) -> Toolbox:
    """Build an `ea_spea` toolbox that minimises error and size, guided by the rankings."""
    constraints = problem.objectives.constraints
    operators = RankGuidedOperators(constraints, problem.gene_ranks, problem.links)
    toolbox = mask_toolbox(
        constraints.n_genes,
        problem.objectives,
        fitness=WrapperFitness,
        start=partial(_make_initial_masks, problem),
        repair=operators.repair,
    )
    toolbox.register("mutate", operators.mutate, indpb=0.0)
    if problem.links:
        crossovers = {
            name: partial(cross_linked, crossover, problem.links)
            for name, crossover in CROSSOVERS.items()
        }
        toolbox.register("mate", CrossoverScheduler(crossovers))
    return toolbox


def make_ga_toolbox(n_features: int, validator: CrossValidator) -> Toolbox:
    """Build an `ea_averaged` toolbox for the wrapper GA of Sidorov et al. (section 5)."""
    evaluate = ErrorObjective(validator, Constraints(n_features, 1, n_features))
    toolbox = mask_toolbox(n_features, evaluate, fitness=ErrorFitness)
    toolbox.register("mate", uniform)
    toolbox.unregister("survive")
    return toolbox


def _make_initial_masks(problem: WrapperProblem, n: int) -> Population:
    """Return each ranking's prefix at each initial size, then the rankings in turn at others."""
    constraints, sizes = problem.objectives.constraints, problem.initial_sizes
    prefixes = [(ranking, size) for size in dict.fromkeys(sizes) for ranking in problem.rankings]
    # Error falls fastest at small sizes, so the sizes are spaced quadratically.
    n_remaining = max(0, n - len(prefixes))
    roots = np.linspace(constraints.min_size**0.5, sizes[-1] ** 0.5, n_remaining, endpoint=False)
    prefixes += zip(cycle(problem.rankings), np.round(roots**2).astype(int).tolist())
    return [
        BitString(constraints.build_top_ranked_mask(ranking, size), WrapperFitness())
        for ranking, size in prefixes[:n]
    ]
