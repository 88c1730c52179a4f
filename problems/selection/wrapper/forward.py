"""Compiled forward selection, as a pivoted Cholesky factorisation in single precision."""

import numpy as np

from evofeat.algorithms.runtime.jit import compile_kernel
from evofeat.problems.numerics.array_types import Float32Array, IndexArray
from evofeat.problems.selection.wrapper.kernels import approximate_exp

# Each step computes the exact gain of at most this many columns, chosen by a linear estimate.
_MAX_EXACT_CANDIDATES = 32


@compile_kernel(fastmath={"reassoc", "contract"})
def run_forward_selection(
    matrix: Float32Array,  # the Gram matrix, or deviations of shape (n_features, n_rows)
    is_gram: bool,
    rhs: Float32Array,  # (n_classes, n_features); regression has one class
    variances: Float32Array,  # (n_features,)
    penalty: np.float32,
    required: IndexArray,  # the columns to select first
    n_steps: int,
) -> IndexArray:
    """Return `n_steps` column indices in order of selection."""
    n_classes, n_features = rhs.shape
    residuals, variances = rhs.copy(), variances + penalty
    factor = np.zeros((n_steps, n_features), np.float32)
    squared_distances = np.zeros((n_classes, n_classes), np.float32)  # between class centres
    selected, whitened = np.empty(n_steps, np.intp), np.empty_like(rhs)
    for step in range(n_steps):
        # The shrunk covariance is (S + penalty I) / (1 + penalty), which keeps the distance scale.
        scales = np.sqrt((np.float32(1) + penalty) / variances)
        for c in range(n_classes):
            for j in range(n_features):
                whitened[c, j] = residuals[c, j] * scales[j]
        if step < len(required):
            best = required[step]
        elif n_classes > 1:
            best = _find_best_separator(whitened, squared_distances, selected[:step])
        else:
            gains = np.abs(whitened[0])
            gains[selected[:step]] = -1
            best = gains.argmax()
        selected[step] = best

        covariances = matrix[best].copy() if is_gram else matrix @ matrix[best]
        if step:
            covariances -= factor[:step, best].copy() @ factor[:step]
        covariances[selected[: step + 1]] = 0
        pivot = np.sqrt(variances[best])
        for j in range(n_features):
            factor[step, j] = covariances[j] / pivot
            variances[j] = max(variances[j] - factor[step, j] ** 2, penalty)
        for c in range(n_classes):
            for other in range(c):
                squared_distances[c, other] += (whitened[c, best] - whitened[other, best]) ** 2
            explained = residuals[c, best] / pivot
            for j in range(n_features):
                residuals[c, j] -= explained * factor[step, j]
    return selected


@compile_kernel(fastmath={"reassoc", "contract"})
def _find_best_separator(
    centres: Float32Array, squared_distances: Float32Array, selected: IndexArray
) -> int:
    """Return the column that most reduces the summed Bhattacharyya bounds of all class pairs."""
    n_classes, n_features = centres.shape
    min_distance = min([squared_distances[c, :c].min() for c in range(1, n_classes)])
    bounds = np.empty(n_classes * (n_classes - 1) // 2, np.float32)  # for each pair of classes
    differences, laplacian = np.empty_like(bounds), np.zeros((n_classes, n_classes), np.float32)
    for c in range(n_classes):
        for other in range(c):
            exponent = max((min_distance - squared_distances[c, other]) / 8, -40)
            bound = bounds[c * (c - 1) // 2 + other] = np.exp(exponent)
            laplacian[c, other] = laplacian[other, c] = -bound
            laplacian[c, c] += bound
            laplacian[other, other] += bound
    gradients, estimates = laplacian @ centres, np.zeros(n_features, np.float32)
    for c in range(n_classes):
        for j in range(n_features):
            estimates[j] += centres[c, j] * gradients[c, j]
    estimates[selected] = -np.inf

    best, best_gain = 0, np.float32(-1)
    for _ in range(min(_MAX_EXACT_CANDIDATES, n_features - len(selected))):
        j = int(estimates.argmax())
        if estimates[j] / 8 < best_gain:  # The linear estimate is an upper bound on the gain.
            break
        estimates[j], pair = -np.inf, 0
        for c in range(n_classes):
            for other in range(c):
                differences[pair] = centres[c, j] - centres[other, j]
                pair += 1
        gain = np.float32(0)
        for pair in range(len(differences)):
            exponent = differences[pair] * differences[pair] * np.float32(-1 / 8)
            # Near 0, the series avoids the cancellation in 1 - exp.
            series = exponent * (np.float32(-1) - exponent * np.float32(0.5))
            reduction = np.float32(1) - approximate_exp(exponent)
            gain += bounds[pair] * (series if exponent > np.float32(-0.02) else reduction)
        if gain > best_gain:
            best, best_gain = j, gain
    return best
