"""The format-independent result of reading a table file, and the options of a read."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
import pandas as pd
lazy from scipy.sparse import csr_array

from evofeat.algorithms.errors import InputError
from evofeat.data.column_names import strip_cell

type ColumnType = Literal["numeric", "nominal", "text", "time"]


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `read_sheet` that the readers of all formats receive."""

    expected: Sequence[str]
    is_text: Callable[[str], bool]
    ignored_columns: Collection[str]
    transpose: bool


@dataclass(frozen=True, eq=False)
class SparseColumns:
    """The named numeric columns of a file that omits zeros."""

    matrix: csr_array
    names: pd.Index

    def select(self, names: Sequence[str]) -> Self:
        """Return the columns `names`, in that order. An absent column is all zeros."""
        sources = self.names.get_indexer(names)
        targets = np.flatnonzero(sources >= 0)
        entries = self.matrix[:, sources[targets]].tocoo()
        # scikit-learn's estimators require 32-bit indices.
        coordinates = entries.row.astype(np.int32), targets[entries.col].astype(np.int32)
        matrix = csr_array((entries.data, coordinates), (entries.shape[0], len(names)))
        return type(self)(matrix, pd.Index(names))


@dataclass
class Sheet:
    """The data rows of a table file, before columns are assigned a role.

    Attributes
    ----------
    name : str
        The source, for messages.
    cells : DataFrame
        Indexed by the 1-based row numbers of the file, without blank rows. A column has a numeric
        dtype if all its cells parse as numbers, and otherwise holds unstripped text. A missing
        value is NaN or an empty string.
    decimal : {".", ","} or None
        The decimal mark, or None if no sampled cell determines it.
    notes : list of str
        Decisions of the reader that are reported to the user.
    declared_types : dict
        The type of each column for which the format declares one.
    categories : dict
        The declared values of each nominal column, in declaration order.
    non_features : dict
        The columns that the format excludes from the features, each with the reason.
    sparse : SparseColumns or None
        The features of a format that omits zeros. `cells` then holds only the other columns.
    """

    name: str
    cells: pd.DataFrame
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)
    declared_types: dict[str, ColumnType] = field(default_factory=dict)
    categories: dict[str, list[str]] = field(default_factory=dict)
    non_features: dict[str, str] = field(default_factory=dict)
    sparse: SparseColumns | None = None

    def get_text(self, column: str) -> pd.Series:
        """Return `column` as stripped text, with "" for a missing value."""
        cells = self.cells[column]
        texts = [strip_cell(str(cell)) for cell in cells.astype(object).where(cells.notna(), "")]
        return pd.Series(texts, index=cells.index, name=column, dtype=object)

    def make_cell_error(self, row: object, column: str, cause: str) -> InputError:
        """Return an error that names the file, `row`, `column` and `cause`."""
        return InputError(f"{self.name}, row {row}, column {column!r}: {cause}")
