"""Compiled kernels of `Criteria`. Summation order is fixed, so results do not depend on the batch.

`within` holds the rows' squared deviations from their class centres, as zero-padded float32 of
shape (n_tiles, n_features, WIDTH). `between` holds the centres' squared deviations from the
overall centre, with shape (n_classes, n_features).
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from evofeat.algorithms.runtime.jit import compile_kernel
from evofeat.problems.numerics.array_types import BoolArray, Float32Array, FloatArray, IndexArray
from evofeat.problems.numerics.simd import (
    WIDTH,
    broadcast_scalar,
    load_vector,
    prefetch_vector,
    store_vector,
)

type WordArray = NDArray[np.uint64]


def pack_masks(masks: BoolArray) -> WordArray:
    """Pack masks into 64-bit words of shape (n_words, n_masks), least significant bit first."""
    packed = np.zeros((len(masks), -(-masks.shape[1] // 64) * 8), np.uint8)
    packed[:, : -(-masks.shape[1] // 8)] = np.packbits(masks, axis=1, bitorder="little")
    return np.ascontiguousarray(packed.view("<u8").T, np.uint64)


@compile_kernel(inline="always")
def _sum_columns(tile: Float32Array, word_index: int, word: np.uint64) -> Any:
    """Return the SIMD vector sum of the columns of `tile` whose bits are set in `word`."""
    sums = broadcast_scalar(0)
    while word:
        bit = np.intp(trailing_zeros(word))  # type: ignore[call-arg]
        sums += load_vector(tile, (64 * word_index + bit) * WIDTH)
        word &= word - np.uint64(1)
    return sums


@compile_kernel
def sum_intra_class_distances(
    within: Float32Array, words: WordArray, order: IndexArray
) -> FloatArray:
    """Return the sum in IA (Sidorov et al., equation 1), with shape (n_tiles, n_masks).

    Masks of one population have many equal words. `order` sorts each row of `words`, so that each
    distinct word is summed once. The access pattern is irregular; prefetching halves the time.
    """
    n_words, n_masks = words.shape
    sums = np.zeros((len(within), n_masks))
    squares = np.empty((n_masks, WIDTH), np.float32)
    for t in range(len(within)):
        tile, squares[:] = within[t], 0
        for w in range(n_words):
            word, word_sum = np.uint64(0), broadcast_scalar(0)
            for i in range(n_masks):
                column = i
                while column < 64:  # Spread the next word's prefetches over this word's masks.
                    prefetch_vector(tile, (64 * (w + 1) + column) * WIDTH)
                    column += n_masks
                m = order[w, i]
                if words[w, m] != word:
                    word = words[w, m]
                    word_sum = _sum_columns(tile, w, word)
                store_vector(squares, m * WIDTH, load_vector(squares, m * WIDTH) + word_sum)
        distances = np.sqrt(squares)
        for row in range(WIDTH):
            for m in range(n_masks):
                sums[t, m] += distances[m, row]
    return sums


@compile_kernel(fastmath=True)
def compute_inter_class_distances(
    between: FloatArray, class_priors: FloatArray, masks: BoolArray
) -> FloatArray:
    """Return each mask's IE (Sidorov et al., equation 2, with `class_priors` for n_r / n)."""
    distances, mask = np.zeros(len(masks)), np.empty(masks.shape[1])
    for m in range(len(masks)):
        for feature in range(len(mask)):
            mask[feature] = masks[m, feature]
        for label in range(len(class_priors)):
            square = 0.0
            for feature in range(len(mask)):
                square += between[label, feature] * mask[feature]
            distances[m] += class_priors[label] * np.sqrt(square)
    return distances


@compile_kernel(fastmath=True)
def compute_intra_class_gradient(within: Float32Array, words: WordArray) -> FloatArray:
    """Return IA's gradient with respect to the bits of one packed mask, up to a constant factor."""
    gradient = np.zeros(within.shape[1])
    for t in range(len(within)):
        tile, squares = within[t], np.full(WIDTH, 1e-30, np.float32)
        for w in range(len(words)):
            for column in range(64 * w, 64 * (w + 1)):
                prefetch_vector(tile, (column + 64) * WIDTH)
            store_vector(squares, 0, load_vector(squares, 0) + _sum_columns(tile, w, words[w, 0]))
        weights = np.float32(1) / np.sqrt(squares)
        for feature in range(len(gradient)):
            total = np.float32(0)
            for row in range(len(weights)):
                total += tile[feature, row] * weights[row]
            gradient[feature] += total
    return gradient
