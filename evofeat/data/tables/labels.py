"""Lookup of a table's target and groups in its columns, row names, other sheets or another file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from evofeat.algorithms.errors import InputError
from evofeat.data import schemes
from evofeat.data.column_names import (
    ROW_ID_COLUMN_NAMES,
    SPEAKER_COLUMN_NAMES,
    find_column,
    find_column_by_names,
    match_column,
    merge_spellings,
    normalise_text,
    simplify_name,
)
from evofeat.data.leakage.identifiers import find_entity
from evofeat.data.patterns import Pattern, remove_audio_suffix
from evofeat.data.tables.columns import parse_column
from evofeat.data.tables.formats import WORKBOOK_SUFFIXES
from evofeat.data.tables.numbers import MISSING_NUMBER_TOKENS, is_number, is_zero_padded
from evofeat.data.tables.reader import read_sheet
from evofeat.data.tables.sheet import Sheet
from evofeat.formatting import format_items

_MAX_NUMERIC_CLASS_COUNT = 20


@dataclass
class LabelSources:
    """The sheets that may hold labels for the rows of `table`, which was read from `path`."""

    table: Sheet
    path: Path
    pattern: str | None = None
    labels: Path | None = None
    target: str | None = None
    encoding: str | None = None

    @cached_property
    def ids(self) -> pd.Series | None:
        """The column of row names."""
        columns = _find_key_columns(self.table)
        return self.table.get_text(columns[0]) if columns else None

    def find_column(self, name: str) -> tuple[Sheet, str]:
        """Return a sheet aligned with the table, and its column called `name`."""
        for sheet in self.iterate_sheets():
            if (column := match_column(sheet.cells, name)) is not None:
                return sheet, column
        title, colon, column = name.partition(":")
        is_workbook = self.path.suffix.lower() in WORKBOOK_SUFFIXES
        if colon and is_workbook:
            other = read_sheet(f"{self.path}:{title}", expected=[column])
            column = find_column(other.cells, column, other.name)
            return (self.table if other.name == self.table.name else self._align(other)), column
        columns = dict.fromkeys(column for sheet in self.iterate_sheets() for column in sheet.cells)
        try:
            return self.table, find_column(columns, name, self.table.name)
        except InputError as error:
            alternative = (
                "on another sheet as SHEET:COLUMN"
                if is_workbook
                else "in another file with --labels"
            )
            if any(name in set(self.table.get_text(c)) for c in self.table.cells.columns[:1]):
                raise InputError(f"{error} It has a row of that name: pass --transpose.") from None
            raise InputError(f"{error} You can name a column {alternative}.") from None

    def find_first_name(self, names: Sequence[str]) -> str | None:
        """Return the first column, over all sheets, that has one of the simplified `names`."""
        matches = (find_column_by_names(sheet.cells, names) for sheet in self.iterate_sheets())
        return next(filter(None, matches), None)

    def iterate_sheets(self, include_scheme: bool = True) -> Iterator[Sheet]:
        """Yield the sheets in order of precedence, each aligned with the table's rows."""
        if self.labels is not None:
            yield self._file_sheet
        if self.pattern is not None:
            yield self._pattern_sheet
        yield self.table
        if include_scheme and self.pattern is None and self._scheme_sheet is not None:
            yield self._scheme_sheet

    @cached_property
    def _file_sheet(self) -> Sheet:
        expected = [self.target or "", *ROW_ID_COLUMN_NAMES]
        other = read_sheet(str(self.labels), expected=expected, encoding=self.encoding)
        first, *rest = other.cells.columns
        lacks_header = not rest and len(other.cells) == len(self.table.cells) - 1
        if lacks_header and self.target and match_column([first], self.target) is None:
            cells = [first, *other.get_text(first)]
            other.cells = pd.DataFrame({self.target: cells}, range(1, len(cells) + 1))
        return self._align(other)

    @cached_property
    def _pattern_sheet(self) -> Sheet:
        if self.ids is None:
            raise InputError(f"{self.table.name} has no name, file or id column for the pattern")
        rows = Pattern(str(self.pattern)).parse(list(self.ids))
        if None in rows:
            row = self.ids.index[rows.index(None)]
            cause = f"{self.ids[row]!r} does not match the pattern {self.pattern!r}"
            raise self.table.make_cell_error(row, str(self.ids.name), cause)
        return Sheet(f"the pattern {self.pattern!r}", pd.DataFrame(rows, self.ids.index))

    @cached_property
    def _scheme_sheet(self) -> Sheet | None:
        if self.ids is None or not (scheme := schemes.recognise_scheme(list(map(Path, self.ids)))):
            return None
        cells = pd.DataFrame([row or {} for row in scheme[1]], self.ids.index)
        return Sheet(f"the {scheme[0]} naming scheme", cells)

    def _align(self, other: Sheet) -> Sheet:
        """Return `other` in the table's row order, joined by ids if both sheets have them."""
        failures = []
        for table_ids, other_ids in _iterate_key_pairs(self.table, other):
            for normalise in (normalise_text, _get_stem):
                required, available = table_ids.map(normalise), other_ids.map(normalise)
                if list(required) == list(available):
                    return other
                if available.is_unique and required.isin(available).all():
                    indices = pd.Index(available).get_indexer(required)
                    return replace(other, cells=other.cells.iloc[indices])
            missing = table_ids[~required.isin(available)]
            repeated = other_ids[available.duplicated()].unique()
            failures.append(
                f"it has no {other_ids.name!r} for {format_items(missing)}"
                if len(missing)
                else f"its {other_ids.name!r} repeats {format_items(repeated)}"
            )
        row_count, column_count = self.table.cells.shape
        if not failures and len(other.cells) != row_count:
            failures.append(f"it has {len(other.cells):,} rows, not {row_count:,}")
        # A square table would match by row order although its samples are columns.
        first_cells = other.get_text(other.cells.columns[0])
        names_columns = first_cells.is_unique and first_cells.isin(self.table.cells).mean() > 0.5
        if names_columns or (failures and len(other.cells) in (column_count, column_count - 1)):
            raise InputError(
                f"{other.name} matches the columns of {self.table.name}, not its rows. If each "
                "column is a sample, pass --transpose (transpose=True in Python)."
                + "".join(f" As rows, {failure}." for failure in failures[:1])
            )
        if failures:
            raise InputError(f"{other.name} does not match {self.table.name}: {failures[0]}")
        self.table.notes.append(f"{other.name} is matched by row order, as no ids are shared.")
        return other


