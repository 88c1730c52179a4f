"""The choice of an encoder's layers, and of its share of a front end, on held-out groups."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

import numpy as np

from evofeat.algorithms.parallel import map_threads
from evofeat.features.pretrained.block import EncoderBlock, join_starts
from evofeat.problems.frontend.blocks import Block
from evofeat.problems.frontend.distances import BlockDistances, compute_kernel
from evofeat.problems.frontend.fitness import rank_strata
from evofeat.problems.frontend.kernel_ridge import KernelRidgeScorer
from evofeat.problems.numerics.array_types import Array, IndexArray
from evofeat.problems.numerics.folds import draw_folds
from evofeat.problems.numerics.signals import Signal

_FOLD_COUNT, _MAX_SECTION_COUNT = 10, 6
_ENCODER_SHARES = (0.05, 0.25, 0.5, 0.75, 0.95)


class LayerSelector:
    """Compares a few fixed designs by the kernel ridge score on held-out groups.

    The parameters are those of `HeldOutGain`.
    """

    def __init__(
        self,
        signals: Sequence[Signal],
        target: Array,
        groups: IndexArray | None,
        n_jobs: int | None,
    ) -> None:
        self._distances, self._n_jobs = BlockDistances(signals, n_jobs), n_jobs
        self._folds = draw_folds(rank_strata(target), groups, _FOLD_COUNT, np.random.default_rng(0))
        self._scorer = KernelRidgeScorer(target)

    def select_layers(self, blocks: Sequence[EncoderBlock]) -> list[EncoderBlock]:
        """Return those of `blocks` that are in the best range of layers.

        Adjacent layers are similar, so ranges lose little against subsets, and their small number
        limits overfitting. A deep encoder is first divided into six sections.
        """
        layer_count = max(block.layer for block in blocks)
        bounds = np.unique(np.linspace(1, layer_count + 1, _MAX_SECTION_COUNT + 1).round())
        candidates = [
            [block for block in blocks if start <= block.layer < stop]
            for start, stop in combinations(bounds, 2)
        ]
        return candidates[self._find_best(join_starts({}, members) for members in candidates)]

    def select_start(
        self, plain_start: Mapping[Block, float], blocks: Sequence[EncoderBlock]
    ) -> dict[Block, float]:
        """Return `plain_start` joined to the best layers of `blocks`, at the best share.

        Either part can be far better than the other. The search is penalised for leaving its
        start, and with few groups would not move that far.
        """
        selected = self.select_layers(blocks)
        candidates = [join_starts(plain_start, selected, share) for share in _ENCODER_SHARES]
        return candidates[self._find_best(candidates)]

    def _find_best(self, candidates: Iterable[Mapping[Block, float]]) -> int:
        candidates = list(candidates)
        distances = self._distances.load([*weights for weights in candidates])

        def score_weights(weights: Mapping[Block, float]) -> float:
            fit = self._scorer.fit(compute_kernel(weights, distances), self._folds)
            return float(fit.row_scores.mean())

        return int(np.argmax(map_threads(score_weights, candidates, self._n_jobs)))
