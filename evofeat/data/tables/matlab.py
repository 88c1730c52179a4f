"""The reader of MATLAB files that store the features in `X` and the target in `Y`."""

import re
import zlib
from math import prod
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from scipy import io, sparse

from evofeat.algorithms.errors import InputError
from evofeat.data.column_names import find_column
from evofeat.data.tables import limits
from evofeat.data.tables.sheet import Sheet, SparseColumns

# Raised by SciPy for a damaged file, in addition to `MatReadError`.
_READ_ERRORS = (zlib.error, EOFError, OSError, RuntimeError, LookupError, TypeError, ValueError)


def read_matlab(path: Path, transpose: bool) -> Sheet:
    """Read the matrix `X` as the columns x0, x1, ..., after transposing it if `transpose` is set.

    Every other variable with one value per row, such as `Y` or `subject`, is a label column.
    """
    try:
        contents = io.whosmat(path)
        shapes = {name: shape for name, shape, _ in contents}
        matrix_name = find_column(shapes, "X", str(path), kind="variable")
        shape = shapes[matrix_name][:: -1 if transpose else 1]
        row_count = shape[0]
        is_sparse = (matrix_name, shapes[matrix_name], "sparse") in contents
        limits.check_shape(str(path), 0 if is_sparse else row_count, prod(shape[1:]))
        label_names = [
            name
            for name, variable_shape in shapes.items()
            if prod(variable_shape) == row_count in variable_shape
            and name != matrix_name
            and not re.fullmatch(r"x\d+", name)  # would collide with a column of X
        ]
        variables = io.loadmat(path, variable_names=[matrix_name, *label_names], spmatrix=False)
        arrays = {
            name: variables[name].toarray() if sparse.issparse(variables[name]) else variables[name]
            for name in label_names
        }
    except InputError:
        raise
    except NotImplementedError:
        raise InputError(f"{path} has version 7.3. Save it with save(..., '-v7').") from None
    except (io.matlab.MatReadError, *_READ_ERRORS) as error:
        raise InputError(f"{path} is damaged or not a MATLAB file ({error})") from None
    X = variables[matrix_name].T if transpose else variables[matrix_name]
    if X.ndim != 2 or X.dtype.kind not in "biuf" or 0 in X.shape:
        raise InputError(f"{path}: {matrix_name} must be a matrix of real numbers")
    for name in shapes.keys() & {"Y", "y"} - set(label_names):
        is_transposed = prod(shapes[name]) == X.shape[1] and not transpose
        hint = " If its columns are the samples, use --transpose." if is_transposed else ""
        raise InputError(
            f"{path}: {name} has the shape {shapes[name]}, but needs one value for each of the "
            f"{row_count:,} rows of {matrix_name}.{hint}"
        )
    rows = pd.RangeIndex(1, row_count + 1)
    feature_names = [f"x{index}" for index in range(X.shape[1])]
    labels = pd.DataFrame(
        {n: list(map(_format_label, arrays[n].ravel())) for n in label_names}, rows
    )
    sheet = Sheet(str(path), labels, ".", non_features=dict.fromkeys(label_names, "not part of X"))
    if is_sparse:
        limits.check_sparse_shape(str(path), row_count, X.shape[1], X.nnz)
        sheet.sparse = SparseColumns(sparse.csr_array(X, dtype=float), pd.Index(feature_names))
    else:
        features = pd.DataFrame(X.astype(float), rows, feature_names, copy=False)
        sheet.cells = pd.concat([features, labels], axis=1)
        sheet.declared_types = dict.fromkeys(feature_names, "numeric")
    return sheet


def _format_label(value: ArrayLike) -> str:
    """Return the text of a number, a string, or a MATLAB cell that contains one."""
    item = next(iter(np.ravel(value).tolist()), "")
    return repr(item).removesuffix(".0") if isinstance(item, float) else str(item)
