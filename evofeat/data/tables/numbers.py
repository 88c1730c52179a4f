"""Parsing of numbers with either decimal mark and optional thousands separators."""

import re
from collections import Counter
from collections.abc import Iterable

from evofeat.data.column_names import MISSING_LABEL_TOKENS, normalise_text

# "NA" and "none" mark a missing value only among numbers: they are also valid class names.
MISSING_NUMBER_TOKENS = MISSING_LABEL_TOKENS | {
    *("na", "none", "-nan", "."),
    *("-", "--", "\N{EN DASH}", "\N{EM DASH}"),
}

_NUMBER_PATTERNS = frozendict(
    (
        mark,
        re.compile(
            rf"[-+]?(([1-9]\d{{0,2}}([{separator} '\u2019]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)"
            r"(e[-+]?\d+)?|[-+]?inf(inity)?"
        ),
    )
    for mark, separator in (".,", ",.")
)
_DATE_PATTERN = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[^\W\d]{3,9})[-/. ]\d\d(\d\d)?)([ T]\d.*)?"
    r"|\d\d?:\d\d(:\d\d.*)?"
)


def parse_number(cell: str, mark: str = ".") -> float | None:
    """Parse `cell` with the decimal `mark` and any thousands separators, or return None."""
    if not cell.isascii() and any(c.isdigit() and not c.isdecimal() for c in cell):
        return None  # NFKC normalisation would turn a superscript into another digit
    cell = normalise_text(cell).replace("\N{MINUS SIGN}", "-")
    if not _NUMBER_PATTERNS[mark].fullmatch(cell):
        return None
    return float(re.sub(rf"[^\w+\-{mark}]", "", cell).replace(",", "."))


def is_number(cell: str) -> bool:
    """Return whether `cell` parses as a number with either decimal mark."""
    return parse_number(cell, ".") is not None or parse_number(cell, ",") is not None


def is_date(cell: str) -> bool:
    """Return whether `cell` is a date or a time of day."""
    return bool(_DATE_PATTERN.fullmatch(cell))


def is_zero_padded(cell: str) -> bool:
    """Return whether `cell` is digits with a leading zero, which indicates an identifier."""
    return cell[:1] == "0" and len(cell) > 1 and cell.isdigit()


def detect_decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that most `cells` require, or None if all are ambiguous (`1,234`)."""
    counts: Counter[str] = Counter()
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark in ".," if parse_number(cell, mark) is not None]
            counts.update(marks if len(marks) == 1 else ())
    return max(".,", key=counts.__getitem__) if counts else None
