"""The stability of a selection: how often folds chose each column, and its near-duplicates."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from evofeat.data.sparse_frames import convert_to_csr, is_sparse_frame
from evofeat.problems.numerics.array_types import FloatArray, IndexArray

NEAR_DUPLICATE_CORRELATION = 0.9  # absolute Pearson correlation, or Cramér's V
_MAX_LISTED_DUPLICATES = 20  # per column; a spectrum's column can have thousands
_BLOCK_VALUES = 2**24  # correlations held in memory at a time


def stability(
    X: pd.DataFrame, chosen: Sequence[str], by_fold: Sequence[Sequence[str]]
) -> pd.DataFrame:
    """Tabulate each column that the final selection or any fold's selection contains.

    Parameters
    ----------
    X : DataFrame
        The table that the columns were selected from. It may be sparse, or have categorical
        columns, whose near-duplicates are other categorical columns.
    chosen : sequence of str
        The names of the columns of the final selection.
    by_fold : sequence of sequences of str
        The names of the columns that each fold selected.

    Returns
    -------
    DataFrame
        Has `column`, `chosen`, the number of `folds` that selected the column, the number that
        selected it or a near-duplicate (`folds_or_duplicate`), and its 20 closest
        `near_duplicates`. Chosen columns come first, by decreasing `folds`.
    """
    is_chosen = X.columns.isin(chosen)
    fold_masks = np.array([X.columns.isin(names) for names in by_fold], dtype=bool)
    fold_masks = fold_masks.reshape(len(by_fold), X.shape[1])
    columns = np.flatnonzero(is_chosen | fold_masks.any(axis=0))
    names = X.columns.to_numpy()
    near_duplicates = _find_near_duplicates(X, columns)
    rows = [
        {
            "column": names[column],
            "chosen": is_chosen[column],
            "folds": fold_masks[:, column].sum(),
            "folds_or_duplicate": fold_masks[:, [column, *duplicates]].any(axis=1).sum(),
            "near_duplicates": names[duplicates[:_MAX_LISTED_DUPLICATES]].tolist(),
        }
        for column, duplicates in sorted(near_duplicates.items())
    ]
    sort_keys = ["chosen", "folds", "folds_or_duplicate"]
    return pd.DataFrame(rows).sort_values(sort_keys, ascending=False, ignore_index=True)


def _find_near_duplicates(X: pd.DataFrame, columns: IndexArray) -> dict[int, IndexArray]:
    """Return the near-duplicates of each of `columns`, closest first."""
    is_numeric = np.array([dtype.kind in "biuf" for dtype in X.dtypes])
    near_duplicates = {}
    for is_member, correlate in [(is_numeric, _correlate), (~is_numeric, _correlate_categories)]:
        members = np.flatnonzero(is_member)
        if not len(queries := np.flatnonzero(np.isin(members, columns))):
            continue
        part = X if is_member.all() else X.iloc[:, members]
        for query, correlations in zip(queries, correlate(part, queries), strict=True):
            correlations[query] = 0
            found = np.flatnonzero(correlations >= NEAR_DUPLICATE_CORRELATION)
            # Rounding makes the order of exact copies independent of floating-point error.
            order = np.argsort(-correlations[found].round(9), kind="stable")
            near_duplicates[int(members[query])] = members[found[order]]
    return near_duplicates


def _correlate(X: pd.DataFrame, columns: IndexArray) -> Iterator[FloatArray]:
    """Yield the absolute correlations of each of `columns` with all columns.

    NaN counts as the column's mean, or as 0 in a sparse table.
    """
    # The rounding residuals of two constant columns would correlate perfectly.
    if is_sparse := is_sparse_frame(X):
        values = convert_to_csr(X).tocsc()
        np.nan_to_num(values.data, copy=False)
        is_varying = values.max(axis=0).toarray() > values.min(axis=0).toarray()
        offsets = values.sum(axis=0) / np.sqrt(len(X))
        squares = values.power(2).sum(axis=0) - offsets**2
    else:
        values = X.to_numpy(float, na_value=np.nan)
        is_varying = np.nanmax(values, axis=0) > np.nanmin(values, axis=0)
        values = np.nan_to_num(values - np.nanmean(values, axis=0), copy=False)
        offsets, squares = np.zeros(X.shape[1]), np.einsum("ij,ij->j", values, values)
    norms = np.sqrt(np.where(is_varying, squares, np.inf))
    step = max(1, _BLOCK_VALUES // max(X.shape))
    for block in np.split(columns, range(step, len(columns), step)):
        products = values[:, block].T @ values
        for column, row in zip(block, products.toarray() if is_sparse else products, strict=True):
            yield np.abs(row - offsets[column] * offsets) / norms / norms[column]


def _correlate_categories(X: pd.DataFrame, columns: IndexArray) -> Iterator[FloatArray]:
    """Yield Cramér's V of each of `columns` with all columns.

    It is scaled by the larger number of categories, so that only a relabelling gives 1.
    """
    codes = np.array([pd.factorize(column, use_na_sentinel=False)[0] for _, column in X.items()])
    sizes = codes.max(axis=1) + 1
    starts = np.cumsum(sizes) - sizes
    levels = (codes + starts[:, None]).ravel()
    weights = np.bincount(levels)[levels] ** -0.5
    indicators = csc_array((weights, (np.tile(np.arange(len(X)), len(codes)), levels)))
    for column in columns:
        own = indicators[:, starts[column] : starts[column] + sizes[column]]
        phi_squared = np.add.reduceat((own.T @ indicators).power(2).sum(axis=0), starts) - 1
        yield np.sqrt(phi_squared.clip(0) / (np.maximum(sizes, sizes[column]) - 1).clip(1))
