"""Detection of table rows that repeat far more often than chance."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from evofeat.data.leakage.target import Target

_MIN_EXCESS_RATIO = 1.5
_MIN_DISTINCT_ROW_COUNT = 20
_MAX_CLUSTER_SHARE = 0.1


def find_duplicate_rows(X: pd.DataFrame | csr_array, target: Target | None) -> NDArray[np.intp]:
    """Return an id for each row, equal for copies.

    With few discrete columns, different subjects have equal rows by chance, and every row gets
    its own id. The chance level is the number of repeats after shuffling each column separately.
    """
    row_count = X.shape[0]
    ids = _number_rows(X)
    distinct_count = ids.max() + 1
    if distinct_count == row_count:
        return ids
    expected_distinct_count = _number_rows(X, np.random.default_rng(0)).max() + 1
    repeats, expected_repeats = row_count - distinct_count, row_count - expected_distinct_count
    are_copies = repeats > _MIN_EXCESS_RATIO * expected_repeats + 3 * np.sqrt(expected_repeats)
    if expected_repeats > 0.25 * row_count:
        # Correlated columns also raise the repeat count, but only copies share their target.
        are_copies = (
            distinct_count >= _MIN_DISTINCT_ROW_COUNT
            and expected_distinct_count > _MIN_EXCESS_RATIO * distinct_count
            and (target is None or target.measure_agreement(ids) > 0.9)
        )
    if not are_copies:
        return np.arange(row_count)
    # A very frequent row, such as all zeros, is a mode of the distribution rather than a copy.
    is_mode = np.bincount(ids)[ids] > max(10, _MAX_CLUSTER_SHARE * row_count)
    return np.asarray(pd.factorize(np.where(is_mode, -1 - np.arange(row_count), ids))[0])


def _number_rows(
    X: pd.DataFrame | csr_array, generator: np.random.Generator | None = None
) -> NDArray[np.intp]:
    """Return an id for each distinct row, after shuffling each column if `generator` is given."""
    row_count = X.shape[0]
    if isinstance(X, pd.DataFrame):
        columns = (
            column if generator is None else column.take(generator.permutation(row_count))
            for _, column in X.items()
        )
        return _number_distinct_rows(columns, row_count)
    entries = X.tocoo()
    rows = entries.row
    if generator is not None:  # One permutation, rotated by another offset for each column.
        offsets = generator.integers(row_count, size=X.shape[1])
        rows = (generator.permutation(row_count)[rows] + offsets[entries.col]) % row_count
    canonical = csr_array((entries.data, (rows, entries.col)), X.shape)
    canonical.eliminate_zeros()
    keys = [
        canonical.indices[start:end].tobytes() + canonical.data[start:end].tobytes()
        for start, end in pairwise(canonical.indptr)
    ]
    return np.asarray(pd.factorize(np.array(keys, dtype=object))[0])


def _number_distinct_rows(columns: Iterable[pd.Series], row_count: int) -> NDArray[np.intp]:
    """Refine a partition of the rows column by column, stopping once all rows are distinct."""
    ids = np.zeros(row_count, np.intp)
    for column in columns:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        ids, distinct = pd.factorize(ids * row_count + codes)
        if len(distinct) == row_count:
            break
    return ids
