"""Assignment of a sheet's columns to the features, the target and the metadata."""

import os
from collections.abc import Sequence
from pathlib import Path
from types import EllipsisType

import pandas as pd

from evofeat.algorithms.errors import InputError
from evofeat.data.column_names import (
    FILE_COLUMN_NAMES,
    SPEAKER_COLUMN_NAMES,
    TARGET_COLUMN_NAMES,
    find_column,
    find_column_by_names,
    is_same_label,
    match_column,
    normalise_text,
    simplify_name,
)
from evofeat.data.leakage.identifiers import find_entity
from evofeat.data.leakage.splits import is_split_name
from evofeat.data.leakage.target import Target
from evofeat.data.sparse_frames import convert_to_frame
from evofeat.data.tables import columns
from evofeat.data.tables.features import select_dense_features, select_sparse_features
from evofeat.data.tables.formats import split_source
from evofeat.data.tables.labels import LabelSources, parse_target, read_labels
from evofeat.data.tables.numbers import is_number
from evofeat.data.tables.reader import read_sheet
from evofeat.data.tables.sheet import Sheet
from evofeat.data.tables.table import Table
from evofeat.formatting import format_items

AUTO = sentinel("AUTO")

type StrPath = str | os.PathLike[str]

_DEFAULT_TARGET_NAMES = (*TARGET_COLUMN_NAMES, "y")
_SUMMARY_ROW_NAMES = frozenset({"total", "totals", "grandtotal", "sum", "mean", "average"})


def assemble_table(
    path: StrPath,
    target: str | AUTO | EllipsisType | None,
    groups: str | None,
    pattern: str | None,
    labels: StrPath | None,
    drop: Sequence[str],
    keep: Sequence[str],
    numeric_target: bool | None,
    encoding: str | None,
    transpose: bool,
    include_categorical: bool,
) -> tuple[Table, pd.DataFrame, Target | None]:
    """Return the table before its audit, the columns that may group or split it, and its target."""
    target_name = target if isinstance(target, str) else None
    expected = [target_name] if target_name else () if target is None else _DEFAULT_TARGET_NAMES
    label_names = [name.partition(":")[2] or name for name in (target_name, groups) if name]
    sheet = read_data_sheet(path, expected, [*expected, *label_names], drop, encoding, transpose)
    file, labels_file = split_source(os.fspath(path))[0], None if labels is None else Path(labels)
    sources = LabelSources(sheet, file, pattern, labels_file, target_name, encoding)
    all_names = [*sheet.cells, *(sheet.sparse.names if sheet.sparse else ())]
    dropped = {find_column(all_names, name, sheet.name) for name in drop}
    kept = {find_column(all_names, name, sheet.name) for name in keep}
    ids = None if sources.ids is None else sources.ids.reset_index(drop=True)
    table = Table(sheet.name, pd.DataFrame(), sheet.cells.index, ids, notes=sheet.notes)

    excluded, encoded_target = set(dropped), None
    if target_name is None and target is not None:
        target_name = sources.find_first_name(_DEFAULT_TARGET_NAMES)
    if target_name is not None:
        source, target_name = sources.find_column(target_name)
        table.y_text, table.origin = read_labels(source, target_name, table.notes), source.name
        table.y = parse_target(table.y_text, source, numeric_target)
        has_many_values = table.y.dtype.kind == "i" and table.y.nunique() > max(
            20, len(table.y) / 3
        )
        encoded_target = Target.from_values(table.y, table.y.dtype.kind == "f" or has_many_values)
        if source is sheet:
            excluded.add(target_name)
        elif namesake := match_column(sheet.cells, target_name):
            sheet.non_features[namesake] = "has the target's name"
    speakers = None
    group_name = groups or sources.find_first_name(SPEAKER_COLUMN_NAMES)
    if group_name and normalise_text(group_name) != "none" and (groups or group_name not in kept):
        if simplify_name(group_name) == "file":
            group_name = sources.find_first_name(FILE_COLUMN_NAMES) or group_name
        source, group_name = sources.find_column(group_name)
        excluded |= {group_name} if source is sheet else set()
        speakers = read_labels(source, group_name, table.notes)
        if groups and table.y is not None and is_same_label(table.y, speakers):
            raise InputError(f"{group_name!r} cannot be both the target and the groups")
        table.groups = speakers if groups else None
    if conflicts := sorted(kept & excluded):
        raise InputError(
            f"{format_items(conflicts)} cannot be kept: it is dropped, the target or the groups"
        )

    names = [name for name in sheet.cells if name not in excluded]
    if sheet.sparse is None:
        table.X, table.set_aside = select_dense_features(
            sheet, names, kept, encoded_target, include_categorical
        )
    else:
        features, reasons = select_sparse_features(sheet.sparse, dropped, kept, encoded_target)
        table.X = convert_to_frame(features.matrix, features.names)
        table.matrix = features.matrix
        table.set_aside = {name: sheet.non_features[name] for name in names} | reasons
    if table.X.columns.empty:
        description = table.describe_set_aside() if table.set_aside else ""
        raise InputError(f"{sheet.name} has no column to use as a feature. {description}")
    table.notes += filter(None, [table.describe_nonfinite()])
    metadata = _collect_metadata(sources, table.set_aside, dropped, target_name)
    if speakers is not None:
        metadata[group_name] = speakers
    return table, metadata, encoded_target


