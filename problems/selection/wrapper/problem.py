"""The decisions that precede a wrapper search: its rankings, its models and its maximum size."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from evofeat.problems.numerics.array_types import BoolArray, FloatArray, IndexArray
from evofeat.problems.selection.effects.analysis import Effects
from evofeat.problems.selection.wrapper.constraints import Constraints
from evofeat.problems.selection.wrapper.dataset import Dataset
from evofeat.problems.selection.wrapper.nonlinear import (
    MAX_KERNEL_SIZE,
    AdaptiveValidator,
    KernelRidgeValidator,
    rank_by_relief,
)
from evofeat.problems.selection.wrapper.objectives import (
    CrossValidator,
    NoisePenalty,
    WrapperObjectives,
    compute_standard_error,
)
from evofeat.problems.selection.wrapper.operators import Links
from evofeat.problems.selection.wrapper.rankings import LinearRanker, compute_linear_rankings
from evofeat.problems.selection.wrapper.ridge import RidgeValidator

# With fewer rows, nearest-neighbour statistics are indistinguishable from chance.
_MIN_NONLINEAR_ROWS = 100
# With this many rows per column, few columns fit by chance, so the size check is skipped.
_SUFFICIENT_ROWS_PER_FEATURE = 10
# Up to this many columns, Relief can detect patterns that are too fine for the interaction tests.
_MAX_RELIEF_COLUMNS = 64
_KERNEL_PROBE_SIZES = (2, 3, 4, 6, 8, 12, 16, MAX_KERNEL_SIZE)
_MIN_SPARE_COLUMNS = 8  # beyond the significant ones, so that the search can add what tests missed
_CHANCE_GAIN_ALPHA = 0.01  # the probability that some noise column gains more than its penalty
_MAX_LINKS = 16


@dataclass(frozen=True)
class WrapperProblem:
    """The inputs of `make_wrapper_toolbox`.

    Attributes
    ----------
    objectives : WrapperObjectives
        The evaluator, with the validator and the constraints that the search uses.
    rankings : list of int arrays
        Rankings of all genes, whose prefixes form the initial population.
    gene_ranks : array of shape (n_genes,)
        Each gene's best rank in any ranking; infinite if its columns are constant.
    initial_sizes : list of int
        Sizes at which every ranking contributes an initial mask. The last is the largest.
    links : Links
        The genes of the strongest interactions.
    has_signal : bool
        Whether a test or the kernel model shows that the table predicts the target.
    """

    objectives: WrapperObjectives
    rankings: list[IndexArray]
    gene_ranks: FloatArray
    initial_sizes: list[int]
    links: Links
    has_signal: bool


def build_wrapper_problem(
    dataset: Dataset,
    constraints: Constraints,
    validator: CrossValidator,
    effects: Effects,
    *,
    size: int | None = None,
    costs: FloatArray | None = None,
    excludes_noise: bool = True,
    seed: int = 0,
) -> WrapperProblem:
    """Rank the columns, and adapt the default model and the maximum size to `dataset`.

    Parameters
    ----------
    dataset : Dataset
        Its design includes `effects.terms`.
    constraints : Constraints
    validator : CrossValidator
        A `RidgeValidator` is joined by the kernel model if that is significantly better on some
        prefix of a ranking.
    effects : Effects
    size : int, default=None
        A size that the initial population must contain.
    costs : array of shape (n_columns,), default=None
    excludes_noise : bool, default=True
        Penalise the columns without a significant effect if `effects.is_complete`. Otherwise
        limit a `RidgeValidator`'s search to `estimate_max_size`.
    seed : int, default=0
    """
    is_usable = constraints.find_genes(dataset.design.varying)
    max_size = max(
        constraints.min_size, min(constraints.max_size, constraints.count_columns(is_usable))
    )
    required = np.flatnonzero(constraints.required[constraints.column_genes])
    significant, has_signal = effects.significant, effects.has_signal
    sizes, penalty = [] if size is None else [size], None

    rankings = compute_linear_rankings(dataset, required, max_size, costs)
    if effects.is_complete:
        rankings.insert(0, _move_to_front(rankings[0], significant))
    if np.count_nonzero(dataset.row_weights) >= _MIN_NONLINEAR_ROWS:
        if not isinstance(validator, RidgeValidator):
            rankings.insert(1, rank_by_relief(dataset, seed))
        elif choice := _try_kernel(validator, constraints, effects, rankings[0], seed):
            validator, relief_ranking, kernel_mask = choice
            rankings = [relief_ranking, rankings[0], *rankings[4 + effects.is_complete :]]
            significant, has_signal = significant | kernel_mask, True

    if excludes_noise:
        limit = max_size
        if effects.is_complete:
            is_significant = constraints.find_genes(significant)
            sizes.append(min(n_significant := constraints.count_columns(is_significant), max_size))
            limit = n_significant + max(n_significant, _MIN_SPARE_COLUMNS)
            if has_signal:
                is_penalised = ~is_significant[constraints.column_genes]
                penalty = _make_noise_penalty(dataset, validator, is_penalised)
        elif isinstance(validator, RidgeValidator):
            limit = estimate_max_size(validator, required, max_size)
        if limit < max_size:
            constraints = constraints.limit_size(limit)
            max_size = constraints.max_size

    rankings = [_move_to_front(constraints.rank_genes(ranking), is_usable) for ranking in rankings]
    interactions = effects.list_interactions(dataset.design.varying)[:_MAX_LINKS]
    return WrapperProblem(
        WrapperObjectives(validator, constraints, costs, penalty),
        rankings,
        np.where(is_usable, np.argsort(rankings).min(axis=0), np.inf),
        [*sizes, max_size],
        [np.unique(constraints.column_genes[[*columns]]).tolist() for columns in interactions],
        has_signal,
    )


def estimate_max_size(validator: RidgeValidator, required: IndexArray, max_size: int) -> int:
    """Return `max_size`, or the size of lowest error if that is better by two standard errors.

    The search sees every inner split, so its error keeps falling as it adds columns that fit by
    chance. This estimate is unbiased: it repeats forward selection on each split's training rows.
    """
    dataset = validator.dataset
    design = dataset.design
    if dataset.sample_size >= _SUFFICIENT_ROWS_PER_FEATURE * len(design.owners):
        return max_size
    min_size = min(len(required) + 1, max_size)
    sizes = np.unique(np.geomspace(min_size, max_size, 13).round().astype(int))
    errors = np.zeros(len(sizes))
    for split_index, (train, _) in enumerate(dataset.splits):
        ranker = LinearRanker(dataset, required, train)
        features = [ranker.select_forward(max_size, max_size), ranker.rank_by_f_statistic()]
        ranks = np.argsort(design.rank_columns(np.concatenate(features)))
        split_errors = validator(ranks < sizes[:, None], smooth=False)[:, split_index]
        errors += validator.split_weights[split_index] * split_errors
    error = errors[-1]
    loss_variance = max(error * (1 - error), 0) if dataset.is_classification else 2 * error**2
    if error - errors.min() <= 2 * np.sqrt(loss_variance / dataset.effective_sample_size):
        return max_size
    return int(sizes[errors == errors.min()][-1])


def _move_to_front(ranking: IndexArray, is_preferred: BoolArray) -> IndexArray:
    return ranking.take(np.argsort(~is_preferred[ranking], kind="stable"))


def _make_noise_penalty(
    dataset: Dataset, validator: CrossValidator, is_penalised: BoolArray
) -> NoisePenalty:
    """Return the penalty that equals the chi-squared gain of the best of many noise columns."""
    rate = chdtri(1, _CHANCE_GAIN_ALPHA / len(is_penalised)) / dataset.effective_sample_size
    ridge = validator.ridge if isinstance(validator, AdaptiveValidator) else validator
    if isinstance(ridge, RidgeValidator) and ridge.smooth:
        return NoisePenalty(is_penalised, rate, dataset.is_classification)
    # Chance changes a count of errors by its standard error, which is of order 1 / sqrt(n).
    return NoisePenalty(is_penalised, np.sqrt(rate), False)


def _try_kernel(
    ridge: RidgeValidator,
    constraints: Constraints,
    effects: Effects,
    ranking: IndexArray,
    seed: int,
) -> tuple[AdaptiveValidator, IndexArray, BoolArray] | None:
    """If the kernel model is useful, return both models, the Relief ranking and the best prefix.

    Relief is quadratic in the row count, so on a wide table it runs only if the kernel model is
    already competitive on the prefixes of `ranking`, or if nothing else was found.
    """
    dataset, weights = ridge.dataset, ridge.split_weights
    kernel = KernelRidgeValidator(dataset, ridge.smooth, ridge.n_jobs, seed)

    def make_masks(columns: IndexArray, sizes: list[int]) -> BoolArray:
        genes = constraints.rank_genes(columns)
        masks = [constraints.build_top_ranked_mask(genes, size) for size in sizes]
        return constraints.decode_masks(masks)

    sizes = sorted({min(size, constraints.max_size) for size in _KERNEL_PROBE_SIZES})
    masks = make_masks(ranking, sizes)
    kernel_errors = kernel(masks, smooth=False)
    ridge_errors = ridge(make_masks(ranking, [*sizes, constraints.max_size]), smooth=False)
    is_competitive = (kernel_errors @ weights).min() < (ridge_errors @ weights).min()
    if effects.has_signal and not is_competitive and len(ranking) > _MAX_RELIEF_COLUMNS:
        return None
    relief_ranking = rank_by_relief(dataset, seed)
    relief_masks = make_masks(relief_ranking, sizes)
    masks = np.vstack([masks, relief_masks])
    kernel_errors = np.vstack([kernel_errors, kernel(relief_masks, smooth=False)])
    ridge_errors = np.vstack([ridge_errors, ridge(relief_masks, smooth=False)])
    best, ridge_best = (kernel_errors @ weights).argmin(), (ridge_errors @ weights).argmin()
    error, ridge_error = kernel_errors[best] @ weights, ridge_errors[ridge_best] @ weights
    standard_error = np.hypot(
        compute_standard_error(kernel_errors[best], weights),
        compute_standard_error(ridge_errors[ridge_best], weights),
    )
    if error < 0.9 * ridge_error - 2 * standard_error and (
        effects.has_signal or _exceeds_chance(dataset, error, masks[best])
    ):
        return AdaptiveValidator(ridge, kernel), relief_ranking, masks[best]
    return None


def _exceeds_chance(dataset: Dataset, error: float, mask: BoolArray) -> bool:
    """Return whether no subset of this size is likely to reach `error` by chance."""
    if dataset.is_classification:
        n_classes = dataset.labels.max() + 1
        explained = float(max(n_classes * (1 - error) - 1, 0) ** 2 / (n_classes - 1))
    else:
        explained = 1 - error
    log_n_tests = mask.sum() * np.log(len(mask)) - np.log(_CHANCE_GAIN_ALPHA)
    return bool(explained * dataset.effective_sample_size > 2 * log_n_tests)
