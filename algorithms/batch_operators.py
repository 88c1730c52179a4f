"""Population-wide operators. Each is also a plain DEAP operator, and is seeded by `random`."""

import random

import numpy as np
from numpy.typing import ArrayLike

from evofeat.algorithms.batching import batch_crossover, batch_mutation
from evofeat.algorithms.errors import InputError
lazy from evofeat.algorithms.kernels import cross_real_genes, mutate_real_genes


@batch_crossover
def cross_uniform(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Swap each gene with probability 0.5. This is the population-wide `uniform`.

    Parameters
    ----------
    first, second : individual
        Of equal length.
    """
    random_bytes = np.frombuffer(random.randbytes((first.size + 7) // 8), np.uint8)
    is_swapped = np.unpackbits(random_bytes, count=first.size).reshape(first.shape)
    if first.dtype == np.uint8:  # faster than `where`
        differences = (first ^ second) * is_swapped
        return first ^ differences, second ^ differences
    return np.where(is_swapped, second, first), np.where(is_swapped, first, second)


@batch_mutation
def mutate_bits(genes: np.ndarray, *, indpb: float) -> np.ndarray:
    """Flip random bits. This is the population-wide `flip_bits`.

    Parameters
    ----------
    genes : individual
        Integers of 0 and 1, or booleans.
    indpb : float
        The probability that each bit is flipped.
    """
    rng = np.random.default_rng(random.getrandbits(64))
    flip_count = rng.binomial(genes.size, min(indpb, 1))
    indices = rng.choice(genes.size, flip_count, replace=False, shuffle=False)
    np.put(genes, indices, genes.take(indices) == 0)
    return genes


@batch_crossover
def cross_simulated_binary(
    first: np.ndarray, second: np.ndarray, *, eta: float, low: ArrayLike, up: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """Apply bounded simulated binary crossover, like DEAP's `cxSimulatedBinaryBounded`.

    Parameters
    ----------
    first, second : individual
        Of equal length, with real genes within the bounds.
    eta : float
        The distribution index. A higher value keeps the children nearer to their parents.
    low, up : float or sequence of float
        The bounds of all genes, or of each gene.
    """
    first, second = np.ascontiguousarray(first, float), np.ascontiguousarray(second, float)
    cross_real_genes(first, second, _draw_words(first), _stack_bounds(low, up, first), float(eta))
    return first, second


@batch_mutation
def mutate_polynomial(
    genes: np.ndarray, *, eta: float, low: ArrayLike, up: ArrayLike, indpb: float
) -> np.ndarray:
    """Apply bounded polynomial mutation, like DEAP's `mutPolynomialBounded`.

    Parameters
    ----------
    genes : individual
        Real genes within the bounds.
    eta : float
        The distribution index. A higher value gives smaller steps.
    low, up : float or sequence of float
        The bounds of all genes, or of each gene.
    indpb : float
        The probability that each gene is mutated.
    """
    genes = np.ascontiguousarray(genes, float)
    bounds = _stack_bounds(low, up, genes)
    mutate_real_genes(genes, _draw_words(genes), bounds, float(eta), float(indpb))
    return genes


def _draw_words(genes: np.ndarray) -> np.ndarray:
    """Return 32 random bits for each gene."""
    return np.frombuffer(random.randbytes(4 * genes.size), "<u4").reshape(genes.shape)


def _stack_bounds(low: ArrayLike, up: ArrayLike, genes: np.ndarray) -> np.ndarray:
    bounds = np.empty((2, genes.shape[1]))
    try:
        bounds[0], bounds[1] = low, up
    except ValueError:
        raise InputError(f"low and up must be numbers or have {genes.shape[1]} values") from None
    return bounds
