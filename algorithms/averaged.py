"""The genetic algorithm with averaged fitness of Vignolo et al., section 3.3."""

from copy import copy
from operator import attrgetter
from typing import Unpack

from deap.base import Toolbox
from deap.tools import Logbook

from evofeat.algorithms.breeding import check_variation
from evofeat.algorithms.protocols import Archive, Population, StatisticsLike, Survival
from evofeat.algorithms.runtime.options import Options
from evofeat.algorithms.runtime.run import Run
from evofeat.algorithms.runtime.scoring import summarise_fitness, update_hall_of_fame
from evofeat.algorithms.runtime.slots import get_operator
from evofeat.algorithms.schedules import CrossoverScheduler
from evofeat.algorithms.selection import select_parents
from evofeat.algorithms.variation import keep_elite, vary


def ea_averaged(
    population: Population,
    toolbox: Toolbox,
    cxpb: float = 0.9,
    mutpb: float = 0.12,
    ngen: int = 300,
    stats: StatisticsLike | None = None,
    halloffame: Archive | None = None,
    **options: Unpack[Options],
) -> tuple[Population, Logbook]:
    """Evolve `population` in place, evaluating every individual again in each generation.

    This is the algorithm of Vignolo et al., section 3.3, for noisy scores. With
    `AveragedFitness`, an unchanged individual's fitness is the mean of its scores. With a plain
    fitness it is the latest score.

    Parameters
    ----------
    population : list of individuals
    toolbox : Toolbox
        Provides `evaluate`, `select`, `mate` and `mutate`. Optional slots: `repair(individual)`;
        `resample(generation)`, called at the start of each generation; and
        `survive(parents, offspring)`, by default `keep_elite`. Any other `survive` receives
        parents and offspring that were all evaluated in the current generation. If `mate` is a
        `CrossoverScheduler`, a copy of it rewards the crossovers whose children enter the best
        quarter of the population.
    cxpb : float, default=0.9
        The probability that a pair is crossed.
    mutpb : float, default=0.12
        The probability that a child is mutated.
    ngen : int, default=300
        The number of generations after the initial one.
    stats : Statistics, default=None
        As in DEAP's `eaSimple`.
    halloffame : HallOfFame, default=None
        As in DEAP's `eaSimple`, but an entry that is evaluated again takes the new fitness.
    **options
        See `Options`.

    Returns
    -------
    population : list of individuals
    logbook : Logbook
        Has the columns `gen`, `nevals`, `best` and `mean`, a `quota_<crossover>` for each
        crossover of a scheduler, and a `stop_reason`.
    """
    check_variation(toolbox, population, cxpb, mutpb)
    scheduler = None
    if isinstance(mate := get_operator(toolbox, "mate"), CrossoverScheduler):
        toolbox = copy(toolbox)
        scheduler = toolbox.mate = mate.copy(len(population))
    with Run(toolbox, ngen + 1, stats, **options) as run:
        # Each generation begins with `toolbox.resample`, which redraws the training and
        # validation partitions. The run ends after `ngen` generations, or on `patience`.
        for generation in run:
            # Copies, so that an interrupted generation leaves the population's fitness unchanged.
            survivors = [toolbox.clone(individual) for individual in population]
            quotas = scheduler.get_quota_columns() if scheduler else {}
            if generation == 0:
                run.score(survivors)
            else:
                # Selection, crossover and mutation. An altered chromosome loses its scores.
                if scheduler:  # Otherwise a child that is not crossed would inherit an origin.
                    for individual in (*population, *survivors):
                        individual.origin = None
                with run.seeded():
                    parents = select_parents(population, toolbox.select, len(population))
                    offspring = vary(parents, toolbox, cxpb, mutpb)
                altered = [child for child in offspring if not child.fitness.valid]
                # Elitism, then evaluation. An unaltered chromosome averages its scores.
                survivors = select_and_score_survivors(survivors, offspring, toolbox, run)
                if scheduler:
                    scheduler.update(_find_successful_children(altered, survivors))
            population[:] = survivors
            update_hall_of_fame(halloffame, population)
            run.record(population, **summarise_fitness(population), **quotas)
    return population, run.logbook


def select_and_score_survivors(
    parents: Population, offspring: Population, toolbox: Toolbox, run: Run
) -> Population:
    """Return the next population, every member of which was evaluated in this generation."""
    survive: Survival = get_operator(toolbox, "survive", keep_elite)
    if survive is keep_elite:  # It ignores the offspring's fitness, so only survivors need a score.
        survivors = keep_elite(parents, offspring)
        run.score(survivors)
        return survivors
    run.score(parents + offspring)
    with run.seeded(1):
        return survive(parents, offspring)


def _find_successful_children(children: Population, population: Population) -> Population:
    """Return the `children` in the best quarter of `population`, which stands in for an archive."""
    ranked = sorted(population, key=attrgetter("fitness"), reverse=True)
    child_ids = set(map(id, children))
    return [member for member in ranked[: (len(ranked) + 3) // 4] if id(member) in child_ids]
