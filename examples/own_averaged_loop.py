"""Averaged fitness in a hand-written DEAP loop: OneMax with strong noise."""

import random

from deap import base, creator, tools

from evofeat.algorithms import AveragedFitness, vary

creator.create("Bits", list, fitness=AveragedFitness)
toolbox = base.Toolbox()
toolbox.register("mate", tools.cxTwoPoint)
toolbox.register("mutate", tools.mutFlipBit, indpb=0.05)

random.seed(0)
population = [creator.Bits(random.choices([0, 1], k=30)) for _ in range(40)]
for generation in range(60):
    if generation:
        # Unlike `varAnd`, `vary` lets a child whose genes did not change keep its scores.
        offspring = vary(tools.selTournament(population, 39, 4), toolbox, cxpb=0.9, mutpb=0.12)
        population = tools.selBest(population, 1) + offspring
    # Equal genes get equal noise, as on one split of a data set. Otherwise selection would
    # favour the copy with the highest noise.
    noise = {tuple(individual): random.gauss(0, 3) for individual in population}
    for individual in population:  # Each assignment adds a score to the mean.
        individual.fitness.values = (sum(individual) + noise[tuple(individual)],)

oldest = max(population, key=lambda individual: individual.fitness.count)
fitness = oldest.fitness
print(f"{sum(oldest)} ones, estimated as {fitness.values[0]:.1f} from {fitness.count} scores")
