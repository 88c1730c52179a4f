"""Variation of front ends. An individual is a list of `(block, weight)` genes."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from evofeat.algorithms import Individual, clone
from evofeat.problems.frontend.blocks import Block, SignalScale
from evofeat.problems.frontend.fitness import Gene, HeldOutGain, SampleScreen

_MIN_WEIGHT = 0.001
_STEP_SIZE, _MAX_STEP = 0.7, 2.0  # Log-weight change per RMS gradient; its limit in RMS units.
_CANDIDATE_COUNT = 4
_DRAW_PROBABILITY = 0.3
_MIN_INSERTED_WEIGHT = 0.04


def normalise_genes(genes: Iterable[Gene]) -> list[Gene]:
    """Merge repeated blocks, drop negligible ones, sort, and scale the weights to sum to 1."""
    weights: dict[Block, float] = defaultdict(float)
    for block, weight in genes:
        weights[block] += weight
    threshold = _MIN_WEIGHT * sum(weights.values())
    weights = {block: weight for block, weight in weights.items() if weight > threshold}
    total = sum(weights.values())
    return [(block, float(weights[block] / total)) for block in sorted(weights, key=repr)]


def repair_front_end(individual: Individual) -> Individual:
    """Apply `normalise_genes` in place, so that any crossover of lists gives a valid child."""
    if individual != getattr(individual, "parent", None):
        individual[:] = normalise_genes(individual)
    return individual


def clone_front_end(individual: Individual) -> Any:
    """Return a copy whose `parent` attribute holds the genes before variation."""
    copy: Any = clone(individual)
    copy.parent = list(individual)
    return copy


def blend_weights(first: Individual, second: Individual) -> tuple[Individual, Individual]:
    """Crossover: give both children every block, with complementary mixtures of the weights."""
    share = random.random()
    return _mix_parents(first, second, lambda _: share)


def exchange_blocks(first: Individual, second: Individual) -> tuple[Individual, Individual]:
    """Crossover: swap each block's weight with probability one half."""
    return _mix_parents(first, second, lambda _: random.getrandbits(1))


def exchange_families(first: Individual, second: Individual) -> tuple[Individual, Individual]:
    """Crossover: swap all the blocks of each type with probability one half."""
    shares: dict[str, int] = defaultdict(lambda: random.getrandbits(1))
    return _mix_parents(first, second, lambda block: shares[block.family])


FRONT_END_CROSSOVERS = frozendict(
    blend=blend_weights, blocks=exchange_blocks, families=exchange_families
)


class FrontEndMutation:
    """Moves the weights along the fitness gradient, and sometimes inserts a new block.

    Parameters
    ----------
    evaluator : HeldOutGain
    screen : SampleScreen
    scale : SignalScale
    insertion_probability : float, default=0.25
        The probability of proposing new blocks, which are far more costly than new weights.
    """

    def __init__(
        self,
        evaluator: HeldOutGain,
        screen: SampleScreen,
        scale: SignalScale,
        insertion_probability: float = 0.25,
    ) -> None:
        self._evaluator, self._screen, self._scale = evaluator, screen, scale
        self._insertion_probability = insertion_probability

    def __call__(self, individual: Individual) -> tuple[Individual]:
        """Mutate `individual` in place."""
        rng = np.random.default_rng(random.getrandbits(64))
        state = random.getstate()
        individual[:] = self._mutate_genes(individual, rng)
        random.setstate(state)  # Another thread may have drawn numbers during this long call.
        return (individual,)

    def _mutate_genes(self, individual: Individual, rng: np.random.Generator) -> list[Gene]:
        weights = dict(normalise_genes(individual))
        parent = getattr(individual, "parent", None) or list(weights.items())
        gradient = self._evaluator.compute_gradient(parent, list(weights))
        steps = np.clip(gradient / (np.sqrt(np.mean(gradient**2)) + 1e-12), -_MAX_STEP, _MAX_STEP)
        factors = np.exp(_STEP_SIZE * rng.lognormal(sigma=0.5) * steps)
        genes = [(b, weights[b] * factor) for b, factor in zip(weights, factors, strict=True)]
        if rng.random() < self._insertion_probability:
            genes += self._propose_gene(weights, parent, rng)
        return normalise_genes(genes)

    def _propose_gene(
        self, weights: Mapping[Block, float], parent: Sequence[Gene], rng: np.random.Generator
    ) -> list[Gene]:
        """Return a variant of one block if it is better on the sample, and then on all rows."""
        blocks, is_drawn = list(weights), rng.random() < _DRAW_PROBABILITY
        original = blocks[rng.choice(len(blocks), p=None if is_drawn else list(weights.values()))]
        vary = original.draw if is_drawn else original.mutate
        variants = dict.fromkeys(vary(self._scale, rng) for _ in range(_CANDIDATE_COUNT))
        candidates = [original, *(block for block in variants if block not in weights)]
        best = candidates[self._screen.score_blocks(candidates).argmax()]
        if best is original or self._evaluator.compute_gradient(parent, [best])[0] <= 0:
            return []
        return [(best, max(weights[original] / 2, _MIN_INSERTED_WEIGHT))]


def _mix_parents(
    first: Individual, second: Individual, draw_share: Callable[[Block], float]
) -> tuple[Individual, Individual]:
    """Move `draw_share(block)` of each block's weight to the other individual, in place."""
    first_weights, second_weights = dict(first), dict(second)
    first_genes, second_genes = [], []
    for block in first_weights | second_weights:
        a, b = first_weights.get(block, 0.0), second_weights.get(block, 0.0)
        transfer = draw_share(block) * (b - a)
        first_genes.append((block, a + transfer))
        second_genes.append((block, b - transfer))
    for individual, genes in ((first, first_genes), (second, second_genes)):
        individual[:] = [gene for gene in genes if gene[1] > 0] or individual
    return first, second
