"""The loop for ask-and-tell strategies such as CMA-ES."""

from typing import Unpack

from deap.base import Toolbox
from deap.tools import Logbook

from evofeat.algorithms.protocols import Archive, Population, StatisticsLike
from evofeat.algorithms.runtime.options import Options
from evofeat.algorithms.runtime.run import Run
from evofeat.algorithms.runtime.scoring import summarise_fitness, update_hall_of_fame


def ea_strategy(
    toolbox: Toolbox,
    ngen: int = 100,
    stats: StatisticsLike | None = None,
    halloffame: Archive | None = None,
    **options: Unpack[Options],
) -> tuple[Population, Logbook]:
    """Sample from a strategy, evaluate the samples and update it, like `eaGenerateUpdate`.

    Parameters
    ----------
    toolbox : Toolbox
        Provides `generate()`, `evaluate` and `update(population)`. The optional
        `resample(generation)` is called at the start of each generation.
    ngen : int, default=100
        The number of updates. With 0 nothing is evaluated.
    stats : Statistics, default=None
        As in DEAP's `eaSimple`.
    halloffame : HallOfFame, default=None
        As in DEAP's `eaSimple`.
    **options
        See `Options`.

    Returns
    -------
    population : list of individuals
        The last evaluated samples. The strategy itself holds the distribution's mean.
    logbook : Logbook
        Has the columns `gen`, `nevals`, `best` and `mean`, and a `stop_reason`.
    """
    population: Population = []
    with Run(toolbox, ngen, stats, **options) as run:
        for _ in run:
            with run.seeded():
                samples = toolbox.generate()
            run.score(samples)
            population = samples
            with run.seeded(1):
                toolbox.update(population)
            update_hall_of_fame(halloffame, population)
            run.record(population, **summarise_fitness(population))
    return population, run.logbook
