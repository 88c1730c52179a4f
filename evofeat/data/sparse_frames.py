"""Conversion between SciPy matrices and DataFrames whose columns are all sparse."""

from collections.abc import Sequence

lazy import pandas as pd
lazy from scipy.sparse import csr_array, sparray

_MAX_DENSE_CELL_COUNT = 10_000_000
_MAX_SPARSE_DENSITY = 0.1


def is_sparse_frame(X: object) -> bool:
    """Return whether `X` is a DataFrame whose columns all omit their zeros."""
    return (
        isinstance(X, pd.DataFrame)
        and not X.columns.empty
        and all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in X.dtypes)
    )


def convert_to_csr(frame: pd.DataFrame) -> csr_array:
    """Return the values of a frame for which `is_sparse_frame` is true, as floats."""
    return csr_array(frame.sparse.to_coo(), dtype=float)


def should_stay_sparse(row_count: int, column_count: int, value_count: int) -> bool:
    """Return whether a matrix with `value_count` non-zero values is large and mostly zeros."""
    cell_count = row_count * column_count
    return cell_count > _MAX_DENSE_CELL_COUNT and value_count <= _MAX_SPARSE_DENSITY * cell_count


def convert_to_frame(matrix: sparray, names: Sequence[str]) -> pd.DataFrame:
    """Return `matrix` as a DataFrame, with sparse columns if `should_stay_sparse`."""
    if should_stay_sparse(matrix.shape[0], matrix.shape[1], matrix.nnz):
        return pd.DataFrame.sparse.from_spmatrix(matrix, columns=names)
    return pd.DataFrame(matrix.toarray(order="F"), columns=names, copy=False)
