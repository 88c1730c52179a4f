"""Faster equivalents of DEAP's most common operators, with the same signatures.

They draw from the global `random` generator, as DEAP's do. Unlike DEAP's, the crossovers also
accept NumPy individuals and individuals with one gene. If two individuals differ in length, the
crossovers cut within the shorter one.
"""

from collections.abc import Sequence
from math import log, log1p
from random import getrandbits, random
from typing import Any

import numpy as np

from evofeat.algorithms.protocols import Genes, Population


def one_point[GenesT: Genes](first: GenesT, second: GenesT) -> tuple[GenesT, GenesT]:
    """Swap the genes after a random cut point, in place, and return both individuals.

    Parameters
    ----------
    first, second : individual
    """
    size = min(len(first), len(second))
    return _swap_slices(first, second, 1 + int(random() * (size - 1)), None)


def two_point[GenesT: Genes](first: GenesT, second: GenesT) -> tuple[GenesT, GenesT]:
    """Swap the genes between two distinct random cut points, in place, and return both.

    Parameters
    ----------
    first, second : individual
    """
    size = min(len(first), len(second))
    start, stop = 1 + int(random() * size), 1 + int(random() * (size - 1))
    if stop >= start:
        return _swap_slices(first, second, start, stop + 1)
    return _swap_slices(first, second, stop, start)


def uniform[GenesT: Genes](first: GenesT, second: GenesT) -> tuple[GenesT, GenesT]:
    """Swap each gene with probability 0.5, in place, and return both individuals.

    Parameters
    ----------
    first, second : individual
    """
    size = min(len(first), len(second))
    if isinstance(first, bytearray) and isinstance(second, bytearray) and len(first) == len(second):
        # Represented as two integers, all the genes are swapped in a few operations.
        first_bits, second_bits = int.from_bytes(first), int.from_bytes(second)
        swapped_bits = (first_bits ^ second_bits) & getrandbits(8 * size)
        first[:] = (first_bits ^ swapped_bits).to_bytes(size)
        second[:] = (second_bits ^ swapped_bits).to_bytes(size)
    else:
        for i in range(size):
            if random() < 0.5:
                first[i], second[i] = second[i], first[i]
    return first, second


def flip_bits[GenesT: Genes](individual: GenesT, indpb: float) -> tuple[GenesT]:
    """Flip random bits in place, and return the individual in a tuple.

    Only the geometrically distributed gaps between flips are drawn.

    Parameters
    ----------
    individual : individual
    indpb : float
        The probability that each bit is flipped.
    """
    if indpb > 0:
        scale = 1 / log1p(-indpb) if indpb < 1 else 0.0
        size, i = len(individual), -1
        while (i := i + 1 + int(log(1 - random()) * scale)) < size:
            individual[i] ^= True
    return (individual,)


def tournament(individuals: Population, k: int, tournsize: int = 2) -> Population:
    """Return the winners of `k` tournaments.

    Parameters
    ----------
    individuals : list of individuals
    k : int
        The number of individuals to select.
    tournsize : int, default=2
        The number of individuals, drawn with replacement, in each tournament.
    """
    keys = [individual.fitness.wvalues for individual in individuals]
    return [individuals[i] for i in draw_tournament_winners(keys, k, tournsize)]


def draw_tournament_winners(keys: Sequence[Any], k: int, tournsize: int = 2) -> list[int]:
    """Return the indices of the winners of `k` tournaments, in which the highest key wins."""
    size = len(keys)
    winners = [int(random() * size) for _ in range(k)]
    for _ in range(tournsize - 1):
        winners = [j if keys[j := int(random() * size)] > keys[i] else i for i in winners]
    return winners


def _swap_slices[GenesT: Genes](
    first: GenesT, second: GenesT, start: int, stop: int | None
) -> tuple[GenesT, GenesT]:
    first_slice = first[start:stop]
    if isinstance(first_slice, np.ndarray):  # a view
        first_slice = first_slice.copy()
    first[start:stop] = second[start:stop]
    second[start:stop] = first_slice
    return first, second
