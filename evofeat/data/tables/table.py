"""A feature table with its labels and the result of its leakage audit."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from evofeat.algorithms.errors import InputError
from evofeat.formatting import format_items


@dataclass(eq=False)
class Table:
    """Features, labels and the reason why each other column is not a feature.

    Attributes
    ----------
    name : str
        The source, for messages.
    X : pandas.DataFrame of shape (n_samples, n_features)
        The features: floats, and text with the `category` dtype. The columns of a large table that
        is mostly zeros are sparse.
    rows : sequence of int
        The row numbers in the file.
    ids : pandas.Series or None
        The row names.
    y, y_text : pandas.Series or None
        The target, and its spelling in the file.
    origin : str
        The source of `y`.
    set_aside : dict
        The columns that are not features, each with the reason.
    split : pandas.Series or None
        The table's train/test column.
    matrix : scipy.sparse.csr_array or None
        The values of `X`, if the file omits zeros.
    groups, duplicates, test, notes, warnings
        As in `evofeat.data.leakage.LeakageAudit`. `notes` include those of the reader.
    """

    name: str
    X: pd.DataFrame = field(repr=False)
    rows: Sequence[int] = field(repr=False)
    ids: pd.Series | None = field(repr=False)
    y: pd.Series | None = field(default=None, repr=False)
    groups: pd.Series | None = field(default=None, repr=False)
    origin: str = ""
    set_aside: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    y_text: pd.Series | None = field(default=None, repr=False)
    split: pd.Series | None = field(default=None, repr=False)
    duplicates: NDArray[np.intp] | None = field(default=None, repr=False)
    test: NDArray[np.bool_] | None = field(default=None, repr=False)
    warnings: list[str] = field(default_factory=list)
    matrix: csr_array | None = field(default=None, repr=False)

    def describe_categorical(self) -> str | None:
        """Return a sentence that lists the categorical features, or None if there are none."""
        names = [name for name, dtype in self.X.dtypes.items() if dtype.kind == "O"]
        return f"Categorical features: {format_items(names, 20)}." if names else None

    def describe_set_aside(self) -> str:
        """Return a sentence that lists the columns that are not features, by reason."""
        by_reason: dict[str, list[str]] = {}
        for column, reason in self.set_aside.items():
            by_reason.setdefault(reason, []).append(column or "(unnamed)")
        parts = (f"{format_items(columns, 20)} ({reason})" for reason, columns in by_reason.items())
        return f"Set aside, not features: {'; '.join(parts)}."

    def describe_nonfinite(self, allow_missing: bool = False) -> str | None:
        """Return a sentence that locates the first missing or infinite number, or None."""
        numbers = self.X if self.matrix is not None else self.X.select_dtypes("number")
        values = numbers.to_numpy(float) if self.matrix is None else self.matrix.data
        is_invalid = np.isinf(values) if allow_missing else ~np.isfinite(values)
        if not (count := is_invalid.sum()):
            return None
        index = is_invalid.argmax()
        if self.matrix is None:
            row, column = divmod(index, values.shape[1])
        else:
            row, column = (indices[index] for indices in self.matrix.tocoo().coords)
        kind = "missing (NaN)" if np.isnan(values.flat[index]) else "infinite"
        location = f"{self.name}, row {self.rows[row]}, column {numbers.columns[column]!r}"
        total = f" {count:,} values in all are not finite." if count > 1 else ""
        return f"{location}: the value is {kind}.{total}"

    def require_finite(self, allow_missing: bool = False) -> None:
        """Raise `InputError` with the row and column of a missing or infinite value."""
        if description := self.describe_nonfinite(allow_missing):
            raise InputError(f"{description} Fill it in, or remove the row or the column.")
