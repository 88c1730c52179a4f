"""Remove each of the papers' four additions in turn, and test what the search loses.

The crossover scheduler, the decaying mutation rate and the archive's clustering are measured by
the hypervolume of SPEA's archive. Averaged fitness is measured by the noise-free score of the
individual that the search considers best.
"""

import argparse
import random
from functools import partial

from deap import base, tools
from sklearn.datasets import make_classification

from evofeat import repeat
from evofeat.algorithms import (
    CROSSOVERS,
    AveragedFitness,
    BitString,
    ClusteredArchive,
    CrossoverScheduler,
    decaying_mutation_rate,
    ea_averaged,
    ea_spea,
    one_point,
    tournament,
    uniform,
)
from evofeat.problems import (
    make_dtlz_toolbox,
    make_knapsack_toolbox,
    make_onemax_toolbox,
    make_zdt_toolbox,
)
from evofeat.problems.selection import Criteria, mask_toolbox

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--jobs", type=int, default=1)
parser.add_argument("--quick", action="store_true")
args = parser.parse_args()
generations, seeds = (2, 2) if args.quick else (100, 20)


class LastScore(base.Fitness):
    weights = (1.0,)


def make_selection_toolbox():
    """Return the problem of Sidorov et al. on a synthetic table of their size."""
    X, y = make_classification(500, 384, n_informative=60, n_classes=7, random_state=0)
    criteria = Criteria(X, y)
    toolbox = mask_toolbox(X.shape[1], criteria)
    toolbox.reference, toolbox.ideal = criteria.reference, criteria.ideal
    return toolbox


def prune_randomly(points, count):
    return random.Random(points.tobytes()).sample(range(len(points)), count)


def run_spea(toolbox, seed, *, mate=None, penalty=None, decay=True, prune=None):
    is_real = hasattr(toolbox, "low")
    crossovers = {**CROSSOVERS, "sbx": toolbox.mate} if is_real else CROSSOVERS
    toolbox.register("mate", mate or CrossoverScheduler(crossovers, penalty=penalty))
    population = toolbox.population(100)
    floor = 1 / len(population[0])
    rate = partial(decaying_mutation_rate, floor=floor) if decay else floor
    archive = ClusteredArchive(30, prune)
    return ea_spea(population, toolbox, generations, archive=archive, mutation_rate=rate, seed=seed)


def run_averaged(toolbox, seed, *, fitness_class=AveragedFitness):
    toolbox.register("select", tournament, tournsize=4)
    toolbox.register("mate", one_point)
    population = [BitString(bits, fitness_class()) for bits in toolbox.population(30)]
    stats = tools.Statistics()
    stats.register("ones", lambda population: sum(tools.selBest(population, 1)[0]))
    return ea_averaged(population, toolbox, ngen=generations, stats=stats, seed=seed)


def print_ablation(runs):
    """Print the medians, and the tests of the complete algorithm against each variant."""
    print(runs.summary["median"].unstack(sort=False).round(4).to_string(), end="\n\n")
    tests = runs.tests.query("first == 'complete'")
    columns = ["problem", "second", "difference", "p_holm", "a12"]
    print(tests[columns].round(4).to_string(index=False), end="\n\n")


variants = {
    "complete": run_spea,
    "equal quotas": partial(run_spea, penalty=0),
    "uniform crossover": partial(run_spea, mate=uniform),
    "constant mutation": partial(run_spea, decay=False),
    "random pruning": partial(run_spea, prune=prune_randomly),
}
problems = {
    "IA/IE": make_selection_toolbox(),
    "knapsack": make_knapsack_toolbox(),
    "ZDT1": make_zdt_toolbox(1),
    "DTLZ2": make_dtlz_toolbox(2),
}
print_ablation(repeat(variants, problems=problems, seeds=seeds, n_jobs=args.jobs))

variants = {"complete": run_averaged, "last score": partial(run_averaged, fitness_class=LastScore)}
problems = {f"OneMax, noise {noise}": make_onemax_toolbox(noise=noise) for noise in (0.3, 1, 3, 10)}
print_ablation(repeat(variants, problems=problems, seeds=seeds, metric="ones", n_jobs=args.jobs))
