"""The reader of a file that gives the cost of each feature of a table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evofeat.algorithms.errors import InputError
from evofeat.data.column_names import find_column, match_column
from evofeat.data.tables.columns import parse_column
from evofeat.data.tables.numbers import is_number
from evofeat.data.tables.reader import read_sheet
from evofeat.data.tables.table import Table
from evofeat.formatting import format_items

_OTHER_COLUMNS = "*"


def read_costs(
    path: str | Path, table: Table, dropped: Sequence[str] = (), encoding: str | None = None
) -> NDArray[np.float64]:
    """Return the cost of each column of `table.X`, from rows of a column name and a cost.

    The name `*` stands for the columns that are not listed. Rows for columns that are not features,
    such as those in `dropped`, are ignored.
    """
    sheet = read_sheet(path, expected=["cost"], encoding=encoding)
    header = list(sheet.cells.columns)
    cost_column = match_column(header, "cost") or header[-1]
    name_columns = [name for name in header if name not in (cost_column, "")] or header[:1]
    if len(header) < 2 or is_number(cost_column):
        raise InputError(
            f"{sheet.name} needs a header row such as 'column,cost', and then one row per column; "
            f"it starts with {format_items(header)}"
        )
    names = sheet.get_text(name_columns[0])
    values = np.asarray(parse_column(sheet, cost_column, True))
    others = [_OTHER_COLUMNS, *table.set_aside, *dropped]
    others += [str(labels.name) for labels in (table.y, table.groups) if labels is not None]
    known = dict.fromkeys([*table.X.columns, *others])
    costs: dict[str, float] = {}
    for (row, text), cost in zip(names.items(), values, strict=True):
        name = text if text in known else find_column(known, text, table.name)
        if name in costs:
            raise sheet.make_cell_error(row, str(names.name), f"{name!r} is listed twice")
        if not 0 <= cost < np.inf:
            raise sheet.make_cell_error(row, cost_column, f"expected a cost >= 0, got {cost:g}")
        costs[name] = cost
    result = pd.Series(costs).reindex(table.X.columns, fill_value=costs.get(_OTHER_COLUMNS, np.nan))
    if result.hasnans:
        raise InputError(
            f"{sheet.name} has no cost for {format_items(result.index[result.isna()])}. "
            f"A row named {_OTHER_COLUMNS} gives the cost of all columns that are not listed."
        )
    return np.asarray(result, dtype=float)
