"""IGD+ and CPU time of the multi-objective loops beside pymoo's NSGA-II, at equal evaluations."""

import argparse
import time
from collections.abc import Callable
from copy import copy
from functools import partial
from importlib.metadata import version

import moocore
import numpy as np
import pandas as pd
from deap import tools
from deap.base import Toolbox
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.optimize import minimize
from pymoo.problems import get_problem

from evofeat.algorithms import (
    ClusteredArchive,
    PopulationFront,
    ea_nsga2,
    ea_spea,
    ea_spea2,
    seeded,
    select_shifted_survivors,
    stack_genes,
    tournament,
)
from evofeat.problems import make_dtlz_toolbox, make_zdt_toolbox

POPULATION_SIZE = 100
BASELINE = "pymoo"
PROBLEMS = {f"zdt{number}": partial(make_zdt_toolbox, number) for number in (1, 2, 3, 4, 6)} | {
    f"dtlz{number}": partial(make_dtlz_toolbox, number) for number in (1, 2)
}


class PymooEvaluator:
    """pymoo's vectorised objective functions, so that both libraries pay the same for them."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def __call__(self, individual):
        return self.batch([individual])[0]

    def batch(self, individuals):
        outputs = {}
        self.problem._evaluate(stack_genes(individuals), outputs)
        return outputs["F"]


def run_pymoo(toolbox: Toolbox, problem: Problem, evaluations: int, seed: int) -> np.ndarray:
    return minimize(problem, NSGA2(POPULATION_SIZE), ("n_eval", evaluations), seed=seed).F


def run_loop(
    configure: Callable,
    toolbox: Toolbox,
    problem: Problem,
    evaluations: int,
    seed: int,
    keep_evaluator: bool = False,
) -> np.ndarray:
    """Run the loop that `configure(toolbox)` returns with its archive, and return the front."""
    toolbox = copy(toolbox)
    if not keep_evaluator:
        toolbox.register("evaluate", PymooEvaluator(problem))
    loop, archive = configure(toolbox)
    with seeded(seed):
        population = toolbox.population(POPULATION_SIZE)
    loop(population, toolbox, evaluations, archive=archive, seed=seed, max_evaluations=evaluations)
    return np.array([member.fitness.values for member in archive])


def configure_recommended(toolbox: Toolbox):
    toolbox.register("select", tournament, tournsize=4)
    toolbox.register("survive", select_shifted_survivors)
    return partial(ea_spea, mutation_rate=None), PopulationFront()


def configure_deap_operators(toolbox: Toolbox):
    bounds = {"low": toolbox.low, "up": toolbox.up}
    indpb = 1 / len(toolbox.low)
    toolbox.register("mate", tools.cxSimulatedBinaryBounded, eta=15, **bounds)
    toolbox.register("mutate", tools.mutPolynomialBounded, eta=20, indpb=indpb, **bounds)
    return configure_recommended(toolbox)


def configure_spea(toolbox: Toolbox):
    return partial(ea_spea, mutation_rate=None), ClusteredArchive(POPULATION_SIZE)


METHODS = {
    BASELINE: run_pymoo,
    "recommended": partial(run_loop, configure_recommended),
    "deap_evaluator": partial(run_loop, configure_recommended, keep_evaluator=True),
    "deap_operators": partial(run_loop, configure_deap_operators),
    "nsga2": partial(run_loop, lambda _: (ea_nsga2, PopulationFront())),
    "spea2": partial(run_loop, lambda _: (ea_spea2, PopulationFront())),
    "spea": partial(run_loop, configure_spea),
}


def measure_problem(name: str, methods: list[str], evaluations: int, seed_count: int) -> list[dict]:
    """Return one row per method and seed. The methods take turns, after one short warm-up run."""
    toolbox, rows = PROBLEMS[name](), []
    problem = get_problem(name, n_var=len(toolbox.low))
    for method in methods:
        METHODS[method](toolbox, problem, 3 * POPULATION_SIZE, 0)
    for seed in range(seed_count):
        for method in methods:
            start_time = time.process_time()
            front = METHODS[method](toolbox, problem, evaluations, seed)
            seconds = time.process_time() - start_time
            igd_plus = moocore.igd_plus(front, toolbox.front)
            rows.append({"problem": name, "method": method, "igd": igd_plus, "seconds": seconds})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not used: the problems are generated")
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--evaluations", type=int, default=25_000)
    parser.add_argument("--seeds", type=int, default=11)
    args = parser.parse_args()
    methods = list(dict.fromkeys([BASELINE, *args.methods]))
    runs = pd.DataFrame(
        [*measure_problem(name, methods, args.evaluations, args.seeds) for name in args.problems]
    )
    groups = runs.groupby(["problem", "method"], sort=False)
    seconds = groups["seconds"].median().unstack(sort=False)
    tables = {
        "Median IGD+": groups["igd"].median().unstack(sort=False),
        "Worst IGD+": groups["igd"].max().unstack(sort=False),
        "Median CPU seconds": seconds,
        "Speed relative to pymoo": seconds.rdiv(seconds[BASELINE], axis=0),
    }
    print(f"pymoo {version('pymoo')}, {args.evaluations:,} evaluations, {args.seeds} seeds")
    for title, table in tables.items():
        print(f"\n{title}\n{table.to_string(float_format='{:.3g}'.format)}")


if __name__ == "__main__":
    main()
