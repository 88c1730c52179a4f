"""Loading of a table file as features, a target and groups."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import EllipsisType

import pandas as pd

from evofeat.algorithms.errors import InputError
from evofeat.data.column_names import (
    normalise_text,
)
from evofeat.data.leakage.audit import audit_leakage
from evofeat.data.leakage.groups import detect_groups
from evofeat.data.leakage.splits import find_split_column
from evofeat.data.sparse_frames import convert_to_frame
from evofeat.data.tables import columns
from evofeat.data.tables.assembly import AUTO, StrPath, assemble_table, read_data_sheet
from evofeat.data.tables.categories import align_spellings, read_categories
from evofeat.data.tables.formats import is_table_file
from evofeat.data.tables.labels import LabelSources, read_labels
from evofeat.data.tables.table import Table
from evofeat.formatting import format_items

__all__ = ["AUTO", "Table", "is_table", "load_table", "read_features", "read_table"]


def is_table(path: StrPath) -> bool:
    """Return whether `path` has the suffix of a table format."""
    return is_table_file(os.fspath(path))


def load_table(
    path: StrPath,
    target: str | AUTO | EllipsisType | None = AUTO,
    *,
    labels: StrPath | None = None,
    pattern: str | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    encoding: str | None = None,
    transpose: bool = False,
    categorical: bool = False,
) -> tuple[pd.DataFrame, pd.Series | None]:
    """Read a table file as a DataFrame of features and its target.

    Identifiers, counters, times, free text and copies of the target are not features. A warning
    lists them, unless they are in `drop`.

    Parameters
    ----------
    path : str or path-like
        A delimited text, ARFF, LIBSVM, workbook, Parquet or `.mat` file.
    target : str or None, default=AUTO
        A column of the table or of `labels`, a field of `pattern`, or `SHEET:COLUMN`. By default,
        or with `...`, it is a column called class, label, target or y. None reads no target.
    labels : str or path-like, default=None
        A second table that holds the target.
    pattern : str, default=None
        Fields in the row names, such as `"{speaker}_{emotion}_{n}"`.
    drop : sequence of str, default=()
        Columns to exclude without a warning.
    keep : sequence of str, default=()
        Columns to use as features, whatever their name or values suggest.
    encoding : str, default=None
        The encoding of text files. None is UTF-8.
    transpose : bool, default=False
        Whether the file has one column per sample and one row per feature.
    categorical : bool, default=False
        Whether text columns with repeated values are features, with the `category` dtype. The
        selectors and `make_classifier` accept them; most other estimators require an encoder.

    Returns
    -------
    X : pandas.DataFrame of shape (n_samples, n_features)
        The columns are sparse for a large libsvm or `.mat` matrix that is mostly zeros.
    y : pandas.Series of shape (n_samples,) or None
    """
    table, metadata, encoded_target = assemble_table(
        path, target, "none", pattern, labels, drop, keep, None, encoding, transpose, categorical
    )
    messages = [table.describe_set_aside()] if table.set_aside else []
    grouping = detect_groups(metadata.filter(list(table.set_aside)), encoded_target)
    if grouping.groups is not None and not grouping.groups.is_unique:
        messages.append(
            f"Rows repeat by {grouping.groups.name!r}, so folds that ignore it leak. "
            "evofeat.data.tables.loader.read_table returns these groups."
        )
    for message in messages + table.notes:
        warnings.warn(message, stacklevel=2)
    return table.X, table.y


def read_table(
    path: StrPath,
    *,
    target: str | AUTO | EllipsisType | None = AUTO,
    groups: str | None = None,
    pattern: str | None = None,
    labels: StrPath | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    numeric_target: bool | None = None,
    encoding: str | None = None,
    transpose: bool = False,
    categorical: bool = True,
) -> Table:
    """Read a table file and run the leakage audit on it.

    The parameters are those of `load_table`, except that `categorical` is True by default, and two
    more. `groups` names a column as `target` does; None detects the groups, and "none" disables
    them. `numeric_target` is True for a regression target, False for classes, and None to infer
    that from the values.
    """
    table, metadata, encoded_target = assemble_table(
        path,
        target,
        groups,
        pattern,
        labels,
        drop,
        keep,
        numeric_target,
        encoding,
        transpose,
        categorical,
    )
    table.notes += filter(None, [table.describe_categorical()])
    if (split := find_split_column(metadata)) is not None:
        table.split = metadata[split]
        if split in table.set_aside:
            table.set_aside[split] = columns.SPLIT
    audit = audit_leakage(
        table.X if table.matrix is None else table.matrix,
        table.y,
        groups="none" if groups and table.groups is None else table.groups,
        metadata=metadata,
        feature_names=table.X.columns,
        regression=encoded_target is not None and encoded_target.is_continuous,
    )
    table.groups, table.duplicates, table.test = audit.groups, audit.duplicates, audit.test
    table.notes += audit.notes
    table.warnings = audit.warnings
    return table


def read_features(
    path: StrPath,
    names: Sequence[str],
    *,
    categories: Mapping[str, Sequence[str]] = frozendict(),
    groups: str | None = None,
    encoding: str | None = None,
    transpose: bool = False,
) -> Table:
    """Read the columns `names`, on which a model was trained, in that order from a new table.

    `categories` has the training categories of each categorical column; the others are numeric.
    `groups` names a column to read as the table's groups.
    """
    text_names = [*categories, *filter(None, [groups])]
    sheet = read_data_sheet(path, names[:50], text_names, (), encoding, transpose)
    sources = LabelSources(sheet, Path(path))
    ids = None if sources.ids is None else sources.ids.reset_index(drop=True)
    table = Table(sheet.name, pd.DataFrame(), sheet.cells.index, ids, notes=sheet.notes)
    if groups is not None:
        table.groups = read_labels(*sources.find_column(groups), table.notes)
    if sheet.sparse is not None:
        _match_columns(sheet.name, [name for name in names if not _is_sparse_name(name)], [])
        table.matrix = sheet.sparse.select(names).matrix
        table.X = convert_to_frame(table.matrix, names)
        return table
    matches = _match_columns(sheet.name, names, sheet.cells.columns)
    numeric = {match: name for name, match in matches.items() if name not in categories}
    X, _ = columns.read_numbers(sheet, list(numeric), required=numeric)
    X.columns = list(numeric.values())
    categorical = {
        name: align_spellings(read_categories(sheet, matches[name], table.notes), known)
        for name, known in categories.items()
    }
    table.X = pd.concat([X, pd.DataFrame(categorical)], axis=1)[list(names)] if categories else X
    return table


def _is_sparse_name(name: str) -> bool:
    return name.startswith("x") and name[1:].isdecimal()


def _match_columns(source: str, names: Sequence[str], available: Iterable[str]) -> dict[str, str]:
    """Return the column of `source` for each of `names`, ignoring case and spacing if necessary."""
    present = set(available)
    by_form = {normalise_text(column): column for column in sorted(present - set(names))}
    matches = {n: n if n in present else by_form.get(normalise_text(n)) for n in names}
    if missing := [name for name, match in matches.items() if match is None]:
        raise InputError(f"{source} lacks columns that the model needs: {format_items(missing)}")
    return {name: str(match) for name, match in matches.items()}
