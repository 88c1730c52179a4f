import numpy as np
import pytest
from deap import base, tools

from evofeat.algorithms import (
    AveragedFitness,
    BitString,
    Individual,
    clone,
    flip_bits,
    seeded,
    vary,
)


class ArrayIndividual(np.ndarray):
    pass


def make_toolbox(mate):
    toolbox = base.Toolbox()
    toolbox.register("clone", clone)
    toolbox.register("mate", mate)
    toolbox.register("mutate", flip_bits, indpb=1)
    return toolbox


def test_vary_invalidates_fitness_only_if_genes_change():
    parents = [BitString([1, 0, 1], AveragedFitness((0.5,))) for _ in range(2)]
    toolbox = make_toolbox(tools.cxOnePoint)
    assert all(child.fitness.values == (0.5,) for child in vary(parents, toolbox, 1, 0))
    assert not any(child.fitness.valid for child in vary(parents, toolbox, 1, 1))
    assert all(parent.fitness.valid and list(parent) == [1, 0, 1] for parent in parents)


@pytest.mark.parametrize("wrap", [lambda x: None, lambda x: x, lambda x: (x,)])
def test_vary_repairs_offspring(wrap):
    def repair(individual):
        individual[:] = np.clip(individual, 0, 1).tolist()
        return wrap(individual)

    toolbox = make_toolbox(lambda first, second: tools.cxBlend(first, second, alpha=5))
    toolbox.register("repair", repair)
    with seeded(0):
        offspring = vary([Individual([0.0] * 9), Individual([1.0] * 9)], toolbox, 1, 0)
    assert (np.min(offspring), np.max(offspring)) == (0, 1)


@pytest.mark.parametrize("crossover", [tools.cxOnePoint, tools.cxTwoPoint])
def test_vary_rejects_crossover_that_corrupts_arrays(crossover):
    with pytest.raises(ValueError, match="corrupts NumPy"):
        vary([np.zeros(4).view(ArrayIndividual)] * 2, make_toolbox(crossover), 1, 0)