def _collect_metadata(
    sources: LabelSources, set_aside: dict[str, str], dropped: set[str], target_name: str | None
) -> pd.DataFrame:
    """Return, as text, the columns that may hold identifiers or a split."""
    irrelevant = (columns.TIME, columns.EMPTY, columns.TARGET_COPY, columns.CATEGORICAL)
    own_names = [name for name, reason in set_aside.items() if reason not in irrelevant]
    # A dropped identifier still groups the folds, but a dropped split column is ignored.
    own_names += sorted(n for n in dropped if find_entity(n) is not None and not is_split_name(n))
    metadata: dict[str, pd.Series] = {}
    for sheet in sources.iterate_sheets(include_scheme=False):
        for name in own_names if sheet is sources.table else sheet.cells:
            if name != target_name and name in sheet.cells:
                metadata.setdefault(name, columns.get_optional_text(sheet, name))
    return pd.DataFrame(metadata, index=range(len(sources.table.cells)))


def read_data_sheet(
    path: StrPath,
    expected: Sequence[str],
    label_names: Sequence[str],
    drop: Sequence[str],
    encoding: str | None,
    transpose: bool,
) -> Sheet:
    """Read a sheet, and reject it if it has no header row or ends in a summary row."""
    label_keys = set(map(simplify_name, label_names))
    sheet = read_sheet(
        os.fspath(path),
        expected=expected,
        is_text=lambda name: simplify_name(name) in label_keys or columns.is_metadata_name(name),
        ignored_columns=drop,
        encoding=encoding,
        transpose=transpose,
    )
    if sheet.sparse is not None:
        return sheet
    names = list(sheet.cells.columns)
    # Numbers are valid names as pandas' 0, 1, 2, or as wavelengths beside a named target.
    numbers = [name for name in names if is_number(name)]
    is_data = 2 * len(numbers) > len(names) and numbers != list(map(str, range(len(numbers))))
    is_header_guessed = not transpose and not sheet.declared_types
    has_target = find_column_by_names(names, [*label_keys, *_DEFAULT_TARGET_NAMES]) is not None
    if is_header_guessed and is_data and not has_target:
        raise InputError(f"{sheet.name} needs a header row, but starts with {format_items(names)}")
    first_column = sheet.get_text(names[0])
    last = first_column.iloc[-1]
    if simplify_name(last) in _SUMMARY_ROW_NAMES and (first_column == last).sum() == 1:
        cause = f"{last!r} summarises other rows. Remove the row."
        raise sheet.make_cell_error(first_column.index[-1], names[0], cause)
    return sheet
