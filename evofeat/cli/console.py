"""Terminal output: results on standard output, messages on standard error.

Text is never parsed as markup, and control characters are escaped, since it includes user data.
"""

import re
import sys
from collections.abc import Iterable, Sequence
from numbers import Real

lazy from rich.cells import cell_len

from evofeat.outputs import format_json

_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_DECIMAL_PATTERN = re.compile(r"[-+]?\d*\.\d")


def print_message(message: str) -> None:
    """Print a message on standard error."""
    print(_escape_control_characters(message), file=sys.stderr, flush=True)


def print_notes(notes: Iterable[str]) -> None:
    """Print each note on standard error."""
    for note in notes:
        print_message(f"Note: {note}")


def print_warning(message: str) -> None:
    """Print a warning on standard error."""
    print_message(f"Warning: {message}")


def print_result(result: str = "") -> None:
    """Print a line of a command's result on standard output."""
    print(_escape_control_characters(result), flush=True)


def print_json(result: object) -> None:
    """Print a command's result as one JSON object."""
    print(format_json(result), flush=True)


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Print a table with numeric columns right-aligned. Floats get three decimals."""
    body = [list(row) for row in rows]
    lines = [[_format_cell(value) for value in row] for row in (header, *body)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    is_numeric = [all(_is_numeric(row[index]) for row in body) for index in range(len(header))]
    lines.insert(1, ["-" * width for width in widths])
    # rich's tables truncate cells to the terminal width, which would drop digits.
    for line in lines:
        print_result("  ".join(map(_pad_cell, line, widths, is_numeric, strict=True)).rstrip())
    print_result()


def _escape_control_characters(text: str) -> str:
    """Replace control characters and surrogates (undecodable bytes) with escape sequences."""
    return _CONTROL_CHARACTER_PATTERN.sub(lambda match: ascii(match[0])[1:-1], text)


def _format_cell(value: object) -> str:
    if value is None:
        return ""
    return f"{value:.3f}" if isinstance(value, float) else _escape_control_characters(str(value))


def _pad_cell(text: str, width: int, is_right_aligned: bool) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if is_right_aligned else text + padding


def _is_numeric(value: object) -> bool:
    return value is None or isinstance(value, Real) or bool(_DECIMAL_PATTERN.match(str(value)))
