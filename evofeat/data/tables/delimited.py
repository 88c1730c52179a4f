"""The reader of delimited text. The first lines determine the layout; pandas parses the rest."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import chain, islice
from typing import IO

import pandas as pd

from evofeat.algorithms.errors import InputError
from evofeat.data.column_names import strip_cell
from evofeat.data.tables.layout import (
    WHITESPACE,
    Dialect,
    contains_name,
    contains_number,
    count_filled_cells,
    find_header_index,
    infer_delimiter,
    parse_header,
)
from evofeat.data.tables.limits import SizeLimitError
from evofeat.data.tables.numbers import detect_decimal_mark, is_zero_padded
from evofeat.data.tables.quoting import find_unbalanced_quote
from evofeat.data.tables.sheet import ReadOptions, Sheet
from evofeat.data.tables.text_streams import (
    count_lines,
    iterate_lines,
    open_text_buffer,
    read_sample_lines,
)
from evofeat.data.tables.transposition import write_transposed
from evofeat.formatting import format_items

_COMMENT_PREFIXES = ("#", "```")


def read_delimited(
    stream: IO[str], name: str, options: ReadOptions, is_header_optional: bool = False
) -> Sheet:
    """Read a text table of unknown delimiter.

    With `is_header_optional`, a first row of numbers is data and the columns are x0, x1, ...
    """
    lines = read_sample_lines(stream, name)
    dialect = Dialect(infer_delimiter(lines, options.expected))
    try:
        sheet, has_multiline_rows = _read_rows(stream, name, dialect, options, is_header_optional)
        if not has_multiline_rows:  # the usual case, which needs no second pass
            return sheet
        if not (row := find_unbalanced_quote(iterate_lines(stream, name), dialect.delimiter)):
            return sheet
    except SizeLimitError:
        raise
    except InputError:  # possibly a consequence of an unbalanced quote
        if not (row := find_unbalanced_quote(iterate_lines(stream, name), dialect.delimiter)):
            raise
    # Standard TSV has no quoting. A quoted header, as R writes it, shows that this file has.
    if dialect.delimiter != "\t" or lines[0].startswith('"'):
        raise InputError(
            f"{name}: the quote that opens in row {row} is not closed in that row, so the "
            'following rows would become one cell. Close it, or escape it as "" inside quotes.'
        )
    dialect = replace(dialect, has_quoting=False)
    sheet = _read_rows(stream, name, dialect, options, is_header_optional)[0]
    sheet.notes.append(f"{name}: row {row} has an unbalanced quote, so quotes are read as text.")
    return sheet


def read_converted(stream: IO[str], name: str, options: ReadOptions) -> Sheet:
    """Read tab-delimited text that `csv.writer` produced from another format."""
    return _read_rows(stream, name, Dialect("\t"), options, False)[0]


def _read_rows(
    stream: IO[str], name: str, dialect: Dialect, options: ReadOptions, is_header_optional: bool
) -> tuple[Sheet, bool]:
    """Return the sheet, and whether any row spans several lines."""
    lines = read_sample_lines(stream, name)
    rows = dialect.split_sample(lines)
    header_index = find_header_index(rows, options, name)
    skipped_count = header_index + 1
    header = parse_header(
        rows[header_index], lines[header_index], rows[skipped_count:], dialect.delimiter
    )
    notes = []
    if any(map(count_filled_cells, rows[:header_index])):
        notes.append(f"{name}: the header is row {header_index + 1}; the text above is ignored.")
    if (
        is_header_optional
        and contains_number(header)
        and not contains_name(header, options.expected)
    ):
        skipped_count -= 1
        header = [f"x{index}" for index in range(len(rows[header_index]))]
        notes = [f"{name} has no header row, so its columns are named x0 to {header[-1]}."]
    sample = rows[skipped_count:]
    width = max(map(len, [header, *sample]))
    line_count = count_lines(stream, name, width)
    stream.seek(0)
    all_rows = dialect.split_lines(iterate_lines(stream, name))
    for _ in islice(all_rows, skipped_count):  # advances `stream` to the first data row
        pass

    if options.transpose:
        with open_text_buffer() as buffer:
            row_count = write_transposed(header, all_rows, buffer, name, options, notes)
            sheet = read_converted(
                buffer, f"{name} (transposed)", replace(options, transpose=False)
            )
    else:
        mark = detect_decimal_mark([cell for row in sample[:50] for cell in row[:200]])
        # The first column is text so that a row of "?" is distinguishable from a blank row.
        text_indices = {0} | {
            index for index, column in enumerate(header) if options.is_text(column)
        }
        if codes := set(filter(is_zero_padded, set(chain.from_iterable(sample)))):
            text_indices |= {i for row in sample for i, cell in enumerate(row) if cell in codes}
        cells = parse_cells(stream, name, dialect, mark, width, text_indices, skipped_count)
        row_count = len(cells)
        sheet = Sheet(name, cells, mark)
        _drop_blank_rows(sheet)
        if dialect.delimiter == WHITESPACE:
            _check_row_widths(sheet, dialect.split_lines(iterate_lines(stream, name)))
        assign_column_names(sheet, header)
    sheet.notes[:0] = notes
    return sheet, skipped_count + row_count != line_count


def parse_cells(
    stream: IO[str],
    name: str,
    dialect: Dialect,
    mark: str | None,
    width: int,
    text_indices: Collection[int],
    skipped_count: int = 0,
) -> pd.DataFrame:
    """Parse the rest of `stream` into `width` numbered columns, indexed by 1-based row number.

    `mark` is the decimal mark, the columns at `text_indices` keep their text, and `skipped_count`
    is the number of rows already consumed.
    """
    try:
        # A column of mixed types is parsed again cell by cell when its role is known.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            cells = pd.read_csv(
                stream,
                sep=r"\s+" if dialect.delimiter == WHITESPACE else dialect.delimiter,
                quoting=csv.QUOTE_MINIMAL if dialect.has_quoting else csv.QUOTE_NONE,
                decimal=mark if mark and mark != dialect.delimiter else ".",
                names=range(width),
                index_col=False,
                # The space, which `get_text` strips, keeps the label NA from matching `na_values`.
                converters=dict.fromkeys(text_indices, lambda cell: cell + " "),
                keep_default_na=False,
                na_values=["", "?", "NA", "NaN", "nan"],
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=width < 2000,  # chunks of a wide table have few rows each, and are slow
            )
    except pd.errors.ParserError as error:
        cause = str(error).strip()
        if match := re.search(r"in line (\d+), saw (\d+)", cause):
            row = int(match[1]) + skipped_count
            cause = f"row {row} has {match[2]} cells, but the header has fewer"
        raise InputError(f"{name}: {cause}") from None
    cells.index = pd.RangeIndex(skipped_count + 1, skipped_count + 1 + len(cells))
    return cells


def _check_row_widths(sheet: Sheet, rows: Iterable[list[str]]) -> None:
    """Reject a short whitespace-delimited row, whose values would be in the wrong columns."""
    width = sheet.cells.shape[1]
    last_cells = sheet.get_text(sheet.cells.columns[-1])
    if candidates := set(last_cells.index[last_cells == ""]):
        for row_number, row in enumerate(rows, 1):
            if row_number in candidates and len(row) < width:
                raise InputError(
                    f"{sheet.name}: row {row_number} has {len(row)} cells, but other rows have "
                    f"{width}. Write a missing value as NA, and quote text that contains spaces."
                )


def _drop_blank_rows(sheet: Sheet) -> None:
    """Drop the rows that are blank or, in a table of several columns, contain only a comment."""
    prefixes = _COMMENT_PREFIXES if sheet.cells.shape[1] > 1 else ()
    blank_rows = sheet.cells.index
    for column in sheet.cells:  # usually ends after the first column
        texts = (
            "" if pd.isna(c) else strip_cell(str(c)) for c in sheet.cells[column].loc[blank_rows]
        )
        blank_rows = blank_rows[[not text or text.startswith(prefixes) for text in texts]]
        prefixes = ()
        if blank_rows.empty:
            return
    sheet.cells = sheet.cells.drop(index=blank_rows)


def assign_column_names(sheet: Sheet, header: list[str]) -> None:
    """Name the numbered columns of `sheet`, and drop those without a name and a value."""
    header = header + [""] * (sheet.cells.shape[1] - len(header))
    first_named_index = next((index for index, name in enumerate(header) if name), len(header))
    empty_indices = []
    for index in (index for index, name in enumerate(header) if not name):
        values = sheet.get_text(sheet.cells.columns[index]).loc[lambda cells: cells != ""]
        if values.empty:
            empty_indices.append(index)
        elif index != first_named_index - 1:  # that column holds the row names
            raise InputError(
                f"{sheet.name}, row {values.index[0]}: {values.iloc[0]!r} is in column "
                f"{index + 1}, which has no name. Name the column, or quote any cell that contains "
                "the delimiter."
            )
    if empty_indices:
        sheet.cells = sheet.cells.drop(columns=empty_indices)
    names = [header[index] for index in sheet.cells.columns]
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{sheet.name} has more than one column called {format_items(duplicates)}. "
            "It needs a header row with unique column names."
        )
    sheet.cells.columns = names
