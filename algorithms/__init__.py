"""The DEAP extension: loops, operators, an archive and a fitness, each usable alone."""

# Lazy, because every module of evofeat imports this package through `algorithms.errors`.
lazy from evofeat.algorithms.archive import ClusteredArchive, PopulationFront, spea_fitness
lazy from evofeat.algorithms.averaged import ea_averaged
lazy from evofeat.algorithms.baselines import ea_nsga2, ea_spea2
lazy from evofeat.algorithms.batch_operators import (
    cross_simulated_binary,
    cross_uniform,
    mutate_bits,
    mutate_polynomial,
)
lazy from evofeat.algorithms.batching import batch_crossover, batch_mutation, stack_genes
lazy from evofeat.algorithms.fronts import best_front, hypervolume
lazy from evofeat.algorithms.individuals import (
    AveragedFitness,
    BitString,
    Individual,
    RealVector,
    clone,
)
lazy from evofeat.algorithms.operators import flip_bits, one_point, tournament, two_point, uniform
lazy from evofeat.algorithms.parallel.toolbox_map import LoggingPool, joblib_map
lazy from evofeat.algorithms.protocols import Population
lazy from evofeat.algorithms.runtime.checkpoint import Checkpoint, CheckpointError
lazy from evofeat.algorithms.runtime.options import Callback, Options
lazy from evofeat.algorithms.runtime.run import Interrupted, Run
lazy from evofeat.algorithms.runtime.seeding import derive_seed, seeded
lazy from evofeat.algorithms.runtime.slots import register_operators
lazy from evofeat.algorithms.schedules import CROSSOVERS, CrossoverScheduler, decaying_mutation_rate
lazy from evofeat.algorithms.selection import select_by_strength
lazy from evofeat.algorithms.spea import ea_spea
lazy from evofeat.algorithms.strategy import ea_strategy
lazy from evofeat.algorithms.survival import (
    prune_by_shifted_distance,
    select_nsga2_survivors,
    select_shifted_survivors,
    select_spea2_survivors,
)
lazy from evofeat.algorithms.variation import keep_elite, keep_offspring, vary

__all__ = [
    "CROSSOVERS",
    "AveragedFitness",
    "BitString",
    "Callback",
    "Checkpoint",
    "CheckpointError",
    "ClusteredArchive",
    "CrossoverScheduler",
    "Individual",
    "Interrupted",
    "LoggingPool",
    "Options",
    "Population",
    "PopulationFront",
    "RealVector",
    "Run",
    "batch_crossover",
    "batch_mutation",
    "best_front",
    "clone",
    "cross_simulated_binary",
    "cross_uniform",
    "decaying_mutation_rate",
    "derive_seed",
    "ea_averaged",
    "ea_nsga2",
    "ea_spea",
    "ea_spea2",
    "ea_strategy",
    "flip_bits",
    "hypervolume",
    "joblib_map",
    "keep_elite",
    "keep_offspring",
    "mutate_bits",
    "mutate_polynomial",
    "one_point",
    "prune_by_shifted_distance",
    "register_operators",
    "seeded",
    "select_by_strength",
    "select_nsga2_survivors",
    "select_shifted_survivors",
    "select_spea2_survivors",
    "spea_fitness",
    "stack_genes",
    "tournament",
    "two_point",
    "uniform",
    "vary",
]
