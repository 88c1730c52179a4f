"""Data frames of pandas and polars: their categorical columns, and their column names."""

from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
lazy import pandas as pd

from evofeat.algorithms.errors import InputError
from evofeat.problems.numerics.array_types import Array, BoolArray
lazy from evofeat.fitting import list_estimators


def make_frame_if_required(
    estimator: BaseEstimator, X: Array, names: Array | None
) -> pd.DataFrame | None:
    """Return `X` as a data frame if it has `names` and `estimator` has a `ColumnTransformer`.

    Other estimators get arrays, which scikit-learn validates much faster.
    """
    parts = list_estimators(estimator)
    if names is None or not any(hasattr(part, "transformers") for part in parts):
        return None
    return pd.DataFrame(X, columns=names, copy=False)


def is_mixed_frame(X: Any) -> bool:
    """Return whether `X` is a data frame with a column whose type is not numeric or boolean."""
    if not hasattr(X, "columns") or not hasattr(X, "dtypes"):
        return False
    if isinstance(X, pd.DataFrame):
        return not all(map(pd.api.types.is_numeric_dtype, set(X.dtypes)))
    return not all(dtype.is_numeric() or dtype.to_python() is bool for dtype in set(X.dtypes))


def may_have_categories(X: Any) -> bool:
    """Return whether `X` is a mixed frame, or a 2-D array of objects or text."""
    return X.ndim == 2 and X.dtype.kind in "OUT" if isinstance(X, np.ndarray) else is_mixed_frame(X)


def take_frame_columns(X: Any, mask: BoolArray) -> Any:
    """Return the columns of a pandas or polars frame that `mask` selects."""
    indices = np.flatnonzero(mask).tolist()
    return X.iloc[:, indices] if isinstance(X, pd.DataFrame) else X[:, indices]


def convert_to_pandas(X: Any) -> pd.DataFrame:
    """Return an array or a frame as a pandas frame. This does not require PyArrow."""
    if isinstance(X, pd.DataFrame | np.ndarray):
        return pd.DataFrame(X)
    frame = pd.DataFrame({column.name: column.to_numpy() for column in X})
    return frame.astype({c.name: "category" for c in X if hasattr(c.dtype, "categories")})


def encode_categories(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[int]]:
    """Return `frame` as numbers, and the indices of the columns that now hold category codes.

    A column is categorical if it has that type, or has text that is not a number. Missing values
    are one more category.
    """
    values, categorical = np.empty(frame.shape, order="F"), []
    for index, (name, column) in enumerate(frame.items()):
        if column.dtype.kind in "mMc":
            raise InputError(f"column {name!r} has the type {column.dtype}; convert it to numbers")
        if not isinstance(column.dtype, pd.CategoricalDtype):
            with suppress(ValueError):
                values[:, index] = column.to_numpy(float, na_value=np.nan)
                continue
        values[:, index] = pd.factorize(column)[0]
        categorical.append(index)
    return pd.DataFrame(values, columns=frame.columns, copy=False), categorical
