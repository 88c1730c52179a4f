import copy
import pickle
from math import inf, nan

import numpy as np
import pytest
from deap import base, creator

from evofeat.algorithms import AveragedFitness, BitString, Individual, RealVector, clone


def test_fitness_is_mean_until_deleted():
    fitness, means = AveragedFitness(), []
    for score in (0.8, 0.6, 0.7):
        fitness.values = (score,)
        means += fitness.values
    assert means == pytest.approx([0.8, 0.7, 0.7])
    del fitness.values
    assert not fitness.valid
    fitness.values = (0.9,)
    assert fitness.values == (0.9,)


@pytest.mark.parametrize(
    "copy_individual", [clone, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
@pytest.mark.parametrize("individual_class", [Individual, BitString])
def test_copy_inherits_mean_and_shares_no_state(copy_individual, individual_class):
    original = individual_class([1, 0, 1])
    original.origin = "uniform"
    original.fitness.values = (0.0,)
    original.fitness.values = (0.0,)
    copied = copy_individual(original)
    copied.fitness.values = (0.9,)
    copied[0] = 0
    assert (type(copied), list(copied), copied.origin) == (individual_class, [0, 0, 1], "uniform")
    assert copied.fitness.values == pytest.approx((0.3,))
    assert (list(original), original.fitness.values) == ([1, 0, 1], (0.0,))


def test_creator_classes_average_after_deap_clone():
    creator.create("MeanOfTwo", AveragedFitness, weights=(-2.0, 1.0))
    creator.create("AveragedList", list, fitness=creator.MeanOfTwo)
    individual = creator.AveragedList([1, 2])
    individual.fitness.values = (1, 10)
    for copied in base.Toolbox().clone(individual), clone(individual):
        copied.fitness.values = (3, 20)
        assert copied.fitness.values == (2, 15)
        assert copied.fitness.wvalues == (-4, 15)


def test_nan_score_makes_fitness_permanently_worst():
    fitness = AveragedFitness((1.0,))
    fitness.values = (nan,)
    fitness.values = (5.0,)
    assert fitness.values == (-inf,)
    assert fitness < AveragedFitness((-1e300,))


def test_rejects_wrong_score_count():
    with pytest.raises(ValueError, match="2 scores for 1 weights"):
        AveragedFitness((1.0, 2.0))


def test_bit_string_accepts_any_integer_or_boolean_array():
    assert list(BitString(np.array([1, 0, 1]))) == [1, 0, 1]
    assert sum(BitString(np.ones(300, bool))) == 300


@pytest.mark.parametrize("copy_function", [clone, copy.copy, copy.deepcopy])
def test_real_vector_copy_is_independent(copy_function):
    original = RealVector([0.5, 1], AveragedFitness((2.0,)))
    copied = copy_function(original)
    assert (type(copied), list(copied), copied.fitness.values) == (RealVector, [0.5, 1], (2,))
    copied[0] = 9
    del copied.fitness.values
    assert (original[0], original.fitness.valid) == (0.5, True)
