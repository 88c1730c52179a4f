from collections import Counter

import numpy as np
import pytest
from deap import tools

from evofeat.algorithms import (
    flip_bits,
    one_point,
    seeded,
    tournament,
    two_point,
    uniform,
)


def sample_frequencies(draw, sample_count=3000):
    with seeded(0):
        return {
            outcome: count / sample_count
            for outcome, count in Counter(draw() for _ in range(sample_count)).items()
        }


def assert_similar_frequencies(actual, expected):
    assert actual == pytest.approx(expected, abs=0.035)


@pytest.mark.parametrize("individual_class", [list, bytearray])
@pytest.mark.parametrize(
    ("crossover", "deap_crossover"),
    [
        (one_point, tools.cxOnePoint),
        (two_point, tools.cxTwoPoint),
        (uniform, lambda first, second: tools.cxUniform(first, second, 0.5)),
    ],
)
def test_crossovers_match_deap_distribution(crossover, deap_crossover, individual_class):
    def sample_children(crossover):
        return sample_frequencies(
            lambda: tuple(
                map(tuple, crossover(individual_class([0] * 4), individual_class([1] * 4)))
            )
        )

    assert_similar_frequencies(sample_children(crossover), sample_children(deap_crossover))


@pytest.mark.parametrize("crossover", [one_point, two_point, uniform])
@pytest.mark.parametrize("size", [1, 2, 9])
def test_crossovers_preserve_genes_of_short_arrays(crossover, size):
    with seeded(1):
        for _ in range(20):
            first, second = crossover(np.zeros(size), np.ones(size))
            assert (first + second == 1).all()


@pytest.mark.parametrize("indpb", [0, 0.2, 1])
def test_flip_bits_matches_deap_distribution(indpb):
    def sample_mutants(mutate):
        return sample_frequencies(lambda: tuple(mutate([0, 1, 0], indpb)[0]))

    assert_similar_frequencies(sample_mutants(flip_bits), sample_mutants(tools.mutFlipBit))


@pytest.mark.parametrize("size", [1, 2, 3])
def test_tournament_matches_deap_distribution(make_individuals, size):
    population = make_individuals([(3,), (1,), (2,)], weights=(-1.0,))

    def sample_winners(select):
        return sample_frequencies(lambda: select(population, 1, size)[0][0])

    assert_similar_frequencies(sample_winners(tournament), sample_winners(tools.selTournament))


@pytest.mark.parametrize("crossover", [one_point, two_point, uniform])
@pytest.mark.parametrize("container", [list, bytearray])
def test_crossover_of_unequal_lengths_loses_no_gene(crossover, container):
    with seeded(0):
        first, second = crossover(container(range(9)), container(range(9, 12)))
    assert sorted(first + second) == list(range(12))
    assert sorted(map(len, (first, second))) == [3, 9]
