"""A hand-written SPEA loop on `creator` individuals: maximise ones and leading zeros."""

import random

from deap import base, creator, tools

from evofeat.algorithms import (
    ClusteredArchive,
    CrossoverScheduler,
    clone,
    decaying_mutation_rate,
    spea_fitness,
)

creator.create("TwoCounts", base.Fitness, weights=(1.0, 1.0))
creator.create("Pattern", list, fitness=creator.TwoCounts)


def count_ones_and_leading_zeros(bits):
    return sum(bits), [*bits, 1].index(1)


random.seed(0)
population = [creator.Pattern(random.choices([0, 1], k=16)) for _ in range(60)]
archive, scheduler = ClusteredArchive(8), CrossoverScheduler(size=60)
for t in range(100):
    for individual in population:
        individual.fitness.values = count_ones_and_leading_zeros(individual)
    archive.update(population)
    scheduler.update(archive)

    population_fitness, archive_fitness = spea_fitness(population, archive)
    candidates = [
        *zip(population_fitness, population, strict=True),
        *zip(archive_fitness, archive, strict=True),
    ]
    parents = [min(random.sample(candidates, 2), key=lambda pair: pair[0])[1] for _ in range(60)]
    population = scheduler.breed(parents, clone)
    for child in population:
        tools.mutFlipBit(child, decaying_mutation_rate(t, floor=1 / 16))

for member in archive:
    print("".join(map(str, member)), member.fitness.values)
print(scheduler.quotas)
