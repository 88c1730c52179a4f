"""The generational loop that `ea_spea`, `ea_nsga2` and `ea_spea2` share.

The steps are numbered as in Sidorov et al., section 4.1.
"""

from collections.abc import Callable, Sequence
from typing import Unpack

from deap.base import Toolbox
from deap.tools import Logbook

from evofeat.algorithms.archive import PopulationFront
from evofeat.algorithms.breeding import Breeder, MutationRate
from evofeat.algorithms.errors import check_integer
from evofeat.algorithms.fronts import FrontHistory
from evofeat.algorithms.protocols import Archive, Population, Selection, StatisticsLike, Survival
from evofeat.algorithms.runtime.options import Options
from evofeat.algorithms.runtime.run import Run
from evofeat.algorithms.runtime.scoring import drop_failed_individuals, update_hall_of_fame
from evofeat.algorithms.survival import DETERMINISTIC_SURVIVALS
from evofeat.algorithms.variation import keep_offspring

type ParentSelection = Callable[[Population, Archive, Selection], Population]


class ParetoOptions(Options, total=False):
    """The keyword arguments of `ea_spea`, which `ea_nsga2` and `ea_spea2` accept too."""

    archive: Archive | None
    mutation_rate: MutationRate
    cxpb: float
    mutpb: float
    reference: Sequence[float] | None
    ideal: Sequence[float] | None
    stats: StatisticsLike | None
    halloffame: Archive | None


def run_pareto_loop(
    population: Population,
    toolbox: Toolbox,
    ngen: int,
    select_parents: ParentSelection,
    survive: Survival,
    *,
    archive: Archive | None = None,
    mutation_rate: MutationRate = None,
    cxpb: float = 1.0,
    mutpb: float = 1.0,
    reference: Sequence[float] | None = None,
    ideal: Sequence[float] | None = None,
    stats: StatisticsLike | None = None,
    halloffame: Archive | None = None,
    **options: Unpack[Options],
) -> tuple[Population, Logbook]:
    """Run the algorithm that `select_parents` and `survive` define. See `ea_spea`."""
    check_integer("ngen", ngen, 0)
    archive = PopulationFront() if archive is None else archive
    # A `PopulationFront` is updated after survival; any other archive receives every child.
    outer_set = None if isinstance(archive, PopulationFront) else archive
    breeder = Breeder(toolbox, population, cxpb, mutpb, mutation_rate)
    with Run(toolbox, ngen + 1, stats, **options) as run:
        fronts = run.logbook.fronts = FrontHistory(population[0].fitness.weights, reference, ideal)

        # Step 1: the initial population, which the caller generated.
        run.start_generation()
        parents: Population = []
        offspring = list(population)
        while True:
            # Step 2: evaluate the criteria.
            parents, members = evaluate_generation(offspring, parents, outer_set, toolbox, run)

            # Step 3: compose the outer set.
            update_archive(outer_set, offspring, members, halloffame)
            population[:] = _select_survivors(parents, offspring, survive, run)
            if outer_set is None:
                archive.update(population)
            volume = fronts.record_front(archive, population)
            columns = {"hypervolume": volume, "archive_size": len(archive)}
            run.record(population, volume, **columns, **breeder.get_columns())

            # Step 5: check the stop criterion. It precedes step 4, so that no offspring are
            # produced that would never be evaluated.
            if not run.start_generation():
                break

            # Step 4: selection, crossover (equations 3 and 4) and mutation (equation 5).
            breeder.adapt_operators(run.generation, archive)
            parents = [] if survive is keep_offspring else population
            with run.seeded():
                mates = select_parents(population, archive, toolbox.select)
                offspring = breeder.breed_offspring(mates)
    return population, run.logbook


def evaluate_generation(
    offspring: Population, parents: Population, archive: Archive | None, toolbox: Toolbox, run: Run
) -> tuple[Population, Population | None]:
    """Evaluate the offspring (step 2), and after resampling all that competes with them.

    Returns
    -------
    parents : list of individuals
        The parents that compete for survival.
    members : list of individuals or None
        Copies of the archive's members with new scores, or None if the toolbox does not resample.
    """
    if not hasattr(toolbox, "resample"):
        run.score([child for child in offspring if not child.fitness.wvalues])
        return parents, None
    parents, members = list(map(toolbox.clone, parents)), list(map(toolbox.clone, archive or ()))
    run.score(offspring + parents + members)
    return parents, members


def update_archive(
    archive: Archive | None,
    offspring: Population,
    members: Population | None,
    halloffame: Archive | None,
) -> None:
    """Add the non-dominated offspring to the outer set (step 3), and to `halloffame`.

    If `members` holds the archive's members with new scores, the archive is rebuilt from them.
    """
    if members is None:
        if archive is not None:
            archive.update(offspring)
        if halloffame is not None:
            halloffame.update(drop_failed_individuals(offspring))
        return
    candidates = members + offspring
    if archive is not None:
        try:
            archive.clear()
            archive.update(candidates)
        except KeyboardInterrupt:  # The caller reads the archive afterwards; it must not be empty.
            archive.update(candidates)
            raise
    update_hall_of_fame(halloffame, candidates)


def _select_survivors(
    parents: Population, offspring: Population, survive: Survival, run: Run
) -> Population:
    """Return the next population: the offspring, as published, unless parents compete."""
    if not parents:
        return offspring
    if survive in DETERMINISTIC_SURVIVALS:  # Seeding would take a tenth of a generation's time.
        return survive(parents, offspring)
    with run.seeded(1):
        return list(survive(parents, offspring))
