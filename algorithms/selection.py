"""Parent selection: each of DEAP's selections receives the kind of fitness that it assumes."""

import random
from collections.abc import Callable
from inspect import unwrap

import numpy as np
from deap import tools
from deap.base import Fitness
from deap.tools.emo import assignCrowdingDist

from evofeat.algorithms.archive import spea_fitness
from evofeat.algorithms.errors import InputError
from evofeat.algorithms.operators import draw_tournament_winners, tournament
from evofeat.algorithms.protocols import Archive, Population, Selection
from evofeat.algorithms.runtime.scoring import drop_failed_individuals
from evofeat.algorithms.runtime.slots import unwrap_partial

_PROPORTIONAL_SELECTIONS = tools.selRoulette, tools.selStochasticUniversalSampling
_MULTI_OBJECTIVE_SELECTIONS = (
    tools.selNSGA2,
    tools.selNSGA3,
    tools.selSPEA2,
    tools.selTournamentDCD,
    tools.selLexicase,
    tools.selEpsilonLexicase,
    tools.selAutomaticEpsilonLexicase,
)


class ScalarFitness(Fitness):
    """An algorithm's scalar fitness, such as SPEA's, which is minimised."""

    weights = (-1.0,)

    def __init__(self, value: float = np.inf) -> None:
        self.wvalues = (-value,)


class ProportionalFitness(Fitness):
    """`1 / (1 + value)` of a scalar fitness, which is maximised and never negative."""

    weights = (1.0,)

    def __init__(self, value: float = np.inf) -> None:
        self.wvalues = (1 / (1 + value),)


def select_by_strength(population: Population, archive: Archive, select: Selection) -> Population:
    """Return `len(population)` parents from the population and the archive, in shuffled pairs.

    Parameters
    ----------
    population : list of individuals
    archive : archive
    select : callable
        A DEAP selection, called as `select(individuals, k)`. While it runs, each fitness is
        replaced by its `spea_fitness`, because DEAP would compare objectives lexicographically.
        Roulette selections get `1 / (1 + spea_fitness)` instead. DEAP's multi-objective and
        lexicase selections, and any with the attribute `uses_objectives = True`, get the
        objectives.
    """
    strengths = np.concatenate(spea_fitness(population, archive))
    return select_by_scalar_fitness([*population, *archive], strengths, select, len(population))


def select_by_scalar_fitness(
    candidates: Population, values: np.ndarray, select: Selection, count: int
) -> Population:
    """Return `count` parents in shuffled pairs, as `select_by_strength` does for any `values`."""
    function, keywords = unwrap_partial(select)
    if function is tournament:  # gives the same result without replacing each fitness
        winners = draw_tournament_winners((-values).tolist(), count, **keywords)
        parents = [candidates[i] for i in winners]
    elif _uses_objectives(function):
        parents = select_parents(candidates, select, count)
    else:
        is_proportional = unwrap(function) in _PROPORTIONAL_SELECTIONS
        fitness_class = ProportionalFitness if is_proportional else ScalarFitness
        original_fitnesses = [individual.fitness for individual in candidates]
        try:
            for individual, value in zip(candidates, values.tolist(), strict=True):
                individual.fitness = fitness_class(value)
            parents = select_parents(candidates, select, count)
        finally:
            for individual, fitness in zip(candidates, original_fitnesses, strict=True):
                individual.fitness = fitness
    # Without shuffling, a sorted selection would always give the first crossover the best parents.
    paired_count = count // 2 * 2
    keys = [random.random() for _ in range(count // 2)]
    pair_starts = (2 * np.argsort(keys, kind="stable")).tolist()
    shuffled = list(parents)
    shuffled[:paired_count:2] = [parents[i] for i in pair_starts]
    shuffled[1:paired_count:2] = [parents[i + 1] for i in pair_starts]
    return shuffled


def select_parents(candidates: Population, select: Selection, count: int) -> Population:
    """Return `select(candidates, count)`, after meeting or checking DEAP's preconditions."""
    function = unwrap(unwrap_partial(select)[0])
    if function is tools.selTournamentDCD:
        return _select_by_crowding(candidates, select, count)
    if function in _PROPORTIONAL_SELECTIONS:
        candidates = drop_failed_individuals(candidates) or candidates
        values = [individual.fitness.values[0] for individual in candidates]
        if not any(np.isfinite(values) & np.not_equal(values, 0)):  # no basis for a preference
            return random.choices(candidates, k=count)
        if candidates[0].fitness.weights[0] < 0 or min(values) < 0:
            raise InputError(
                f"{function.__name__} needs a maximised fitness that is never negative, or it "
                "prefers the wrong individuals; use selTournament, or transform the fitness"
            )
    parents = list(select(candidates, count))
    if len(parents) != count:
        raise InputError(f"select must return k={count} individuals, got {len(parents)}")
    return parents


def _uses_objectives(function: Callable[..., object]) -> bool:
    return (
        getattr(function, "uses_objectives", False)
        or isinstance(function, tools.selNSGA3WithMemory)
        or unwrap(function) in _MULTI_OBJECTIVE_SELECTIONS
    )


def _select_by_crowding(candidates: Population, select: Selection, count: int) -> Population:
    """Call `selTournamentDCD`, which needs `crowding_dist` and a `k` that is a multiple of 4."""
    if len(candidates) < 4:
        raise InputError("selTournamentDCD needs at least 4 individuals; use selTournament")
    for front in tools.sortNondominated(candidates, len(candidates)):
        assignCrowdingDist(front)
    parents: Population = []
    while len(parents) < count:
        parents += select(candidates, len(candidates) // 4 * 4)
    return parents[:count]
