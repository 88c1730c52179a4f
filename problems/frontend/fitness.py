"""The fitness of a weighted set of blocks: its gain over the start on held-out groups."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain

import numpy as np

from evofeat.algorithms.parallel import limit_blas_threads, map_threads, split_evenly
from evofeat.problems.frontend.blocks import Block
from evofeat.problems.frontend.distances import BlockDistances, compute_kernel
from evofeat.problems.frontend.kernel_ridge import HeldOutFit, KernelRidgeScorer
from evofeat.problems.numerics.array_types import Array, FloatArray, IndexArray
from evofeat.problems.numerics.folds import assign_folds, draw_folds
from evofeat.problems.numerics.signals import Signal

type Gene = tuple[Block, float]
type Genes = tuple[Gene, ...]

_FOLD_COUNT = 10
_DIVERGENCE_PENALTY = 4.0  # Per nat of divergence from the start, over the effective row count.
_INTRAGROUP_CORRELATION = 0.1
_NEW_BLOCK_PRIOR = 0.02  # The reference weight of a block that the start lacks.
_MIN_Z_OVER_START, _MIN_Z_OVER_CHANCE = 2.0, 3.0
_SCREENING_FRACTION, _MIN_SCREENING_ROWS, _MAX_SCREENING_ROWS = 0.15, 60, 200


class HeldOutGain:
    """An evaluator: the kernel ridge score less the start's, less a penalty for leaving the start.

    Each generation draws new folds. Subtracting the start's score on the same folds removes most
    of their noise, so that fitness can be averaged over generations. The penalty is the
    Kullback-Leibler divergence of the weights from the start's, and decreases with the number of
    recordings and groups.

    Parameters
    ----------
    signals : sequence of Signal
    target : ndarray of shape (n_signals,)
        Integer class codes, or floats for regression.
    groups : ndarray of shape (n_signals,) or None
        Integer codes. A fold never splits a group.
    start : mapping of Block to weight
    seed : int
    n_jobs : int or None
    """

    def __init__(
        self,
        signals: Sequence[Signal],
        target: Array,
        groups: IndexArray | None,
        start: Mapping[Block, float],
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.start = dict(start)
        self._strata = rank_strata(target)
        self._groups, self._seed, self._n_jobs = groups, seed, n_jobs
        self._distances, self._scorer = BlockDistances(signals, n_jobs), KernelRidgeScorer(target)
        group_count = np.inf if groups is None else groups.max() + 1
        inverse_size = 1 / len(signals) + _INTRAGROUP_CORRELATION / group_count
        self._penalty = _DIVERGENCE_PENALTY * inverse_size
        self._generation = 0
        self._fits: dict[tuple[int, Genes], HeldOutFit] = {}

    def resample(self, generation: int) -> None:
        """Move to the folds of `generation`, keeping the previous generation's fits."""
        self._generation = generation
        self._fits = {key: fit for key, fit in self._fits.items() if key[0] == generation - 1}

    def __call__(self, individual: Sequence[Gene]) -> tuple[float]:
        """Return the fitness of one individual."""
        return (float(self.batch([individual])[0, 0]),)

    def batch(self, individuals: Sequence[Sequence[Gene]]) -> FloatArray:
        """Return the (individuals, 1) fitness of a population."""
        start, *fits = self._fit_all([self.start.items(), *individuals], self._generation)
        gains = [fit.row_scores.mean() - start.row_scores.mean() for fit in fits]
        divergences = [
            sum(weight * self._compute_log_ratio(block, weight) for block, weight in individual)
            for individual in individuals
        ]
        return np.subtract(gains, np.multiply(self._penalty, divergences))[:, None]

    def compute_gradient(self, parent: Sequence[Gene], blocks: Sequence[Block]) -> FloatArray:
        """Return the rate at which `parent`'s fitness rises as weight moves to each of `blocks`.

        The folds are the previous generation's, on which `parent` was scored.
        """
        (fit,) = self._fit_all([parent], max(self._generation - 1, 0))
        weights = dict(parent)
        distances = self._distances.load([*weights, *blocks])
        parts = split_evenly(list(distances.values()), len(distances), self._n_jobs)
        results = map_threads(lambda part: [*map(fit.sensitivity.dot, part)], parts, self._n_jobs)
        products = chain.from_iterable(results)
        slopes = {
            block: product - self._penalty * self._compute_log_ratio(block, weights.get(block))
            for block, product in zip(distances, products, strict=True)
        }
        mean_slope = sum(weight * slopes[block] for block, weight in weights.items())
        return np.array([slopes[block] - mean_slope for block in blocks], float)

    def has_clear_gain(self, individual: Sequence[Gene]) -> bool:
        """Return whether `individual` beats both the start and chance by some standard errors."""
        start, fit = self._fit_all([self.start.items(), individual], self._generation + 1)
        chance_scores = self._scorer.compute_chance_scores()
        return (
            self._compute_z_score(fit.row_scores - start.row_scores) > _MIN_Z_OVER_START
            and self._compute_z_score(fit.row_scores - chance_scores) > _MIN_Z_OVER_CHANCE
        )

    def _compute_z_score(self, gains: FloatArray) -> float:
        """Return the mean of `gains` over its standard error, which is clustered by group."""
        offsets = gains - gains.mean()
        by_group = offsets if self._groups is None else np.bincount(self._groups, offsets)
        variance = max(np.square(by_group).sum(), np.square(offsets).sum())
        return float(gains.sum() / np.sqrt(variance + 1e-12))

    def _compute_log_ratio(self, block: Block, weight: float | None) -> float:
        prior = self.start.get(block, _NEW_BLOCK_PRIOR)
        return 0.0 if weight is None else float(np.log(weight / prior))

    def _fit_all(self, individuals: Iterable[Iterable[Gene]], generation: int) -> list[HeldOutFit]:
        keys = [(generation, tuple(individual)) for individual in individuals]
        if missing := [key for key in dict.fromkeys(keys) if key not in self._fits]:
            rng = np.random.default_rng([self._seed, generation])
            folds = draw_folds(self._strata, self._groups, _FOLD_COUNT, rng)
            distances = self._distances.load(block for _, genes in missing for block, _ in genes)

            def fit_genes(key: tuple[int, Genes]) -> HeldOutFit:
                return self._scorer.fit(compute_kernel(dict(key[1]), distances), folds)

            self._fits.update(
                zip(missing, map_threads(fit_genes, missing, self._n_jobs), strict=True)
            )
        return [self._fits[key] for key in keys]


