"""The columns of a sparse matrix that have enough values to leak the target or the row order."""

import numpy as np
import pandas as pd
lazy from scipy.sparse import csr_array

from evofeat.data.leakage.target import Target

_MIN_NONZERO_SHARE = 0.5
_MAX_CELL_COUNT = 10_000_000


def extract_frequent_columns(X: csr_array, names: pd.Index, target: Target | None) -> pd.DataFrame:
    """Return, as a dense frame, the columns that are non-zero in half of the rows of some class.

    Every counter, identifier, copy and near copy of the target is among them. If they exceed
    10 million cells, those whose non-zero share is most significantly above one half are returned.
    """
    row_count = X.shape[0]
    codes = np.zeros(row_count, int) if target is None or target.is_continuous else target.codes
    membership = csr_array((np.ones(row_count), (codes, np.arange(row_count))))
    counts = (membership @ (X != 0)).tocoo()  # (classes, columns)
    class_sizes = np.bincount(codes)[counts.row]
    z_scores = np.full(X.shape[1], -np.inf)
    excess = counts.data - _MIN_NONZERO_SHARE * class_sizes
    np.maximum.at(z_scores, counts.col, excess / np.sqrt(class_sizes))
    best = np.argsort(-z_scores, kind="stable")[: max(1, _MAX_CELL_COUNT // row_count)]
    indices = np.sort(best[z_scores[best] >= 0])
    return pd.DataFrame(X[:, indices].toarray(), columns=names[indices], dtype=float)
