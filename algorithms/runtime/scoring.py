"""Evaluation of individuals through a toolbox, and conversion of the scores to fitness."""

from math import inf, nan

import numpy as np
from deap.base import Fitness, Toolbox

from evofeat.algorithms.individuals import have_equal_genes
from evofeat.algorithms.protocols import Archive, Population
from evofeat.algorithms.runtime.seeding import seed_shared_generators
from evofeat.algorithms.runtime.slots import get_operator, supports_batch


def compute_scores(
    toolbox: Toolbox, individuals: Population, seed: int | None = None, *stream: int
) -> np.ndarray:
    """Return scores of shape (n_individuals, n_objectives).

    The evaluator's `batch` is used if it has one and `toolbox.map` is the default. Otherwise
    `seed` and `stream` seed the global generators, from which the evaluator may draw noise.
    """
    evaluator = get_operator(toolbox, "evaluate")
    if supports_batch(evaluator) and get_operator(toolbox, "map") is map:
        scores = np.asarray(evaluator.batch(individuals), dtype=float)
    else:
        with seed_shared_generators(seed, *stream):
            scores = np.array(list(toolbox.map(toolbox.evaluate, individuals)), dtype=float)
    if scores.ndim == 1:
        scores = scores[:, None]
    objective_count = len(individuals[0].fitness.weights)
    if scores.shape != (len(individuals), objective_count):
        raise ValueError(
            f"evaluate must return {objective_count} value(s) per individual, one for each "
            f"fitness weight; got shape {scores.shape} for {len(individuals)} individuals"
        )
    return scores


def assign_fitness(individuals: Population, scores: np.ndarray) -> None:
    """Set each fitness. NaN would win DEAP's comparisons, so it becomes the worst value."""
    first_fitness = individuals[0].fitness
    if (is_nan := np.isnan(scores)).any():
        worst = -np.copysign(inf, first_fitness.weights)
        scores = np.where(is_nan.any(axis=1, keepdims=True), worst, scores)
    if type(first_fitness).values is Fitness.values:  # DEAP's setter only sets `wvalues`.
        weighted_rows = zip(*(scores * first_fitness.weights).T.tolist(), strict=True)
        for individual, wvalues in zip(individuals, weighted_rows, strict=True):
            individual.fitness.wvalues = wvalues
        return
    for individual, values in zip(individuals, scores.tolist(), strict=True):
        individual.fitness.values = tuple(values)


def summarise_fitness(population: Population) -> dict[str, float]:
    """Return the first objective's `best`, its finite `mean`, and the weighted best, `quality`."""
    best = max(individual.fitness for individual in population)
    values = np.array([individual.fitness.values[0] for individual in population])
    finite_values = values[np.isfinite(values)]
    mean = float(finite_values.mean()) if len(finite_values) else nan
    return {"quality": best.wvalues[0], "best": best.values[0], "mean": mean}


def drop_failed_individuals(population: Population) -> Population:
    """Return the individuals whose evaluation did not give NaN."""
    return [individual for individual in population if -inf not in individual.fitness.wvalues]


def update_hall_of_fame(halloffame: Archive | None, population: Population) -> None:
    """Update `halloffame`, replacing each entry whose genes were evaluated again.

    DEAP's own update would keep the highest of an individual's noisy scores.
    """
    if halloffame is None:
        return
    for index in reversed(range(len(halloffame))):
        if any(have_equal_genes(halloffame[index], individual) for individual in population):
            halloffame.remove(index)
    # Among equal genes the first is kept, so those with the most evaluations go first.
    candidates = drop_failed_individuals(population)
    candidates.sort(key=lambda individual: -getattr(individual.fitness, "count", 1))
    halloffame.update(candidates)
