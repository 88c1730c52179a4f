"""Compiled kernels that fit ridge models to masks, in single precision."""

import numpy as np

from evofeat.algorithms.runtime.jit import compile_kernel
from evofeat.problems.numerics.array_types import (
    Array,
    BoolArray,
    Float32Array,
    FloatArray,
    IndexArray,
)

# Up to this size, the inline Cholesky solve is faster than a LAPACK call.
_MAX_INLINE_SOLVE_SIZE = 128
# From this many classes, loops are vectorised over the classes, and outputs are a BLAS product.
_MIN_VECTORISED_CLASSES = 8


@compile_kernel(fastmath=True)
def predict_held_out(
    masks: BoolArray,  # (n_masks, n_features)
    penalties: FloatArray,  # (n_masks,)
    is_discriminant: bool,
    columns: Float32Array,  # (n_features, n_rows)
    test_columns: Float32Array,  # (n_features, n_test_rows): the splits' held-out rows in turn
    split_offsets: IndexArray,  # (n_splits + 1,): each split's start in `test_columns`
    grams: Float32Array,  # (n_splits, n_features, n_features), or empty
    sqrt_weights: Float32Array,  # (n_splits, n_rows): square roots of the training weights
    labels: IndexArray,  # (n_rows,)
    centres: Float32Array,  # (n_splits, n_classes, n_features)
    rhs: Float32Array,  # (n_splits, n_classes, n_features): right-hand sides
    intercepts: Float32Array,  # (n_splits, n_classes)
) -> Float32Array:
    """Fit each mask on each split; return outputs of shape (n_masks, n_classes, n_test_rows)."""
    n_splits, n_classes = intercepts.shape
    outputs = np.empty((len(masks), n_classes, test_columns.shape[1]), np.float32)
    for m in range(len(masks)):
        features = np.flatnonzero(masks[m]).astype(np.uint32)
        size, penalty = len(features), np.float32(penalties[m])
        mask_rhs = np.empty((n_classes, size), np.float32)
        for split in range(n_splits):
            for c in range(n_classes):
                _gather_values(rhs[split, c], features, mask_rhs[c])
            if len(grams):
                gram = np.empty((size, size), np.float32)
                for i in range(size):
                    _gather_values(grams[split, features[i]], features, gram[i])
                coefficients = solve_from_gram(gram, mask_rhs, penalty)
            else:
                deviations = _compute_deviations(
                    columns, features, centres[split], labels, sqrt_weights[split]
                )
                coefficients = solve_from_deviations(deviations, mask_rhs, penalty)
            # The shrunk covariance is (S + penalty I) / (1 + penalty), which keeps the logit scale.
            if is_discriminant:
                coefficients *= 1 + penalty
            start, stop = split_offsets[split], split_offsets[split + 1]
            is_product = n_classes >= _MIN_VECTORISED_CLASSES and size > 0
            products = coefficients
            if is_product:
                products = coefficients @ _gather_rows(test_columns, features, start, stop)
            for c in range(n_classes):
                offset = np.float32(0)
                for i in range(size):
                    offset += coefficients[c, i] * centres[split, c, features[i]]
                output = outputs[m, c, start:stop]
                bias = np.float32(
                    intercepts[split, c] - (offset / 2 if is_discriminant else offset)
                )
                if is_product:
                    for j in range(len(output)):
                        output[j] = bias + products[c, j]
                else:
                    output[:] = bias
                    _add_scaled_rows(output, coefficients[c], test_columns, features, start)
    return outputs


@compile_kernel(fastmath=True)
def approximate_exp(exponent: np.float32) -> np.float32:
    """Return `exp(exponent)` in a form that vectorises. It saturates below -57 and above 32.

    A Taylor series is squared six times. The relative error is under 1e-4 from -10 to 10.
    """
    x = min(max(exponent * np.float32(1 / 64), np.float32(-0.9)), np.float32(0.5))
    power = np.float32(1 / 6) + x * (np.float32(1 / 24) + x * np.float32(1 / 120))
    power = np.float32(1) + x * (np.float32(1) + x * (np.float32(0.5) + x * power))
    for _ in range(6):
        power *= power
    return power


@compile_kernel(fastmath=True)
def compute_softmax_errors(logits: Float32Array, labels: IndexArray, scale: float) -> Float32Array:
    """Return the probability of the wrong classes, of shape (n_masks, n_rows).

    `logits`, of shape (n_masks, n_classes, n_rows), is multiplied by `scale`, and overwritten.
    """
    n_masks, n_classes, n_rows = logits.shape
    errors, true_logits = np.zeros((n_masks, n_rows), np.float32), np.empty(n_rows, np.float32)
    for m in range(n_masks):
        odds = errors[m]  # of the wrong classes, which avoids the cancellation in 1 - p
        for row in range(n_rows):
            true_logits[row] = logits[m, labels[row], row]
            logits[m, labels[row], row] = -1e30
        for c in range(n_classes):
            for row in range(n_rows):
                odds[row] += approximate_exp(
                    (logits[m, c, row] - true_logits[row]) * np.float32(scale)
                )
        for row in range(n_rows):
            odds[row] /= np.float32(1) + odds[row]
    return errors


