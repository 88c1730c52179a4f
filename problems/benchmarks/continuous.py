"""The ZDT and DTLZ problems of `deap.benchmarks`, with samples of their Pareto fronts."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from math import comb

import moocore
import numpy as np
from deap import benchmarks, tools
from deap.base import Toolbox

from evofeat.algorithms import Population, RealVector, cross_simulated_binary, mutate_polynomial
from evofeat.algorithms.errors import check_choice, check_integer
from evofeat.problems.benchmarks.common import WeightedFitness, attach_front, create_toolbox
from evofeat.problems.numerics.array_types import Array

type Objectives = Callable[[Sequence[float]], Sequence[float]]

_FRONT_SIZE = 1000
_ZDT_GENE_COUNTS = frozendict({1: 30, 2: 30, 3: 30, 4: 10, 6: 10})
_ZDT6_MIN_FIRST_OBJECTIVE = 0.2807753191
_DTLZ4_BIAS = 100
_MAX_OBJECTIVES = 10


def make_zdt_toolbox(number: int, n_genes: int | None = None) -> Toolbox:
    """Return a toolbox for a ZDT problem, which minimises two objectives (Zitzler et al., 2000).

    Parameters
    ----------
    number : {1, 2, 3, 4, 6}
    n_genes : int, default=None
        None means the published number: 30 for ZDT1 to ZDT3, and otherwise 10.

    Returns
    -------
    Toolbox
        Has `population(n)` of `RealVector` individuals, binary tournaments, and population-wide
        simulated binary crossover and polynomial mutation. `low` and `up` are the genes' bounds,
        `front` is a sample of the Pareto front, and `reference` and `ideal` normalise hypervolume.
    """
    check_choice("number", number, _ZDT_GENE_COUNTS)
    n_genes = _ZDT_GENE_COUNTS[number] if n_genes is None else n_genes
    check_integer("n_genes", n_genes, 2)
    objectives = getattr(benchmarks, f"zdt{number}")
    low, up = (-5.0, 5.0) if number == 4 else (0.0, 1.0)
    bounds = [0.0] + [low] * (n_genes - 1), [1.0] + [up] * (n_genes - 1)
    return _create_real_toolbox(objectives, *bounds, _sample_zdt_front(number, objectives))


def make_dtlz_toolbox(number: int, n_objectives: int = 3, n_genes: int | None = None) -> Toolbox:
    """Return a toolbox for a DTLZ problem, whose objectives are minimised (Deb et al., 2002).

    Parameters
    ----------
    number : {1, 2, 3, 4}
    n_objectives : int, default=3
        From 2 to 10.
    n_genes : int, default=None
        None means the published number: `n_objectives + 4` for DTLZ1, and otherwise
        `n_objectives + 9`.

    Returns
    -------
    Toolbox
        As in `make_zdt_toolbox`.
    """
    check_choice("number", number, (1, 2, 3, 4))
    check_integer("n_objectives", n_objectives, 2, _MAX_OBJECTIVES)
    n_genes = n_objectives + (4 if number == 1 else 9) if n_genes is None else n_genes
    check_integer("n_genes", n_genes, n_objectives)
    keywords = {"obj": n_objectives} | ({"alpha": _DTLZ4_BIAS} if number == 4 else {})
    objectives = partial(getattr(benchmarks, f"dtlz{number}"), **keywords)
    divisions = next(p for p in count(1) if comb(p + n_objectives - 1, p) >= _FRONT_SIZE)
    simplex = tools.uniform_reference_points(n_objectives, divisions)
    front = simplex / (2 if number == 1 else np.linalg.norm(simplex, axis=1, keepdims=True))
    return _create_real_toolbox(objectives, [0.0] * n_genes, [1.0] * n_genes, front)


@dataclass(frozen=True)
class _DeterministicEvaluator:
    """Has a `batch`, so that the loops do not seed the global generators for it."""

    objectives: Objectives

    def __call__(self, individual: Sequence[float]) -> tuple[float, ...]:
        return tuple(self.objectives(individual))

    def batch(self, individuals: Population) -> list[Sequence[float]]:
        return list(map(self.objectives, individuals))


def _create_real_toolbox(
    objectives: Objectives, low: list[float], up: list[float], front: Array
) -> Toolbox:
    create_individual = partial(_draw_vector, low, up, (-1.0,) * front.shape[1])
    toolbox = create_toolbox(create_individual, _DeterministicEvaluator(objectives))
    bounds = {"low": np.array(low), "up": np.array(up)}
    toolbox.register("mate", cross_simulated_binary, eta=15, **bounds)
    toolbox.register("mutate", mutate_polynomial, eta=20, indpb=1 / len(low), **bounds)
    toolbox.low, toolbox.up = low, up
    attach_front(toolbox, front, front.max(axis=0) + np.ptp(front, axis=0) / 10, front.min(axis=0))
    return toolbox


def _draw_vector(low: list[float], up: list[float], weights: tuple[float, ...]) -> RealVector:
    return RealVector(map(random.uniform, low, up, strict=True), WeightedFitness(weights))


def _sample_zdt_front(number: int, objectives: Objectives) -> Array:
    """Return points that are evenly spaced in the first objective."""
    if number == 6:
        first = np.linspace(_ZDT6_MIN_FIRST_OBJECTIVE, 1, _FRONT_SIZE)
        return np.column_stack([first, 1 - first**2])
    # The first gene is the first objective, and the others are 0. Of ZDT3, a quarter remains.
    genes = np.linspace(0, 1, _FRONT_SIZE * (4 if number == 3 else 1)).tolist()
    front: Array = moocore.filter_dominated(np.array([objectives([gene, 0.0]) for gene in genes]))
    return front
