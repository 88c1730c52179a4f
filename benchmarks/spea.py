"""SPEA selection compared with pymoo and stock DEAP: population 100, 100 generations, one core.

Every search calls the same `Criteria`. Our times are of a whole `fit`; the peers' are of the search
alone. Hypervolume is that of the best 30 points of each result.
The large table is EmoDB's, repeated ten times each way with noise of 0.1 standard deviations per
column. The 40-class table has 400 rows and 1,000 columns.
"""

import random
from functools import partial

import numpy as np
import pandas as pd
from deap import algorithms, base, tools
from harness import build_parser, print_table, time_interleaved
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.spea2 import SPEA2
from pymoo.core.problem import Problem
from pymoo.operators.crossover.pntx import TwoPointCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.sampling.rnd import BinaryRandomSampling
from pymoo.optimize import minimize
from wrapper_tables import load_benchmark_table

from evofeat import SPEASelector
from evofeat.algorithms import Individual, best_front, hypervolume, seeded
from evofeat.algorithms.parallel import limit_blas_threads
from evofeat.problems.selection import Criteria, CriteriaFitness

POPULATION_SIZE, FRONT_SIZE = 100, 30


def run_evofeat(X, y, generations, **settings):
    return SPEASelector(generations=generations, random_state=0, **settings).fit(X, y)


def run_pymoo(algorithm, criteria, generations):
    class Selection(Problem):
        def _evaluate(self, masks, out, *args, **kwargs):
            out["F"] = criteria.batch(masks) * [1, -1]

    problem = Selection(n_var=len(criteria.varying), n_obj=2, xl=0, xu=1, vtype=bool)
    search = algorithm(
        pop_size=POPULATION_SIZE,
        sampling=BinaryRandomSampling(),
        crossover=TwoPointCrossover(),
        mutation=BitflipMutation(),
    )
    costs = minimize(problem, search, ("n_gen", generations + 1), seed=0).F
    return [Individual([], CriteriaFitness((ia, -ie))) for ia, ie in costs]


def run_deap(criteria, generations):
    n_features = len(criteria.varying)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", criteria)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=1 / n_features)
    toolbox.register("select", tools.selSPEA2)
    with seeded(0):
        genes = [random.choices([0, 1], k=n_features) for _ in range(POPULATION_SIZE)]
        population = [Individual(bits, CriteriaFitness()) for bits in genes]
        return algorithms.eaMuPlusLambda(
            population,
            toolbox,
            POPULATION_SIZE,
            POPULATION_SIZE,
            0.7,
            0.3,
            generations,
            verbose=False,
        )[0]


def compare_searches(X, y, rounds, include_deap):
    criteria = Criteria(X, y)
    searches = {
        "SPEASelector.fit": partial(run_evofeat, X, y),
        'init="uniform"': partial(run_evofeat, X, y, init="uniform"),
        'and mutation="flip"': partial(run_evofeat, X, y, init="uniform", mutation="flip"),
        "pymoo NSGA-II": partial(run_pymoo, NSGA2, criteria),
        "pymoo SPEA2": partial(run_pymoo, SPEA2, criteria),
    }
    if include_deap:
        searches["DEAP selSPEA2"] = partial(run_deap, criteria)

    def compute_hypervolume(front):
        if isinstance(front, SPEASelector):
            return front.hypervolume_
        chosen = best_front(front, FRONT_SIZE, criteria.reference)
        return hypervolume(chosen, criteria.reference, criteria.ideal)

    for search in searches.values():
        search(2)  # Warm up imports and compiled kernels.
    jobs = {name: partial(search, 100) for name, search in searches.items()}
    rows = {
        name: (timing.cpu, f"{compute_hypervolume(timing.value):.4f}")
        for name, timing in time_interleaved(jobs, rounds).items()
    }
    table = pd.DataFrame.from_dict(rows, "index", columns=["CPU s", "hypervolume"])
    table.insert(1, "times ours", table["CPU s"] / table["CPU s"].iloc[0])
    initial = compute_hypervolume(run_evofeat(X, y, 0))
    print_table(f"{X.shape[0]} x {X.shape[1]}; the initial population has {initial:.4f}", table)


if __name__ == "__main__":
    parser = build_parser(__doc__)
    cases = ["small", "40 classes", "large"]
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--deap", action="store_true", help="include DEAP, which is far slower")
    args = parser.parse_args()
    for case in args.cases:
        X, y, _ = load_benchmark_table(args.data, case if case == "40 classes" else "EmoDB ARFF")
        if case == "large":
            X, y = np.tile(X, (10, 10)), np.tile(y, 10)
            X += np.random.default_rng(0).normal(0, 0.1, X.shape) * X.std(axis=0)
        with limit_blas_threads():
            compare_searches(X, y, args.rounds, args.deap)
