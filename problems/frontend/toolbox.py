"""The search for a front end, as a DEAP toolbox for `ea_averaged`."""

import random
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter

import numpy as np
from deap import base
from numpy.typing import ArrayLike

from evofeat.algorithms import CrossoverScheduler, Individual, keep_elite, tournament
from evofeat.algorithms.errors import InputError, check_choice
from evofeat.problems.filterbank.splits import encode_labels
from evofeat.problems.frontend.blocks import Block, SignalScale
from evofeat.problems.frontend.convolution import ConvolutionBlock
from evofeat.problems.frontend.filter_bank import FilterBankBlock
from evofeat.problems.frontend.fitness import HeldOutGain, SampleScreen
from evofeat.problems.frontend.operators import (
    FRONT_END_CROSSOVERS,
    FrontEndMutation,
    clone_front_end,
    normalise_genes,
    repair_front_end,
)
from evofeat.problems.frontend.speech import ModulationBlock, ProsodyBlock
from evofeat.problems.numerics.array_types import Array, IndexArray
from evofeat.problems.numerics.signals import Signal

BLOCK_TYPES = (ProsodyBlock, ModulationBlock, FilterBankBlock, ConvolutionBlock)
CROSSOVER_PROBABILITY, MUTATION_PROBABILITY = 0.7, 1.0

_PRUNED_WEIGHT = 0.05


def build_start(
    scale: SignalScale, block_types: Iterable[type[Block]] = BLOCK_TYPES
) -> dict[Block, float]:
    """Return the fixed design from which the search starts, as weights that sum to 1.

    Parameters
    ----------
    scale : SignalScale
    block_types : iterable of Block subclasses, default=the four built-in types
        Each type's initial blocks share its `start_share` equally.
    """
    initial = [block_type.create_initial(scale) for block_type in block_types]
    genes = [(block, block.start_share / len(blocks)) for blocks in initial for block in blocks]
    return dict(normalise_genes(genes))


def make_front_end_toolbox(
    signals: Sequence[Signal],
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    task: str = "classification",
    start: Mapping[Block, float] | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> base.Toolbox:
    """Return a toolbox that evolves weighted sets of blocks with `ea_averaged`.

    Beside the loop's slots it has `population(n)`, and `resolve(population)`, which returns the
    final `{block: weight}`. Time is cubic and memory quadratic in the number of signals.

    Parameters
    ----------
    signals : sequence of Signal
        All at one sample rate.
    y : array-like of shape (n_signals,)
    groups : array-like of shape (n_signals,), default=None
        Usually speakers or subjects. Individuals are scored on held-out groups.
    task : {"classification", "regression"}, default="classification"
    start : mapping of Block to weight, default=None
        None is `build_start` for the scale of `signals`.
    seed : int, default=0
        Seeds the folds and the screening sample.
    n_jobs : int, default=None
        The number of threads. It never changes a result.
    """
    scale, (target, codes) = (
        SignalScale.measure(signals),
        encode_target(y, groups, len(signals), task),
    )
    start = dict(normalise_genes((start or build_start(scale)).items()))
    evaluator = HeldOutGain(signals, target, codes, start, seed, n_jobs)
    screen = SampleScreen(signals, target, codes, seed, n_jobs)
    toolbox = base.Toolbox()
    toolbox.register("population", _create_population, start)
    toolbox.register("clone", clone_front_end)
    toolbox.register("evaluate", evaluator)
    toolbox.register("resample", evaluator.resample)
    toolbox.register("select", tournament, tournsize=3)
    toolbox.register("mate", CrossoverScheduler(FRONT_END_CROSSOVERS))
    toolbox.register("mutate", FrontEndMutation(evaluator, screen, scale))
    toolbox.register("repair", repair_front_end)
    toolbox.register("survive", keep_elite)
    toolbox.register("resolve", _resolve_population, evaluator)
    return toolbox


def encode_target(
    y: ArrayLike,
    groups: ArrayLike | None,
    row_count: int,
    task: str,
    *,
    requires_split: bool = True,
) -> tuple[Array, IndexArray | None]:
    """Return class codes or float values, and group codes if any group can be held out."""
    check_choice("task", task, ("classification", "regression"))
    if task == "classification":
        return encode_labels(y, groups, row_count, requires_split=requires_split)
    try:
        values = np.asarray(y, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f'y must be numeric with task="regression": {error}') from None
    if values.shape != (row_count,) or not np.isfinite(values).all() or not np.ptp(values):
        raise InputError(f"y must hold {row_count} finite values that are not all equal")
    if groups is None:
        return values, None
    if np.shape(groups) != (row_count,):
        raise InputError(f"groups must have shape ({row_count},), got {np.shape(groups)}")
    codes = np.unique(np.asarray(groups), return_inverse=True)[1]
    return values, codes if codes.any() else None


def _create_population(start: Mapping[Block, float], n: int) -> list[Individual]:
    """Return the start, and `n - 1` copies with randomly rescaled block types."""
    population = [Individual(start.items())]
    for _ in range(n - 1):
        factors = {f: random.lognormvariate(0, 0.8) for f in sorted({b.family for b in start})}
        population.append(
            Individual(normalise_genes((b, w * factors[b.family]) for b, w in start.items()))
        )
    return population


def _resolve_population(
    evaluator: HeldOutGain, population: Sequence[Individual]
) -> dict[Block, float]:
    """Return the mean of the better half without its lightest blocks, or else the start.

    The mean is less noisy than the best individual. The start is returned unless the gain over it
    is large beside its standard error.
    """
    ranked = sorted(population, key=attrgetter("fitness"), reverse=True)
    genes = normalise_genes([*individual for individual in ranked[: (len(ranked) + 1) // 2]])
    genes.sort(key=lambda gene: gene[1])
    pruned_count = np.searchsorted(np.cumsum([weight for _, weight in genes]), _PRUNED_WEIGHT)
    genes = normalise_genes(genes[pruned_count:])
    return dict(genes) if evaluator.has_clear_gain(genes) else evaluator.start
