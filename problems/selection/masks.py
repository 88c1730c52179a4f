"""Feature masks, with one bit per feature, and their initialisers and operators."""

import random
from collections.abc import Callable, MutableSequence, Sequence

import numpy as np
from deap.base import Fitness

from evofeat.algorithms import BitString, Population, batch_mutation, tournament
from evofeat.problems.numerics.array_types import Array, BoolArray, IndexArray

type Mask = MutableSequence[int] | Array
"""A sequence of 0 and 1: a `BitString`, a list or an array."""

# Up to this many bits, a Python loop clears them faster than NumPy indexing.
_MAX_LOOP_BITS = 16
_MAX_SIZE_GAP = 0.2  # in square roots of the fraction of the bits that are set


class CriteriaFitness(Fitness):
    """The fitness (IA, IE), with IA minimised and IE maximised."""

    weights = (-1.0, 1.0)


def as_masks(individuals: Sequence[Mask] | Array) -> BoolArray:
    """Stack individuals into a boolean array.

    Parameters
    ----------
    individuals : sequence of masks
        `BitString`s, lists or arrays of 0 and 1, of equal length.

    Returns
    -------
    bool array of shape (n_individuals, n_features)
    """
    bit_strings = [individual for individual in individuals if isinstance(individual, bytearray)]
    if bit_strings and len(bit_strings) == len(individuals):
        genes = np.frombuffer(b"".join(bit_strings), np.uint8)
        return genes.reshape(len(individuals), -1).astype(bool)
    return np.array(individuals, dtype=bool)


def uniform_mask(n_features: int, fitness: type[Fitness] = CriteriaFitness) -> BitString:
    """Draw a mask that has each feature with probability 0.5 (Sidorov et al., 4.1, step 1).

    Parameters
    ----------
    n_features : int
        The length of the mask.
    fitness : type, default=CriteriaFitness
        The class of the mask's `fitness`.
    """
    return BitString(np.frombuffer(random.randbytes(n_features), np.uint8) & 1, fitness())


def ranked_masks(
    ranking: IndexArray, n_features: int, n: int, fitness: type[Fitness] = CriteriaFitness
) -> Population:
    """Build masks of the top-k features of `ranking`, for k from 1 to `len(ranking)`.

    IA and IE grow with the square root of k, so k is spaced quadratically to cover the front
    evenly.

    Parameters
    ----------
    ranking : int array
        Feature indices, best first.
    n_features : int
        The length of each mask.
    n : int
        The number of masks, capped at `len(ranking)`.
    fitness : type, default=CriteriaFitness
        The class of each mask's `fitness`.
    """
    n = min(n, len(ranking))
    # The linear term makes the sizes distinct.
    sizes = np.arange(1, n + 1) + np.linspace(0, 1, n) ** 2 * (len(ranking) - n)
    ranks = np.full(n_features, n_features)
    ranks[ranking] = np.arange(len(ranking))
    return [BitString(ranks < round(size), fitness()) for size in sizes]


@batch_mutation
def mutate_ranked_masks(
    masks: Array, *, indpb: float, rank_features: Callable[[Mask], IndexArray]
) -> Array:
    """With probability `indpb`, rebuild a mask from `rank_features(mask)`; otherwise flip bits.

    Many random flips would degrade a ranked mask, so the flip probability is capped at one bit
    per mask on average. A rebuilt mask's size varies by about 20%, unless it is drawn to fill a
    wide gap among the sizes of `masks`, which extends the front.
    """
    rng, n_bits = np.random.default_rng(random.getrandbits(64)), masks.shape[1]
    flips = rng.integers(masks.size, size=rng.binomial(masks.size, min(indpb, 1 / n_bits)))
    np.put(masks, flips, masks.take(flips) == 0)
    for index in np.flatnonzero(rng.random(len(masks)) < indpb):
        mask = masks[index]
        size = np.count_nonzero(mask) * rng.lognormal(0, 0.2)
        # IA and IE grow with the square root of the size.
        roots = np.sort(np.r_[0, np.sqrt(masks.mean(axis=1, dtype=np.float32)), 1])
        gap = np.diff(roots).argmax()
        if roots[gap + 1] - roots[gap] > _MAX_SIZE_GAP and rng.random() < 0.5:
            size = n_bits * rng.uniform(roots[gap], roots[gap + 1]) ** 2
        ranking = rank_features(mask)
        mask[:] = 0
        mask[ranking[: max(1, round(size))]] = 1
    return masks


@batch_mutation
def repair_masks(masks: Array, *, barred: Sequence[int]) -> Array:
    """Apply `repair_mask` to each row of `masks`."""
    masks[:, barred] = 0
    for index in np.flatnonzero(~masks.any(axis=1)):
        repair_mask(masks[index], barred)
    return masks


def select_parents_by_size(individuals: Population, k: int) -> Population:
    """Select `k` parents by binary tournament, sorted so that mates have similar sizes.

    Crossover of masks of very different sizes seldom gives a non-dominated offspring.
    """
    parents = tournament(individuals, k)
    return [parents[i] for i in np.argsort(as_masks(parents).sum(axis=1), kind="stable").tolist()]


def repair_mask(mask: Mask, barred: Sequence[int] = ()) -> Mask:
    """Clear the `barred` bits and, if the mask is then empty, set one other bit at random.

    Parameters
    ----------
    mask : BitString, list or array
        Modified in place, and returned.
    barred : sequence of int, default=()
        Indices of the features that must not be selected.
    """
    if len(barred) > _MAX_LOOP_BITS and isinstance(mask, bytearray):
        np.frombuffer(mask, np.uint8)[barred] = 0
    else:
        for feature in barred:
            mask[feature] = 0
    if 1 not in mask:
        mask[random.choice(np.delete(np.arange(len(mask)), np.array(barred, int)).tolist())] = 1
    return mask
