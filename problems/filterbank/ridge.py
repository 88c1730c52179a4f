"""Cross-validated ridge regression on one-hot labels, from a single Gram matrix."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_solve

from evofeat.problems.numerics.array_types import (
    FloatArray,
    IndexArray,
)


def standardise_columns(features: FloatArray, weights: FloatArray | IndexArray) -> FloatArray:
    """Scale columns by their weighted mean and deviation. A constant column becomes zero."""
    row_weights = (weights / weights.sum()).astype(features.dtype)
    centered = features - row_weights @ features
    deviation = np.sqrt(row_weights @ centered**2)
    # Features are computed in float32, so a constant column has rounding noise.
    is_varying = deviation > 1e-6 * np.maximum(np.abs(features[0]), 1e-3)
    return np.asarray(
        centered * np.divide(1, deviation, out=np.zeros_like(deviation), where=is_varying)
    )


def compute_held_out_outputs(
    features: FloatArray,
    labels: IndexArray,
    weights: FloatArray | IndexArray,
    folds: Sequence[IndexArray],
    penalty: float,
) -> FloatArray:
    """Return (rows, classes) outputs: for each fold's rows, those of a fit to all other rows.

    A fold's normal equations are those of all rows minus its own, so the cost is linear in
    the rows. The intercept is not penalised. Rows in no fold get zeros.
    """
    design = np.column_stack([features, np.ones(len(features), features.dtype)])
    sqrt_weights = np.sqrt(weights).astype(features.dtype)[:, None]
    weighted, targets = (
        design * sqrt_weights,
        (labels[:, None] == np.arange(labels.max() + 1)) * sqrt_weights,
    )
    gram, moments = weighted.T @ weighted, weighted.T @ targets
    gram[np.diag_indices(features.shape[1])] += penalty
    outputs = np.zeros(targets.shape)
    for fold in folds:
        fold_rows = weighted[fold]
        factor = np.linalg.cholesky(
            gram - fold_rows.T @ fold_rows
        )  # Releases the GIL, unlike SciPy's.
        solution = cho_solve(
            (factor.T, False), moments - fold_rows.T @ targets[fold], check_finite=False
        )
        outputs[fold] = design[fold] @ solution
    return outputs


def compute_class_means(values: FloatArray, labels: IndexArray) -> FloatArray:
    """Return the mean of `values` within each class that `labels` holds."""
    counts = np.bincount(labels)
    return np.asarray(np.bincount(labels, values)[counts > 0] / counts[counts > 0])
