import random
from functools import partial

import pytest
from deap import base, benchmarks, cma, tools

from evofeat.algorithms import (
    ClusteredArchive,
    CrossoverScheduler,
    Individual,
    clone,
    ea_averaged,
    ea_nsga2,
    ea_spea,
    ea_spea2,
    ea_strategy,
    seeded,
)

PARETO_LOOPS = ea_spea, ea_nsga2, ea_spea2


class TwoCosts(base.Fitness):
    weights = (-1.0, -1.0)


def clip_genes(individual):
    individual[:] = [min(1.0, max(0.0, gene)) for gene in individual]


def evaluate_noisy_sphere(genes):
    return (random.gauss(0, 0.01) - sum((gene - 0.3) ** 2 for gene in genes),)


class Problem:
    """A small search for a loop, with DEAP's operators."""

    def __init__(self, loop):
        self.loop, is_pareto = loop, loop in PARETO_LOOPS
        self.toolbox = toolbox = base.Toolbox()
        toolbox.register("clone", clone)
        toolbox.register("evaluate", benchmarks.zdt1 if is_pareto else evaluate_noisy_sphere)
        toolbox.register("select", tools.selTournament, tournsize=2)
        toolbox.register("mate", CrossoverScheduler() if is_pareto else tools.cxOnePoint)
        toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.2, indpb=0.3)
        toolbox.register("repair", clip_genes)
        self.strategy = cma.Strategy([0.8] * 4, 0.3, lambda_=12)
        toolbox.register("generate", self.strategy.generate, Individual)
        toolbox.register("update", self.strategy.update)
        self.archive = ClusteredArchive(8)
        with seeded(0):
            self.population = [
                Individual([random.random() for _ in range(4)], TwoCosts() if is_pareto else None)
                for _ in range(12)
            ]

    def run(self, generations=10, seed=0, **options):
        """Run until the logbook has `generations` rows."""
        options["seed"] = seed
        if self.loop is ea_strategy:
            return ea_strategy(self.toolbox, generations, **options)
        if self.loop in PARETO_LOOPS:
            options.setdefault("archive", self.archive)
        return self.loop(self.population, self.toolbox, ngen=generations - 1, **options)

    def run_and_collect(self, **options):
        """Run, and return the final state as plain values."""
        population, logbook = self.run(**options)
        members = [
            (list(individual), individual.fitness.values)
            for individual in [*population, *self.archive]
        ]
        return members, list(logbook), logbook.stop_reason, self.strategy.centroid.tolist()

    def record_evaluations(self):
        calls, evaluate = [], self.toolbox.evaluate
        self.toolbox.register(
            "evaluate", lambda individual: calls.append(list(individual)) or evaluate(individual)
        )
        return calls


@pytest.fixture(params=[ea_averaged, *PARETO_LOOPS, ea_strategy], ids=lambda loop: loop.__name__)
def make_problem(request):
    """A factory of new problems, parametrised over the loops."""
    return partial(Problem, request.param)


@pytest.fixture
def averaged_problem():
    return Problem(ea_averaged)


@pytest.fixture
def spea_problem():
    return Problem(ea_spea)


@pytest.fixture
def strategy_problem():
    return Problem(ea_strategy)


@pytest.fixture
def make_individuals():
    """A factory of individuals whose genes are their objectives, maximised by default."""

    def build_individuals(values, weights=None):
        fitness = type("Fitness", (base.Fitness,), {"weights": weights or (1.0,) * len(values[0])})
        return [Individual(value, fitness(tuple(value))) for value in values]

    return build_individuals