@compile_kernel(fastmath=True)
def solve_from_deviations(
    deviations: Float32Array, rhs: Float32Array, penalty: np.float32
) -> Float32Array:
    """Return `rhs @ inv(D @ D.T + penalty I)`, by the Woodbury identity if `D.T @ D` is smaller."""
    if len(deviations) <= deviations.shape[1]:
        return solve_from_gram(deviations @ deviations.T, rhs, penalty)
    dual = solve_from_gram(deviations.T @ deviations, rhs @ deviations, penalty)
    return np.asarray((rhs - dual @ deviations.T) / penalty)


@compile_kernel(fastmath=True)
def solve_from_gram(gram: Float32Array, rhs: Float32Array, penalty: np.float32) -> Float32Array:
    """Return `rhs @ inv(gram + penalty I)`. Overwrites `gram`."""
    size = len(gram)
    for i in range(size):
        gram[i, i] += penalty
    if size > _MAX_INLINE_SOLVE_SIZE:
        return np.ascontiguousarray(np.linalg.solve(gram, rhs.T).T)
    # Cholesky factorisation of the augmented matrix [gram | rhs.T], which includes the forward
    # substitution. Rows are padded to a multiple of 32 values, so that the loops vectorise.
    n_rhs = len(rhs)
    width = (size + n_rhs + 31) // 32 * 32
    augmented = np.zeros((size, width), np.float32)
    multipliers = np.empty(size, np.float32)
    row_indices = np.arange(size).astype(np.uint32)
    for i in range(size):
        for j in range(size):
            augmented[i, j] = gram[i, j]
        for c in range(n_rhs):
            augmented[i, size + c] = rhs[c, i]
        for j in range(i):
            multipliers[j] = -augmented[j, i]
        start = i // 32 * 32
        row = augmented[i, start:]
        _add_scaled_rows(row, multipliers, augmented, row_indices[:i], start)
        scale = np.float32(1) / np.sqrt(max(augmented[i, i], penalty))
        for j in range(len(row)):
            row[j] *= scale
    if n_rhs >= _MIN_VECTORISED_CLASSES:
        return _substitute_back(augmented, n_rhs)
    solution = np.zeros((n_rhs, width), np.float32)
    for i in range(size - 1, -1, -1):  # back substitution
        for c in range(n_rhs):
            total = augmented[i, size + c]
            for j in range(width):
                total -= augmented[i, j] * solution[c, j]
            solution[c, i] = total / augmented[i, i]
    return solution[:, :size].copy()


@compile_kernel(fastmath=True)
def _substitute_back(augmented: Float32Array, n_rhs: int) -> Float32Array:
    """Solve the upper triangular system [U | Z] for all its right-hand sides at once."""
    size = len(augmented)
    solution = np.zeros((size, (n_rhs + 31) // 32 * 32), np.float32)
    row_indices = np.arange(size).astype(np.uint32)
    for i in range(size - 1, -1, -1):
        row = solution[i]
        _add_scaled_rows(row, augmented[i, i + 1 :], solution, row_indices[i + 1 :], 0)
        scale = np.float32(1) / augmented[i, i]
        for c in range(n_rhs):
            row[c] = (augmented[i, size + c] - row[c]) * scale
    return solution[:, :n_rhs].T.copy()


@compile_kernel
def _gather_rows(matrix: Float32Array, rows: Array, start: int, stop: int) -> Float32Array:
    block = np.empty((len(rows), stop - start), np.float32)
    for i in range(len(rows)):
        source = matrix[rows[i], start:stop]
        for j in range(len(source)):
            block[i, j] = source[j]
    return block


@compile_kernel(fastmath=True, inline="always")
def _add_scaled_rows(
    total: Float32Array, scales: Float32Array, matrix: Float32Array, rows: Array, start: int
) -> None:
    """Add `scales[: len(rows)] @ matrix[rows, start : start + len(total)]` to `total`."""
    offset, n_unrolled = np.uint64(start), len(rows) // 4 * 4
    for i in range(0, n_unrolled, 4):  # Unrolled, to reduce loads and stores of `total`.
        a, b, c, d = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
        p, q, r, s = scales[i], scales[i + 1], scales[i + 2], scales[i + 3]
        for j in range(np.uint64(len(total))):
            k = offset + j
            total[j] += p * matrix[a, k] + q * matrix[b, k] + r * matrix[c, k] + s * matrix[d, k]
    for i in range(n_unrolled, len(rows)):
        a, p = rows[i], scales[i]
        for j in range(np.uint64(len(total))):
            total[j] += p * matrix[a, offset + j]


@compile_kernel(inline="always")
def _gather_values(values: Float32Array, indices: Array, out: Float32Array) -> None:
    for i in range(len(indices)):
        out[i] = values[indices[i]]


@compile_kernel(fastmath=True)
def _compute_deviations(
    columns: Float32Array,
    features: Array,
    centres: Float32Array,
    labels: IndexArray,
    sqrt_weights: Float32Array,
) -> Float32Array:
    """Return the weighted deviations from the class centres, as (len(features), n_train_rows)."""
    rows = np.flatnonzero(sqrt_weights)
    deviations = np.empty((len(features), len(rows)), np.float32)
    for i, feature in enumerate(features):
        for j, row in enumerate(rows):
            deviation = columns[feature, row] - centres[labels[row], feature]
            deviations[i, j] = deviation * sqrt_weights[row]
    return deviations
