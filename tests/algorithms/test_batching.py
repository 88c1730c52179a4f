import numpy as np
import pytest
from deap import base, tools
from scipy.stats import ks_2samp

from evofeat.algorithms import (
    BitString,
    CrossoverScheduler,
    Individual,
    RealVector,
    batch_crossover,
    batch_mutation,
    clone,
    cross_simulated_binary,
    cross_uniform,
    mutate_bits,
    mutate_polynomial,
    one_point,
    seeded,
    vary,
)
from evofeat.algorithms.errors import InputError


def create_toolbox(calls):
    @batch_crossover
    def swap_genes(first, second):
        calls.append(("mate", first.shape))
        return second, first

    @batch_mutation
    def add_step(genes, step):
        calls.append(("mutate", genes.shape))
        return genes + step

    toolbox = base.Toolbox()
    toolbox.register("clone", clone)
    toolbox.register("mate", swap_genes)
    toolbox.register("mutate", add_step, step=10)
    toolbox.register("repair", batch_mutation(lambda genes: genes.clip(max=16)))
    return toolbox


@pytest.mark.parametrize("individual_class", [Individual, BitString, RealVector])
def test_vary_calls_batch_operators_once(individual_class):
    calls, parents = [], [individual_class([i, i + 3]) for i in range(5)]
    offspring = vary(parents, create_toolbox(calls), 1, 1)
    assert calls == [("mate", (2, 2)), ("mutate", (5, 2))]
    assert list(map(list, offspring)) == [[11, 14], [10, 13], [13, 16], [12, 15], [14, 16]]
    assert {type(child) for child in offspring} == {individual_class}
    assert list(parents[0]) == [0, 3]


def test_batch_operator_is_also_plain_operator():
    toolbox, first, second = create_toolbox([]), np.array([1, 2]), np.array([3, 4])
    assert toolbox.mutate(first)[0] is first
    assert np.array_equal(toolbox.mate(first, second), [[3, 4], [11, 12]])


def test_decorator_is_not_bypassed():
    toolbox = create_toolbox([])
    toolbox.decorate("mutate", tools.History().decorator)
    (child,) = vary([Individual([1])], toolbox, 0, 1)
    assert (child, child.history_index) == ([11], 1)


def test_scheduler_mixes_batch_and_plain_crossovers():
    calls = []
    scheduler = CrossoverScheduler({"plain": one_point, "batch": create_toolbox(calls).mate}, 6)
    offspring = scheduler.breed([BitString([i, i]) for i in range(6)], clone)
    assert list(map(list, offspring)) == [[0, 1], [1, 0], [2, 3], [2, 2], [5, 5], [4, 4]]
    assert calls == [("mate", (2, 2))]


@pytest.mark.parametrize(
    ("genes", "mutate", "message"),
    [
        ([[0], [0, 1]], batch_mutation(np.negative), "equal length, got 1 to 2"),
        ([[0, 1], [0, 1]], batch_mutation(np.ravel), r"must return shape \(2, 2\)"),
    ],
)
def test_rejects_inconsistent_shapes(genes, mutate, message):
    toolbox = create_toolbox([])
    toolbox.register("mutate", mutate)
    with pytest.raises(InputError, match=message):
        vary(list(map(Individual, genes)), toolbox, 0, 1)


@pytest.mark.parametrize("dtype", [np.uint8, float])
def test_uniform_crossover_swaps_half_of_genes(dtype):
    with seeded(0):
        first, second = cross_uniform.batch(
            np.full((99, 99), 3, dtype), np.full((99, 99), 5, dtype)
        )
    assert np.unique(first * second).tolist() == [15]
    assert first.mean() == pytest.approx(4, abs=0.03)


@pytest.mark.parametrize("indpb", [0, 0.02, 0.5, 1])
def test_bit_mutation_flips_with_given_probability(indpb):
    genes = np.tile(np.uint8([0, 1]), (200, 50))
    with seeded(0):
        mutated = mutate_bits.batch(genes.copy(), indpb=indpb)
    assert np.unique(mutated).tolist() == [0, 1]
    assert (mutated != genes).mean() == pytest.approx(indpb, rel=0.1)


@pytest.mark.parametrize("eta", [1, 15])
def test_real_operators_have_distributions_of_deap(eta):
    first, second = [0.01, -3.0, 0.5], [0.4, 4.9, 0.51]
    bounds = {"eta": eta, "low": [0, -5, 0], "up": [1, 5, 1]}
    tiled = np.tile(first, (3000, 1)), np.tile(second, (3000, 1))
    with seeded(0):
        expected = [
            (
                *tools.cxSimulatedBinaryBounded(first[:], second[:], **bounds),
                *tools.mutPolynomialBounded(second[:], indpb=0.6, **bounds),
            )
            for _ in range(3000)
        ]
        mutated = mutate_polynomial.batch(tiled[1].copy(), indpb=0.6, **bounds)
        actual = np.stack([*cross_simulated_binary.batch(*tiled, **bounds), mutated], axis=1)
    assert ((actual >= bounds["low"]) & (actual <= bounds["up"])).all()
    assert ks_2samp(actual, expected, method="asymp").pvalue.min() > 0.001


def test_rejects_bounds_of_wrong_length():
    with pytest.raises(InputError, match="numbers or have 3 values"):
        mutate_polynomial([0.5] * 3, eta=5, low=[0, 0], up=1, indpb=1)
