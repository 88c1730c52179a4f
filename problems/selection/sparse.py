"""Screening of a sparse table, so that only a bounded number of its columns is made dense."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csc_array, diags_array

from evofeat.problems.numerics.array_types import FloatArray
from evofeat.problems.selection.design import Design, build_design

_MAX_DENSE_VALUES = 2**24
_CANDIDATE_RANGE = (512, 2048)  # bounds on the number of columns that are made dense
# This fraction of the candidates is the densest columns, which can interact without a main effect.
_DENSEST_FRACTION = 0.25
_RESPONSE_BLOCK = 32  # responses multiplied at a time, which bounds temporary memory


def scale_sparse_columns(X: csc_array) -> csc_array:
    """Return `X` with columns of unit variance, without centring. NaN and constants become 0."""
    scaled = csc_array(X, dtype=float, copy=True)
    scaled.sum_duplicates()
    scaled.data[np.isnan(scaled.data)] = 0
    # Scaling to a maximum of 1 first prevents overflow of the squares.
    maxima = abs(scaled).max(axis=0).toarray().ravel()
    scaled = scaled @ diags_array(1 / np.where(maxima > 0, maxima, 1))
    variances = scaled.power(2).mean(axis=0) - scaled.mean(axis=0) ** 2
    scales = np.where(variances > 1e-12, variances, np.inf) ** -0.5
    return csc_array(scaled @ diags_array(scales), dtype=np.float32)


def build_sparse_design(
    X: csc_array, responses: FloatArray, weights: FloatArray, required: Sequence[int] = ()
) -> Design:
    """Return the design of the `required` columns, the densest, and those most related to y.

    `responses`, of shape (n_rows, n_responses), is the one-hot classes or the regression target.
    """
    n_rows, n_columns = X.shape
    n_candidates = int(np.clip(_MAX_DENSE_VALUES // n_rows, *_CANDIDATE_RANGE))
    if n_columns <= n_candidates:
        return build_design(X.toarray(), weights)
    centred = weights[:, None] * (responses - np.average(responses, axis=0, weights=weights))
    centred /= np.linalg.norm(centred, axis=0).clip(min=1e-30)
    scaled, scores = scale_sparse_columns(X), np.zeros(n_columns)
    for start in range(0, centred.shape[1], _RESPONSE_BLOCK):
        scores += np.square(scaled.T @ centred[:, start : start + _RESPONSE_BLOCK]).sum(axis=1)
    ranking = np.argsort(-scores, kind="stable")
    n_densest = int(_DENSEST_FRACTION * n_candidates)
    densest = np.argsort(-np.diff(scaled.indptr), kind="stable")[:n_densest]
    columns = np.union1d(ranking[: n_candidates - n_densest], [*densest, *required])
    return Design(build_design(X[:, columns].toarray(), weights).values, columns, ranking)
