"""Detection of an unbalanced double quote that merges several rows into one cell."""

import csv
import re
from collections.abc import Iterable, Iterator

from evofeat.data.tables.layout import Dialect


def find_unbalanced_quote(lines: Iterable[str], delimiter: str) -> int | None:
    """Return the number of the first row with an unbalanced quote, or None.

    A quoted cell may span lines. Its opening quote counts as unbalanced if the row violates
    RFC 4180, or if each of the row's lines has the width of the table on its own.
    """
    row_lines: list[str] = []

    def record_lines() -> Iterator[str]:
        for line in lines:
            row_lines.append(line)
            yield line

    rows = Dialect(delimiter).split_lines(record_lines(), strict=True)
    row_number = width = 0
    while True:
        row_number += 1
        row_lines.clear()
        try:
            row = next(rows)
        except StopIteration:
            return None
        except csv.Error as error:
            # Text after a closing quote is tolerated within one line, where it loses no row.
            if len(row_lines) > 1 or "end of data" in str(error):
                return row_number
            continue
        if len(row_lines) == 1:
            width = max(width, len(row))
        elif width > 1 and _are_complete_rows(row_lines, delimiter, width):
            return row_number


def _are_complete_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Return whether each of `lines` has `width` cells when it is split on its own."""
    first_line, *other_lines = (line for line in lines if not line.isspace())
    if len(other_lines) == 1 and delimiter != "\t":
        # Two lines of prose can have the right comma count by chance; real rows also look alike.
        first, last = (
            re.sub(r"\w+", "w", line.rstrip()).split(delimiter)
            for line in (first_line, *other_lines)
        )
        if first[0] != last[0] and first[-1] != last[-1]:
            return False
    dialects = (Dialect(delimiter), Dialect(delimiter, has_quoting=False))
    # The text after the opening quote may contain the delimiter, so the first line may be wider.
    return (
        first_line.count(delimiter) >= width - 1
        and bool(other_lines)
        and all(
            any(len(row) == width for dialect in dialects for row in dialect.split_sample([line]))
            for line in other_lines
        )
    )
