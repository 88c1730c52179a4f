"""Compiled kernels of the interaction search."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from evofeat.algorithms.runtime.jit import compile_kernel
from evofeat.problems.numerics.array_types import Float32Array, FloatArray, IndexArray

type CodeArray = NDArray[np.uint8]
type WordArray = NDArray[np.uint32]

WORD_BITS = 32
_BLOCK_SIZE = 512  # suffixes per pass over the prefixes, sized for the CPU cache
_intrinsic: Callable[[Any], Any] = intrinsic  # Callers omit the typing context argument.


@_intrinsic
def _count_bits(_: Any, word: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int32(types.uint32), generate_code


@compile_kernel
def assign_levels(
    values: Float32Array, sorted_sample: Float32Array, max_levels: int
) -> tuple[CodeArray, IndexArray]:
    """Code each row of `values` by distinct value, or by quantile if it has too many.

    Return the codes, and the counts of shape (n_features, max_levels).
    """
    codes = np.zeros(values.shape, np.uint8)
    counts = np.zeros((len(values), max_levels), np.intp)
    for feature in range(len(values)):
        ordered, row, row_codes = sorted_sample[feature], values[feature], codes[feature]
        n_distinct = 1
        for i in range(1, len(ordered)):
            n_distinct += ordered[i] != ordered[i - 1]
        n_steps = len(ordered) if n_distinct <= max_levels else max_levels
        previous = ordered[0]
        for step in range(1, n_steps):
            threshold = ordered[step * len(ordered) // n_steps]
            if n_steps == max_levels and threshold == ordered[(step - 1) * len(ordered) // n_steps]:
                # A value that fills a quantile, as 0 does in a sparse column, is its own level.
                threshold = ordered[
                    min(np.searchsorted(ordered, threshold, "right"), len(ordered) - 1)
                ]
            if threshold > previous:
                previous = threshold
                for i in range(len(row)):
                    row_codes[i] += np.uint8(row[i] >= threshold)
        for code in row_codes:
            counts[feature, code] += 1
    return codes, counts


@compile_kernel
def pack_splits(
    codes: CodeArray,  # (n_rows, n_columns)
    level_sets: WordArray,  # (n_columns,): bit l is set if level l is on the split's upper side
    rows: IndexArray,
) -> WordArray:
    """Return the side of each of `rows`, as words of shape (n_words, n_columns)."""
    words = np.zeros((-(-len(rows) // WORD_BITS), len(level_sets)), np.uint32)
    for i in range(len(rows)):
        word, row_codes, shift = words[i // WORD_BITS], codes[rows[i]], np.uint32(i % WORD_BITS)
        for j in range(len(level_sets)):
            side = np.uint32(level_sets[j] >> np.uint32(row_codes[j] & 31)) & np.uint32(1)
            word[j] |= np.uint32(side << shift)
    return words


@compile_kernel(fastmath=True)
def compute_bit_moments(
    words: WordArray, weights: Float32Array, n_rows: int
) -> tuple[Float32Array, Float32Array, Float32Array]:
    """Return each bit vector's weighted sum, its mean, and its inverse standard deviation."""
    sums, means = np.zeros(words.shape[1], np.float32), np.zeros(words.shape[1], np.float32)
    for w in range(len(words)):
        for j in range(words.shape[1]):
            count = np.float32(_count_bits(words[w, j]))
            sums[j] += weights[w] * count
            means[j] += count
    means /= np.float32(n_rows)
    # The offset keeps the heavy-tailed statistics of rare bits from filling the shortlist.
    scales = np.float32(1) / np.sqrt(means - means * means + np.float32(0.02))
    return sums, means, scales.astype(np.float32)


