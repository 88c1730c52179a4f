"""NSGA-II and SPEA2, with the options, checkpoints and crossover scheduling of `ea_spea`."""

from collections.abc import Callable
from functools import partial
from typing import Unpack

import numpy as np
from deap.base import Toolbox
from deap.tools import Logbook

from evofeat.algorithms.archive import find_finite_indices, get_weighted_values
from evofeat.algorithms.pareto_loop import ParetoOptions, run_pareto_loop
from evofeat.algorithms.protocols import Archive, Population, Selection
from evofeat.algorithms.selection import select_by_scalar_fitness
from evofeat.algorithms.survival import (
    compute_nsga2_fitness,
    compute_spea2_fitness,
    select_nsga2_survivors,
    select_spea2_survivors,
)


def ea_nsga2(
    population: Population, toolbox: Toolbox, ngen: int = 100, **options: Unpack[ParetoOptions]
) -> tuple[Population, Logbook]:
    """Evolve `population` in place with NSGA-II (Deb et al., 2002).

    Parameters
    ----------
    population : list of individuals
    toolbox : Toolbox
        As in `ea_spea`, except that survival is always `select_nsga2_survivors`. `select` sees a
        scalar fitness that orders the population by rank and then by crowding distance.
    ngen : int, default=100
        The number of generations after the initial one.
    **options
        The keyword arguments of `ea_spea`. Here `mutation_rate` defaults to None, and `archive`
        to a `PopulationFront`. Another archive is logged and rewards crossovers, but provides
        no parents.

    Returns
    -------
    population : list of individuals
    logbook : Logbook
        As in `ea_spea`.
    """
    select = partial(_select_from_population, compute_nsga2_fitness)
    return run_pareto_loop(population, toolbox, ngen, select, select_nsga2_survivors, **options)


def ea_spea2(
    population: Population, toolbox: Toolbox, ngen: int = 100, **options: Unpack[ParetoOptions]
) -> tuple[Population, Logbook]:
    """Evolve `population` in place with SPEA2 (Zitzler, Laumanns and Thiele, 2001).

    `population` is SPEA2's fixed-size archive, and each generation has as many offspring.

    Parameters
    ----------
    population : list of individuals
    toolbox : Toolbox
        As in `ea_spea`, except that survival is always `select_spea2_survivors`. `select` sees
        SPEA2's raw fitness plus density, computed among the survivors.
    ngen : int, default=100
        The number of generations after the initial one.
    **options
        As in `ea_nsga2`.

    Returns
    -------
    population : list of individuals
    logbook : Logbook
        As in `ea_spea`.
    """
    select = partial(_select_from_population, compute_spea2_fitness)
    return run_pareto_loop(population, toolbox, ngen, select, select_spea2_survivors, **options)


def _select_from_population(
    compute_fitness: Callable[[np.ndarray], np.ndarray],
    population: Population,
    archive: Archive,
    select: Selection,
) -> Population:
    costs = -get_weighted_values(population)
    finite, values = find_finite_indices(costs), np.full(len(population), np.inf)
    if len(finite):
        values[finite] = compute_fitness(costs[finite])
    return select_by_scalar_fitness(population, values, select, len(population))
