"""Inference of the delimiter and the header row from the first lines of a table."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

from evofeat.algorithms.errors import InputError
from evofeat.data.column_names import simplify_name, strip_cell
from evofeat.data.tables.numbers import is_number
from evofeat.data.tables.sheet import ReadOptions

WHITESPACE = " "  # as a delimiter, any run of spaces and tabs
_DELIMITERS = "\t;|,"  # in tie-break order; the comma is last because it may be a decimal mark


@dataclass(frozen=True)
class Dialect:
    """The delimiter of a text table, and whether double quotes enclose cells or are literal."""

    delimiter: str
    has_quoting: bool = True

    def split_lines(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        """Return an iterator over the rows in `lines`. `strict` is that of `csv.reader`."""
        if self.delimiter == WHITESPACE:
            lines = (line.strip().replace("\t", " ") for line in lines)
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.has_quoting else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )

    def split_sample(self, lines: Iterable[str]) -> list[list[str]]:
        """Return the rows in `lines`, up to the first that `csv.reader` rejects."""
        rows: list[list[str]] = []
        with suppress(csv.Error):  # a cell over 128 kB: a wrong delimiter or an unclosed quote
            rows.extend(self.split_lines(lines))
        return rows


def infer_delimiter(lines: list[str], expected: Sequence[str]) -> str:
    """Return the delimiter that splits the most `lines` into the same number of cells."""
    # An unbalanced quote merges lines, so they are also split without quoting.
    quoting_modes = {True, not any('"' in line for line in lines)}
    scores = {
        delimiter: max(_score_dialect(lines, Dialect(delimiter, mode)) for mode in quoting_modes)
        for delimiter in _DELIMITERS
    }
    best = max(scores, key=scores.__getitem__)
    if _score_dialect(lines, Dialect(WHITESPACE)) > max(scores[best], 0):
        rows = list(filter(None, Dialect(WHITESPACE).split_sample(lines)))
        # Spaces also pad other delimiters, and separate the words of a one-column file.
        is_padding = any(cell.endswith(tuple(_DELIMITERS)) for cell in rows[-1])
        has_numbers = len(rows[-1]) > 2 and contains_number(rows[-1])
        has_header = len(rows[0]) > 1 and _is_header(rows[0], expected)
        if not is_padding and (has_numbers or (has_header and scores[best] < 0)):
            return WHITESPACE
    return best


def _score_dialect(lines: list[str], dialect: Dialect) -> int:
    """Count the rows of the most common width; -1 if the delimiter is absent, -2 if it is rare."""
    if not any(dialect.delimiter in line for line in lines):
        return -1
    widths = Counter(len(row) for row in dialect.split_sample(lines) if len(row) > 1)
    # A delimiter that most rows lack is punctuation in a one-column file.
    is_rare = 2 * widths.total() < min(sum(not line.isspace() for line in lines), 12)
    return -2 if is_rare else max(widths.values(), default=-2)


def _is_header(row: list[str], expected: Sequence[str]) -> bool:
    return contains_name(row, expected) and not contains_number(row)


def contains_name(row: Sequence[str], names: Iterable[str]) -> bool:
    """Return whether a cell of `row` equals one of `names`, ignoring case and punctuation."""
    keys = set(map(simplify_name, names)) - {""}
    # Reversed because the target is usually the last column.
    return bool(keys) and not keys.isdisjoint(map(simplify_name, reversed(row)))


def contains_number(row: Iterable[str]) -> bool:
    """Return whether a cell of `row` is a number with either decimal mark."""
    # Skipping names by their first letter is several times faster on a wide header; "inf" is kept.
    return any(is_number(cell) for cell in row if not cell[:1].isalpha() or cell[0] in "iI")


def count_filled_cells(row: Iterable[str]) -> int:
    """Return the number of cells in `row` that are not blank."""
    return sum(map(bool, map(str.strip, row)))


def find_header_index(rows: list[list[str]], options: ReadOptions, name: str) -> int:
    """Return the index of the header in `rows`: below any title, above the first numbers."""
    counts = [count_filled_cells(row) for row in rows]
    if not any(counts):
        raise InputError(f"{name} is empty, or its first row cannot be split into cells")
    width = max(Counter(filter(None, counts)).items(), key=lambda item: item[0] * item[1])[0]
    wide_indices = [
        index
        for index, (row, count) in enumerate(zip(rows, counts, strict=True))
        # pandas writes the header of a Series as `,name`.
        if 2 * count > width or (count == 1 and len(row) == width == 2 and not row[0].strip())
    ]
    text_indices = list(takewhile(lambda index: not contains_number(rows[index]), wide_indices))
    default_index = (text_indices or wide_indices)[0]
    if options.transpose:
        # The expected names are in the first column, and the header's first cell may be blank.
        return next((index for index in text_indices if counts[index] >= width - 1), default_index)
    for index in wide_indices[:20]:
        if contains_name(rows[index], options.expected):
            numeric_indices = wide_indices[len(text_indices) :]
            if any(i < index and counts[i] >= max(counts[index], 3) for i in numeric_indices):
                raise InputError(f"{name} has data above its header, which is row {index + 1}")
            return index
    return next((index for index in text_indices[:3] if counts[index] >= width), default_index)


def parse_header(
    row: list[str], header_line: str, rows: list[list[str]], delimiter: str
) -> list[str]:
    """Return the column names in `row`, with "" for a row-name column that the header omits.

    `header_line` is the unparsed text of `row`, and `rows` are the sampled data rows.
    """
    names = [" ".join(strip_cell(cell).split()) for cell in row]
    if delimiter == WHITESPACE and names[0] == "#":  # written by numpy.savetxt
        del names[0]
    rows = [row for row in rows if any(map(str.strip, row))]
    # R's write.table omits the header cell of its row names.
    first_cells = [row[0] for row in rows]
    has_row_names = (
        {len(row) for row in rows} == {len(names) + 1}
        and any(row[-1].strip() for row in rows)
        and len(set(first_cells)) == len(rows)
    )
    if has_row_names and delimiter == ",":
        # An unquoted decimal comma also adds one cell per row, so more evidence is required.
        is_counter = len(rows) > 2 and first_cells == [str(i + 1) for i in range(len(rows))]
        has_row_names = is_counter or header_line.startswith('"')
    return ["", *names] if has_row_names else names