@compile_kernel(fastmath=True)
def find_top_products(
    prefixes: WordArray,  # (n_words, n_prefixes)
    suffixes: WordArray,  # (n_words, n_suffixes)
    starts: IndexArray,  # (n_prefixes,): the first suffix that each prefix is combined with
    weights: Float32Array,  # (n_words,): the mean residual of each word's rows
    n_rows: int,
    n_results: int,
) -> IndexArray:
    """Return the (prefix, suffix) pairs whose centred product covaries most with the residual."""
    prefix_sums, prefix_means, prefix_scales = compute_bit_moments(prefixes, weights, n_rows)
    suffix_sums, suffix_means, suffix_scales = compute_bit_moments(suffixes, weights, n_rows)
    results, scores = np.zeros((n_results, 2), np.intp), np.zeros(n_results, np.float32)
    worst, buffer, half = 0, np.empty(_BLOCK_SIZE, np.float32), np.float32(0.5)
    for block_start in range(0, suffixes.shape[1], _BLOCK_SIZE):
        stop = min(block_start + _BLOCK_SIZE, suffixes.shape[1])
        block = np.ascontiguousarray(suffixes[:, block_start:stop])
        for i in range(len(starts)):
            start = max(starts[i], block_start)
            if start >= stop:
                continue
            size, offset = np.uint64(stop - start), np.uint64(start - block_start)
            first = np.uint64(start)
            # For bits, a b = (a + b - (a xor b)) / 2.
            for j in range(size):
                buffer[j] = prefix_sums[i] * (half - suffix_means[first + j])
                buffer[j] += suffix_sums[first + j] * (half - prefix_means[i])
            for w in range(len(weights)):
                word, weight = prefixes[w, i], half * weights[w]
                for j in range(size):
                    count = _count_bits(np.uint32(word ^ block[w, offset + j]))
                    buffer[j] -= weight * np.float32(count)
            n_better, scale, threshold = 0, prefix_scales[i], scores[worst]
            for j in range(size):
                buffer[j] = abs(buffer[j]) * scale * suffix_scales[first + j]
                n_better += buffer[j] > threshold
            for k in range(stop - start if n_better else 0):
                if buffer[k] > scores[worst]:
                    scores[worst], results[worst, 0], results[worst, 1] = buffer[k], i, start + k
                    worst = int(scores.argmin())
    return results[scores > 0]


@compile_kernel
def assign_cells(codes: CodeArray, bins: CodeArray, columns: IndexArray) -> WordArray:
    """Return each row's cell in the grid of `columns`. `bins` maps each column's levels to bins."""
    cells = np.zeros(codes.shape[1], np.uint32)
    for column in columns:
        column_bins, column_codes = bins[column], codes[column]
        n_bins = np.uint32(column_bins.max() + 1)
        for i in range(len(cells)):
            cells[i] = cells[i] * n_bins + column_bins[column_codes[i]]
    return cells


@compile_kernel(fastmath=True)
def compute_cell_statistics(
    codes: CodeArray,  # (n_columns, n_rows)
    bins: CodeArray,  # (n_columns, max_levels)
    column_sets: IndexArray,  # (n_sets, order)
    residuals: Float32Array,  # (n_responses, n_rows), centred and of at most unit variance
) -> tuple[FloatArray, FloatArray]:
    """Return each set's chi-squared statistic for its cell means, and its number of used cells.

    A cell's variance is the larger of its own and the overall one. That keeps the far tail
    conservative for rare cells, rare classes and outliers.
    """
    statistics, n_used = np.zeros(len(column_sets)), np.zeros(len(column_sets))
    for s in range(len(column_sets)):
        cells = assign_cells(codes, bins, column_sets[s])
        counts = np.zeros(cells.max() + 1, np.int32)
        for cell in cells:
            counts[cell] += 1
        n_used[s] = np.count_nonzero(counts)
        for response in residuals:
            moments = np.zeros((len(counts), 2), np.float32)
            for i in range(len(cells)):
                moments[cells[i], 0] += response[i]
                moments[cells[i], 1] += response[i] * response[i]
            for c in range(len(counts)):
                statistics[s] += moments[c, 0] ** 2 / max(moments[c, 1], counts[c], 1)
    return statistics, n_used
