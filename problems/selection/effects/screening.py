"""An exhaustive screen for interactions, by bit counts.

Each column becomes up to three bit vectors. If columns interact, the parity of some of their bits
covaries with the residual. The rows are sorted by residual and packed into words, so that this
covariance is a weighted sum of the words' bit counts.
"""

from math import comb

import numpy as np

from evofeat.problems.numerics.array_types import Float32Array, IndexArray
from evofeat.problems.selection.effects.kernels import (
    WORD_BITS,
    CodeArray,
    WordArray,
    compute_bit_moments,
    find_top_products,
    pack_splits,
)

# Limits on the number of combinations of bit vectors in one scan.
_MAX_PAIRS = 2**26
_MAX_COMBINATIONS = 2**22  # of three or more
_MAX_THREE_SPLIT_COMBINATIONS = 2**20  # The third split rarely matters, so it must be cheap.
_MAX_ANCHORED_COMBINATIONS = 2**17
_MIN_PAIR_ANCHORS = 256
# A scan uses a random subset of the rows if it would count the bits of more words than this.
_MAX_WORDS = 2**31
_MIN_ROWS = 4096
_SHORTLIST_SIZE = 192


class InteractionScreen:
    """Shortlists the sets of columns that are most likely to interact.

    Parameters
    ----------
    codes : uint8 array of shape (n_columns, n_rows)
    splits : uint32 array of shape (3, n_columns)
        `Levels.splits`.
    rng : Generator
    """

    def __init__(self, codes: CodeArray, splits: WordArray, rng: np.random.Generator) -> None:
        self._codes, self._splits = np.ascontiguousarray(codes.T), splits
        self._row_order = rng.permutation(len(self._codes))
        # Bit vectors are in order of column.
        self._owners, self._tiers = np.nonzero(splits.T)

    def is_exhaustive(self, order: int) -> bool:
        """Return whether `shortlist` scans every set of `order` columns."""
        return bool(self._plan_scans(order))

    def shortlist(self, order: int, residuals: Float32Array, anchors: IndexArray) -> IndexArray:
        """Return distinct sorted column sets, of shape (n_sets, order).

        If there are too many sets, all but one column of each are among the first of `anchors`, a
        ranking of the columns. `residuals` has shape (n_responses, n_rows).
        """
        scans = [self._enumerate_all(bits, order) for bits in self._plan_scans(order)]
        scans = scans or [self._enumerate_anchored(anchors, order)]
        n_combinations = sum(int((len(suffixes) - starts).sum()) for _, suffixes, starts in scans)
        rows = self._row_order[: max(_MIN_ROWS, WORD_BITS * _MAX_WORDS // max(n_combinations, 1))]
        n_results = _SHORTLIST_SIZE // len(residuals)
        found = []
        for response in residuals:
            words, weights = self._pack_rows(rows, response)
            for prefixes, suffixes, starts in scans:
                parities = _compute_parities(words, prefixes), _compute_parities(words, suffixes)
                if order == 1:
                    sums, _, scales = compute_bit_moments(parities[1], weights, len(rows))
                    found.append(suffixes[np.argsort(-abs(sums) * scales)[:n_results]])
                else:
                    pairs = find_top_products(*parities, starts, weights, len(rows), n_results)
                    found.append(np.hstack([prefixes[pairs[:, 0]], suffixes[pairs[:, 1]]]))
        column_sets = np.unique(np.sort(self._owners[np.vstack(found)]), axis=0)
        return np.asarray(column_sets[np.diff(column_sets).all(axis=1)])

    def _plan_scans(self, order: int) -> list[IndexArray]:
        """Return the bit vectors of each exhaustive scan: as many splits as the limits allow."""
        tiers, limit = self._tiers, _MAX_PAIRS if order == 2 else _MAX_COMBINATIONS
        if order == 1 or comb(len(tiers), order) <= _MAX_THREE_SPLIT_COMBINATIONS:
            return [np.arange(len(tiers))]
        if comb(int(np.count_nonzero(tiers < 2)), order) <= limit:
            return [np.flatnonzero(tiers < 2)]
        if comb(int(np.count_nonzero(tiers == 0)), order) <= limit:
            return [np.flatnonzero(tiers == 0), np.flatnonzero(tiers == 1)]
        return []

    def _enumerate_all(self, bits: IndexArray, order: int) -> tuple[IndexArray, ...]:
        """Return prefixes, suffixes and each prefix's first suffix, which give every set once."""
        prefixes, suffixes = (self._combine(bits, size) for size in (order // 2, -(-order // 2)))
        last_owners = self._owners[prefixes].max(axis=1, initial=-1)
        starts = np.searchsorted(self._owners[suffixes[:, 0]], last_owners, "right")
        return prefixes, suffixes, starts

    def _enumerate_anchored(self, anchors: IndexArray, order: int) -> tuple[IndexArray, ...]:
        bits = np.flatnonzero(self._tiers < 2)
        n_anchors = _MIN_PAIR_ANCHORS if order == 2 else order + 2
        while n_anchors < len(anchors) and (
            comb(2 * n_anchors + 2, order - 1) * len(bits) <= _MAX_ANCHORED_COMBINATIONS
        ):
            n_anchors += 1
        prefixes = self._combine(bits[np.isin(self._owners[bits], anchors[:n_anchors])], order - 1)
        return prefixes, bits[:, None], np.zeros(len(prefixes), np.intp)

    def _combine(self, bits: IndexArray, size: int) -> IndexArray:
        """Return all combinations of `size` of `bits` from distinct columns, in lexical order."""
        owners = self._owners[bits]
        combinations, starts = np.empty((1, 0), np.intp), np.zeros(1, np.intp)
        for _ in range(size):
            counts = len(bits) - starts
            added = np.arange(counts.sum()) - (counts.cumsum() - len(bits)).repeat(counts)
            combinations = np.column_stack([combinations.repeat(counts, axis=0), bits[added]])
            starts = np.searchsorted(owners, owners[added], "right")
        return combinations

    def _pack_rows(
        self, rows: IndexArray, response: Float32Array
    ) -> tuple[WordArray, Float32Array]:
        """Return all bit vectors, of shape (n_words, n_bits), and each word's mean response."""
        rows = rows[np.argsort(response[rows], kind="stable")]
        starts = np.arange(0, len(rows), WORD_BITS)
        means = np.add.reduceat(response[rows], starts) / np.diff(starts, append=len(rows))
        words = np.array([pack_splits(self._codes, split, rows) for split in self._splits])
        weights = (means - response[rows].mean()).astype(np.float32)
        return np.ascontiguousarray(words[self._tiers, :, self._owners].T), weights


def _compute_parities(words: WordArray, combinations: IndexArray) -> WordArray:
    parities = np.zeros((len(words), len(combinations)), np.uint32)
    for bits in combinations.T:
        parities ^= words.take(bits, axis=1)
    return parities
