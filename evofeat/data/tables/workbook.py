"""The reader of xlsx, xls and ods workbooks, through calamine.

The worksheet is converted to delimited text, so that titles, blank rows and numbers stored as text
are handled exactly as in a CSV file.
"""

import csv
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain, islice
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile, is_zipfile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from evofeat.algorithms.errors import InputError
from evofeat.data.column_names import find_column, simplify_name
from evofeat.data.tables import limits
from evofeat.data.tables.delimited import read_converted
from evofeat.data.tables.layout import contains_name, count_filled_cells, find_header_index
from evofeat.data.tables.numbers import is_number
from evofeat.data.tables.sheet import ReadOptions, Sheet
from evofeat.data.tables.text_streams import open_text_buffer
from evofeat.data.tables.worksheet_xml import scan_worksheet
from evofeat.formatting import format_items

_SAMPLE_ROW_COUNT = 30
# Raised by calamine, zipfile and ElementTree for a damaged file.
_READ_ERRORS = (
    *(CalamineError, BadZipFile, zlib.error, ParseError),
    *(EOFError, LookupError, OSError, RuntimeError, ValueError),
)

type _Range = tuple[tuple[int, int], tuple[int, int]]  # inclusive, 0-based (row, column) corners


@dataclass
class _Worksheet:
    cells: CalamineSheet
    merged_ranges: list[_Range]
    uncomputed_rows: dict[int, list[int]]

    def iterate_rows(self) -> Iterator[list[str]]:
        """Yield the rows from A1 as text. A vertically merged value is repeated in each row."""
        if self.cells.start is None:
            return
        margin = [""] * self.cells.start[1]
        merged_rows: dict[int, list[int]] = {}
        for (top, left), (bottom, _) in self.merged_ranges:
            for row_index in range(top + 1, min(bottom, self.cells.total_height) + 1):
                merged_rows.setdefault(row_index, []).append(left)
        previous_row: list[str] = []
        value_rows: Iterator[Sequence[object]] = self.cells.iter_rows(preserve_errors=True)
        for row_index, values in enumerate(value_rows):
            row = margin + [
                repr(value).removesuffix(".0") if type(value) is float else _format_value(value)
                for value in values
            ]
            for column_index in merged_rows.get(row_index, ()):
                if column_index < len(row):
                    row[column_index] = previous_row[column_index]
            yield row
            previous_row = row


def read_workbook(path: Path, title: str | None, options: ReadOptions) -> Sheet:
    """Read the worksheet `title`, or by default the one that contains the table."""
    try:
        titles, worksheet = _load_worksheet(path, title, options.expected)
    except InputError:
        raise
    except _READ_ERRORS as error:
        raise InputError(f"{path} is damaged, encrypted or not a workbook ({error})") from None
    name = f"{path}:{worksheet.cells.name}" if len(titles) > 1 else str(path)
    rows = worksheet.iterate_rows()
    sample = list(islice(rows, _SAMPLE_ROW_COUNT + (worksheet.cells.start or (0, 0))[0]))
    header_index = find_header_index(sample, options, name)
    header_index = _flatten_merged_header(sample, header_index, worksheet.merged_ranges)
    _check_formulas(worksheet, sample[header_index], header_index + 1, name, options)
    with open_text_buffer() as buffer:
        writer = csv.writer(buffer, delimiter="\t")
        for row in chain(sample, rows):
            if row and not row[-1]:  # one distant value widens every row of the range
                row = row[: max((i + 1 for i, cell in enumerate(row) if cell), default=0)]
            writer.writerow(row)
        sheet = read_converted(buffer, name, options)
    if title is None and len(titles) > 1:
        sheet.notes.insert(0, f"Read the sheet {worksheet.cells.name!r} of {format_items(titles)}.")
    return sheet


def _format_value(value: object) -> str:
    if isinstance(value, CellError):
        return value.value
    return str(value.total_seconds() if isinstance(value, timedelta) else value)


