"""The self-adaptive strength Pareto evolutionary algorithm of Sidorov et al., section 4.1."""

from collections.abc import Sequence
from typing import Unpack

from deap.base import Toolbox
from deap.tools import Logbook

from evofeat.algorithms.archive import ClusteredArchive
from evofeat.algorithms.breeding import MutationRate
from evofeat.algorithms.pareto_loop import run_pareto_loop
from evofeat.algorithms.protocols import Archive, Population, StatisticsLike
from evofeat.algorithms.runtime.options import Options
from evofeat.algorithms.runtime.slots import get_operator
from evofeat.algorithms.schedules import decaying_mutation_rate
from evofeat.algorithms.selection import select_by_strength
from evofeat.algorithms.variation import keep_offspring


def ea_spea(
    population: Population,
    toolbox: Toolbox,
    ngen: int = 100,
    *,
    archive: Archive | None = None,
    mutation_rate: MutationRate = decaying_mutation_rate,
    cxpb: float = 1.0,
    mutpb: float = 1.0,
    reference: Sequence[float] | None = None,
    ideal: Sequence[float] | None = None,
    stats: StatisticsLike | None = None,
    halloffame: Archive | None = None,
    **options: Unpack[Options],
) -> tuple[Population, Logbook]:
    """Evolve `population` in place towards the Pareto front, which `archive` collects.

    This is the five-step algorithm of Sidorov et al., section 4.1.

    Parameters
    ----------
    population : list of individuals
    toolbox : Toolbox
        Provides `evaluate`; `select`, as in `select_by_strength`; `mate`, one crossover or a
        `CrossoverScheduler`, which is copied; and `mutate`. Optional slots: `repair(individual)`;
        `survive(parents, offspring)`, by default `keep_offspring`; and `resample(generation)`,
        after which every individual and archive member is evaluated again.
    ngen : int, default=100
        The number of generations after the initial one.
    archive : archive, default=None
        Pass a `ClusteredArchive`, a `PopulationFront` or DEAP's `ParetoFront` to obtain the
        front. None means `ClusteredArchive(30)`.
    mutation_rate : callable, float or None, default=decaying_mutation_rate
        The `indpb` that `mutate` receives: a function of `t` = 0, 1, ..., where 0 is for the
        first offspring, or a constant. None keeps the registered `indpb`. A mutation without an
        `indpb` parameter is called without a schedule.
    cxpb : float, default=1.0
        The probability that a pair is crossed.
    mutpb : float, default=1.0
        The probability that a child is passed to `mutate`.
    reference : sequence of float, default=None
        The reference point of the logged `hypervolume`. None means a point just beyond the
        initial population's worst values, which differs between runs.
    ideal : sequence of float, default=None
        Normalises the logged hypervolume, as in `hypervolume`.
    stats : Statistics, default=None
        As in DEAP's `eaSimple`.
    halloffame : archive, default=None
        As in DEAP's `eaSimple`. `ClusteredArchive(None)` keeps every non-dominated individual.
    **options
        See `Options`. `patience` monitors the archive's hypervolume.

    Returns
    -------
    population : list of individuals
    logbook : Logbook
        Has the columns `gen`, `nevals`, `hypervolume`, `archive_size`, and the `mutation_rate`
        and each `quota_<crossover>` that produced the generation. Its attributes are
        `stop_reason`, and `fronts`, a `FrontHistory` of the archive.
    """
    return run_pareto_loop(
        population,
        toolbox,
        ngen,
        select_by_strength,
        get_operator(toolbox, "survive", keep_offspring),
        archive=ClusteredArchive() if archive is None else archive,
        mutation_rate=mutation_rate,
        cxpb=cxpb,
        mutpb=mutpb,
        reference=reference,
        ideal=ideal,
        stats=stats,
        halloffame=halloffame,
        **options,
    )
