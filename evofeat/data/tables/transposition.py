"""Transposition of a table that has one row per feature, as gene expression matrices do.

The text is transposed before it is parsed, so a row of labels keeps its exact spelling.
"""

import csv
import io
from collections.abc import Iterable, Sequence
from itertools import batched, chain
from typing import IO

from evofeat.algorithms.errors import InputError
from evofeat.data.tables import limits
from evofeat.data.tables.layout import contains_name, contains_number, count_filled_cells
from evofeat.data.tables.numbers import is_number
from evofeat.data.tables.sheet import ReadOptions

_BLOCK_CELLS = 500_000  # bounds the number of Python strings in memory


def write_transposed(
    header: list[str],
    rows: Iterable[list[str]],
    output: IO[str],
    name: str,
    options: ReadOptions,
    notes: list[str],
) -> int:
    """Write `header` and `rows` transposed as tab-delimited text, and return the row count.

    A header of unique sample names becomes the column `sample`. Text columns that directly follow
    the feature names, such as gene descriptions, are omitted and reported in `notes`.
    """
    width = max(index for index, cell in enumerate(header) if cell) + 1
    header = header[:width]
    is_feature = any(is_number(cell) and not cell.isdecimal() for cell in header[1:])
    if (
        len(set(header)) == width
        and not is_feature
        and not contains_name(header[:1], options.expected)
    ):
        header[0] = "sample"
    segments: list[list[str]] = [[] for _ in header]
    has_numbers = [False] * width
    row_count = 0
    try:
        for block in batched(chain([header], rows), max(_BLOCK_CELLS // width, 2), strict=False):
            row_count += len(block)
            limits.check_shape(name, width, row_count)
            padded_rows = [_pad_row(row, width, name) for row in block if any(map(str.strip, row))]
            for index, column in enumerate(zip(*padded_rows, strict=True)):
                has_numbers[index] = has_numbers[index] or contains_number(column)
                segments[index].append(_join_cells(column))
    except csv.Error as error:
        raise InputError(f"{name} cannot be split into cells: {error}") from None
    first_sample_index = next((i for i in range(1, width) if has_numbers[i]), 1)
    for column_name in filter(None, header[1:first_sample_index]):
        notes.append(f"{name}: the column {column_name!r} has no numbers and is not a sample.")
    for line_segments in (segments[0], *segments[first_sample_index:]):
        output.write("\t".join(line_segments) + "\n")
    return row_count - 1


def _pad_row(row: list[str], width: int, name: str) -> list[str]:
    if count_filled_cells(row[width:]):
        raise InputError(
            f"{name}: the row {row[0]!r} has {len(row)} cells, but the header has {width}"
        )
    return row[:width] + [""] * (width - len(row))


def _join_cells(cells: Sequence[str]) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter="\t").writerow(cells)
    return line.getvalue().removesuffix("\r\n")
