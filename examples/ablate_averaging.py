"""Compare averaged fitness with the last score, by the best individual's noise-free cost.

The 8 genes, the operators and the rates are those of Vignolo et al., and the scores are noisy.
Equal genes get equal scores within a generation, as they would on one split of a data set.
"""

import argparse
import random
from collections import defaultdict
from functools import partial

from deap import base, tools

from evofeat import repeat
from evofeat.algorithms import AveragedFitness, Individual, clone, ea_averaged, one_point


class LastScore(base.Fitness):
    weights = (1.0,)


def compute_cost(genes):
    return sum((gene - 0.3) ** 2 for gene in genes)


def redraw_gene(genes):
    genes[random.randrange(len(genes))] = random.random()
    return (genes,)


def run_search(fitness_class, noise_sigma, generations, seed):
    noise = defaultdict(lambda: random.gauss(0, noise_sigma))
    toolbox = base.Toolbox()
    toolbox.register("resample", lambda generation: noise.clear())
    toolbox.register("evaluate", lambda genes: (noise[tuple(genes)] - compute_cost(genes),))
    toolbox.register("clone", clone)
    toolbox.register("select", tools.selTournament, tournsize=4)
    toolbox.register("mate", one_point)
    toolbox.register("mutate", redraw_gene)
    stats = tools.Statistics()
    stats.register("true_cost", lambda population: compute_cost(tools.selBest(population, 1)[0]))
    population = [
        Individual([random.random() for _ in range(8)], fitness_class()) for _ in range(30)
    ]
    return ea_averaged(population, toolbox, ngen=generations, stats=stats, seed=seed)


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--quick", action="store_true")
generations, seeds, n_jobs = (5, 2, 1) if parser.parse_args().quick else (100, 100, -1)

for noise_sigma in 0.01, 0.1, 0.3:
    variants = {
        "averaged": partial(run_search, AveragedFitness, noise_sigma, generations),
        "last score": partial(run_search, LastScore, noise_sigma, generations),
    }
    runs = repeat(variants, seeds=seeds, metric="true_cost", n_jobs=n_jobs)
    print(f"Noise sigma {noise_sigma}")
    print(runs.summary.round(4), runs.tests.round(4), sep="\n", end="\n\n")