def _load_worksheet(
    path: Path, title: str | None, expected: Sequence[str]
) -> tuple[list[str], _Worksheet]:
    """Return the titles of all worksheets, and the selected worksheet."""
    with ExitStack() as stack:
        archive = stack.enter_context(ZipFile(path)) if is_zipfile(path) else None
        if archive is not None:
            byte_count = sum(member.file_size for member in archive.infolist())
            limits.check_byte_count(str(path), byte_count, limits.MAX_WORKBOOK_BYTES)
        workbook = stack.enter_context(CalamineWorkbook.from_path(path))
        metadata = [m for m in workbook.sheets_metadata if m.typ == SheetTypeEnum.WorkSheet]
        titles = [m.name for m in metadata]
        candidates = [m.name for m in metadata if m.visible == SheetVisibleEnum.Visible] or titles
        if title is not None:
            candidates = [find_column(titles, title, str(path), kind="sheet")]
        worksheets = {}
        for candidate in candidates:
            uncomputed_rows = (
                scan_worksheet(archive, candidate, f"{path}:{candidate}") if archive else {}
            )
            try:
                cells = workbook.get_sheet_by_name(candidate, load_merged_cells=True)
                merged_ranges = cells.merged_cell_ranges
            except MergedCellsNotSupported:  # OpenDocument
                cells = workbook.get_sheet_by_name(candidate, load_merged_cells=False)
                merged_ranges = []
            worksheets[candidate] = _Worksheet(cells, merged_ranges, uncomputed_rows)
    return titles, worksheets[_select_title(worksheets, expected, path)]


def _select_title(worksheets: dict[str, _Worksheet], expected: Sequence[str], path: Path) -> str:
    """Return the title of a wide worksheet with an `expected` column, or else of the widest."""
    samples = {t: list(islice(w.iterate_rows(), _SAMPLE_ROW_COUNT)) for t, w in worksheets.items()}
    widths = {t: max(map(count_filled_cells, rows), default=0) for t, rows in samples.items()}
    max_width = max(widths.values(), default=0)
    titles = [
        title
        for title, rows in samples.items()
        if 2 * widths[title] > max_width and any(contains_name(row, expected) for row in rows)
    ] or [title for title, width in widths.items() if width == max_width]
    if len(titles) > 1 and max_width:
        raise InputError(
            f"{path} has several sheets that could contain the table: {format_items(titles)}. "
            f'Name one, as in "{path}:{titles[0]}".'
        )
    return titles[0]


def _flatten_merged_header(
    rows: list[list[str]], header_index: int, merged_ranges: list[_Range]
) -> int:
    """Combine a two-row header in place into its lower row, and return the header's index.

    A name that repeats is prefixed with the merged cell above it: `pitch mean`, `energy mean`.
    """
    for upper_index in range(max(header_index - 1, 0), min(header_index + 1, len(rows) - 1)):
        upper, lower = rows[upper_index : upper_index + 2]
        groups = {
            index: upper[left]
            for (top, left), (bottom, right) in merged_ranges
            if top == bottom == upper_index
            for index in range(left, min(right + 1, len(lower)))
        }
        has_names = all(lower[index] and not is_number(lower[index]) for index in groups)
        if groups and has_names and count_filled_cells(upper) > 1:
            names = [
                lower_cell or upper_cell
                for upper_cell, lower_cell in zip(upper, lower, strict=True)
            ]
            if len(set(filter(None, names))) < count_filled_cells(names):
                names = [
                    f"{groups.get(index, '')} {name}".strip() for index, name in enumerate(names)
                ]
            rows[upper_index : upper_index + 2] = [], names
            return upper_index + 1
    return header_index


def _check_formulas(
    worksheet: _Worksheet, header: list[str], header_row: int, name: str, options: ReadOptions
) -> None:
    """Raise `InputError` for an uncomputed formula in a column that is not ignored."""
    ignored_names = set(map(simplify_name, options.ignored_columns))
    for column_index, rows in sorted(worksheet.uncomputed_rows.items()):
        column = header[column_index].strip() if column_index < len(header) else ""
        row = next((row for row in rows if row >= header_row), None)
        if row is not None and simplify_name(column) not in ignored_names:
            raise InputError(
                f"{name}, row {row}, column {column or column_index + 1!r}: the formula has no "
                "computed result. Recalculate and save the workbook in a spreadsheet program, or "
                "exclude the column with --drop."
            )