def read_labels(sheet: Sheet, column: str, notes: list[str]) -> pd.Series:
    """Return `column` as text labels, appending to `notes` any spellings that were merged."""
    labels, merge_notes = merge_spellings(sheet.get_text(column), column)
    notes += merge_notes
    if not any(labels):
        raise InputError(
            f"{sheet.name}: the column {column!r} has no values. "
            "Give them with --labels FILE, or in Python pass labels= or target=None."
        )
    if missing_count := labels.count(None):
        total = f" ({missing_count:,} rows lack one)" if missing_count > 1 else ""
        row = sheet.cells.index[labels.index(None)]
        raise sheet.make_cell_error(row, column, f"the label is missing{total}")
    return pd.Series(labels, name=column, dtype="str")


def parse_target(labels: pd.Series, sheet: Sheet, is_numeric: bool | None) -> pd.Series:
    """Return the text `labels` of `sheet` as numbers where the conversion loses nothing.

    `is_numeric` is True for a regression target, False for classes and None if unknown.
    """
    column = str(labels.name)
    numbers = labels[labels.map({label: is_number(label) for label in labels.unique()})]
    words = labels.drop(numbers.index)
    # A few words among many distinct numbers are typing errors, not classes.
    is_mostly_numeric = len(numbers) > len(words) and (
        numbers.nunique() > _MAX_NUMERIC_CLASS_COUNT
        or all(normalise_text(word) in MISSING_NUMBER_TOKENS for word in words)
    )
    if not is_numeric and (not is_mostly_numeric or any(map(is_zero_padded, numbers))):
        return labels
    cells = pd.DataFrame({column: list(labels)}, sheet.cells.index)
    values = np.asarray(parse_column(Sheet(sheet.name, cells, sheet.decimal), column, True))
    if not np.isfinite(values).all():
        index = np.isfinite(values).argmin()
        cause = f"{labels[index]!r} is missing or infinite"
        raise sheet.make_cell_error(cells.index[index], column, cause)
    if is_numeric:
        return pd.Series(values, name=column, dtype=float)
    is_fractional = values % 1 != 0
    if not is_fractional.any() and np.abs(values).max() < 2**53:
        return pd.Series(values, name=column, dtype=int)
    # Class names such as 1.1 and 1.10 are equal as numbers.
    has_collision = labels[is_fractional].nunique() > len(np.unique(values[is_fractional]))
    has_few_values = labels.nunique() <= _MAX_NUMERIC_CLASS_COUNT
    if has_collision and (has_few_values or labels.nunique() <= len(labels) / 3):
        return labels
    if is_numeric is False and has_few_values:
        return labels.groupby(values).transform("first")  # 2 and 2.0 are one class
    return pd.Series(values, name=column, dtype=float)


def _get_stem(name: str) -> str:
    return normalise_text(remove_audio_suffix(name.replace("\\", "/").rpartition("/")[2]))


def _find_key_columns(sheet: Sheet) -> list[str]:
    """Return the columns that may hold row names, most probable first."""
    if sheet.cells.columns.empty:
        return []
    by_key = {simplify_name(name): name for name in sheet.cells if find_entity(name) is not None}
    known_keys = (*ROW_ID_COLUMN_NAMES, *SPEAKER_COLUMN_NAMES)
    other_keys = [key for key in by_key if key.endswith("id") and key not in known_keys]
    columns = [by_key[key] for key in (*ROW_ID_COLUMN_NAMES, *other_keys) if key and key in by_key]
    first = sheet.cells.columns[0]
    if first not in columns and (
        first == "" or remove_audio_suffix(name := sheet.get_text(first).iloc[0]) != name
    ):
        columns.append(first)
    return columns


def _iterate_key_pairs(table: Sheet, other: Sheet) -> Iterator[tuple[pd.Series, pd.Series]]:
    """Yield the pairs of columns on which two sheets may be joined."""
    pairs = [(a, b) for a in _find_key_columns(table) for b in _find_key_columns(other)]
    pairs.sort(key=lambda pair: simplify_name(pair[0]) != simplify_name(pair[1]))
    # The row numbers that pandas and R write can match by accident, so they are a last resort.
    pairs = [pair for pair in pairs if "" not in pair] or pairs
    table_speaker = find_column_by_names(table.cells, SPEAKER_COLUMN_NAMES)
    other_speaker = find_column_by_names(other.cells, SPEAKER_COLUMN_NAMES)
    if not pairs and table_speaker and other_speaker:  # for example, one diagnosis per subject
        pairs = [(table_speaker, other_speaker)]
    pairs = pairs or [  # the same identifier in both, such as `donor`
        (name, match)
        for name in other.cells
        if find_entity(name) is not None and (match := match_column(table.cells, name))
    ]
    for table_column, other_column in pairs:
        if set(ids := table.get_text(table_column)) != {"unknown"}:  # openSMILE's default name
            yield ids, other.get_text(other_column)
