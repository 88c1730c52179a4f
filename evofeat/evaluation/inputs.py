"""Validation and indexing of the examples and labels that `compare` receives."""

from collections.abc import Hashable
from os import PathLike

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse

from evofeat.algorithms.errors import InputError
from evofeat.data.audio import Recording, Segment, validate_recordings
from evofeat.data.sparse_frames import convert_to_csr, is_sparse_frame
from evofeat.problems.numerics.array_types import Array, IndexArray

type Examples = list[Recording] | pd.DataFrame | Array | csr_array


def validate_examples(X: object, is_audio: bool) -> Examples:
    """Return `X` as a list of recordings, a data frame, or a dense or sparse matrix."""
    if is_audio:
        return validate_recordings(X)
    if issparse(X):
        return csr_array(X)
    if isinstance(X, pd.DataFrame) and is_sparse_frame(X):
        return convert_to_csr(X)
    X = convert_frame(X)
    table = X if isinstance(X, pd.DataFrame) else np.asarray(X)
    if table.ndim != 2:
        raise InputError(
            f"X must be a table of shape (n_samples, n_features), got shape {table.shape}; for "
            "recordings, start every pipeline with an audio transformer such as MelCepstra()"
        )
    return table


def convert_frame(X: object) -> object:
    """Return a polars or Arrow table as a pandas DataFrame, and anything else unchanged."""
    return X.to_pandas() if hasattr(X, "to_pandas") else X


def count_examples(X: Examples) -> int:
    """Return the number of recordings or rows."""
    return len(X) if isinstance(X, list) else int(X.shape[0])


def validate_labels(values: ArrayLike, name: str, example_count: int) -> Array:
    """Return `values` as an array with one label per example and no missing values."""
    labels = np.asarray(values)
    if labels.shape != (example_count,):
        raise InputError(f"{name} has shape {labels.shape}, but X has {example_count} examples")
    if len(missing := np.flatnonzero(pd.isna(labels))):
        raise InputError(
            f"{name} has {len(missing)} missing values, the first at index {missing[0]}"
        )
    return labels


def select_rows(X: Examples, rows: IndexArray | slice) -> Examples:
    """Return `rows` of `X`, by position."""
    if isinstance(X, list):
        return X[rows] if isinstance(rows, slice) else [X[row] for row in rows]
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def list_example_ids(X: Examples) -> list[Hashable]:
    """Return each example's path, index label or position."""
    if isinstance(X, list):
        return [
            str(recording) if isinstance(recording, str | PathLike | Segment) else index
            for index, recording in enumerate(X)
        ]
    return list(X.index if isinstance(X, pd.DataFrame) else range(X.shape[0]))