class SampleScreen:
    """Scores single blocks on a small stratified sample, before they are computed for all rows.

    The parameters are those of `HeldOutGain`.
    """

    def __init__(
        self,
        signals: Sequence[Signal],
        target: Array,
        groups: IndexArray | None,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        rng, strata = np.random.default_rng(seed), rank_strata(target)
        size = np.clip(_SCREENING_FRACTION * len(signals), _MIN_SCREENING_ROWS, _MAX_SCREENING_ROWS)
        part_count = max(round(len(signals) / size), 1)
        rows = np.flatnonzero(assign_folds(strata, None, part_count, rng) == 0)
        codes = None if groups is None else np.unique(groups[rows], return_inverse=True)[1]
        folds = draw_folds(strata[rows], codes, _FOLD_COUNT, rng)
        self._fit = partial(KernelRidgeScorer(target[rows]).fit, folds=folds)
        self._distances = BlockDistances([signals[row] for row in rows.tolist()], n_jobs)

    def score_blocks(self, blocks: Sequence[Block]) -> FloatArray:
        """Return the held-out score of each block alone."""
        distances = self._distances.load(blocks)
        with limit_blas_threads():
            fits = [self._fit(compute_kernel({block: 1.0}, distances)) for block in blocks]
        return np.array([fit.row_scores.mean() for fit in fits])


def rank_strata(target: Array) -> IndexArray:
    """Return the class codes or, for a continuous target, each row's quintile."""
    if target.dtype.kind != "f":
        return target
    return np.asarray(target.argsort(kind="stable").argsort() * 5 // len(target))
