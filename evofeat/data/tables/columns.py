"""Classification of a table's columns as features or metadata, and their conversion to floats."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evofeat.data.column_names import normalise_text, simplify_name, strip_cell
from evofeat.data.leakage.identifiers import find_entity, is_identifier
from evofeat.data.leakage.splits import is_split_flag, is_split_name
from evofeat.data.tables.numbers import (
    MISSING_NUMBER_TOKENS,
    detect_decimal_mark,
    is_date,
    is_zero_padded,
    parse_number,
)
from evofeat.data.tables.sheet import Sheet

TIME, SPLIT, EMPTY, TARGET_COPY = "time", "train/test split", "empty", "a copy of the target"
IDENTIFIER, CODES = "identifier", "codes"
CATEGORICAL = "categorical: pass categorical=True"

# Among this few distinct values, a repeated word is a category (`5more`), not a typing error.
_MAX_MIXED_CATEGORY_COUNT = 12
_MIN_WORD_REPEAT_COUNT = 3
_MIN_WORD_SHARE = 0.05

_TIME_COLUMN_NAMES = frozenset(
    {"time", "frametime", "frameindex", "timestamp", "date", "datetime"}
    | {"start", "end", "starttime", "endtime"}
)
# A number with a currency, a percent sign or a unit.
_FORMATTED_NUMBER_PATTERN = re.compile(
    r"[-+(]?[$€£¥]? ?-?[.,]?\d[\d.,' ]*(e[-+]?\d+)?([%$€£)-]| [^\W\d]{1,3})?"
)


def is_metadata_name(name: str) -> bool:
    """Return whether `name` suggests an identifier, a time or a split."""
    is_time = simplify_name(name) in _TIME_COLUMN_NAMES
    return is_time or find_entity(name) is not None or is_split_name(name)


def get_optional_text(sheet: Sheet, column: str) -> pd.Series:
    """Return `column` as text with a default index, and NaN for a missing value."""
    texts = sheet.get_text(column).reset_index(drop=True)
    missing = [text for text in texts.unique() if normalise_text(text) in MISSING_NUMBER_TOKENS]
    return texts.mask(texts.isin(missing))


def find_metadata_role(sheet: Sheet, column: str) -> str | None:
    """Return why `column` is not a feature, judging by its name and the format, or None."""
    if column in sheet.non_features:
        return sheet.non_features[column]
    if simplify_name(column) in _TIME_COLUMN_NAMES or sheet.declared_types.get(column) == "time":
        return TIME
    if not is_metadata_name(column):
        return None
    values = get_optional_text(sheet, column)
    if is_split_flag(values):
        return SPLIT
    return IDENTIFIER if is_identifier(column, values) else None


def read_numbers(
    sheet: Sheet, columns: Sequence[str], required: Collection[str] = (), kept: Collection[str] = ()
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the numeric `columns` as floats, and a description of each of the others.

    Text in a mostly numeric column or in a `required` column raises `InputError`. Zero-padded
    digits are codes rather than numbers, unless their column is in `kept`.
    """
    descriptions, parsed = {}, {}
    is_numeric = {column: dtype.kind in "fiu" for column, dtype in sheet.cells.dtypes.items()}
    for column in (column for column in columns if not is_numeric[column]):
        is_required = column in required or sheet.declared_types.get(column) == "numeric"
        result = parse_column(sheet, column, is_required)
        if column in kept and isinstance(result, str) and result.startswith(CODES):
            result = parse_column(sheet, column, True)
        if isinstance(result, str):
            descriptions[column] = result
        else:
            parsed[column] = result
    names = [column for column in columns if column not in descriptions]
    # Filling column by column avoids a third copy of the table.
    values = np.empty((len(sheet.cells), len(names)), order="F")
    indices = {name: index for index, name in enumerate(names)}
    for column, cells in sheet.cells.items():
        if column in indices:
            values[:, indices[column]] = parsed.get(column, cells.to_numpy())
    return pd.DataFrame(values, columns=names, copy=False), descriptions


def parse_column(sheet: Sheet, column: str, is_required: bool) -> NDArray[np.float64] | str:
    """Return the numbers in `column` or, unless `is_required`, a description of its text."""
    # Each distinct cell is parsed once, and stands under the number of its first row.
    codes, distinct = pd.factorize(sheet.cells[column].astype(object), use_na_sentinel=False)
    _, first_indices, counts = np.unique(codes, return_index=True, return_counts=True)
    rows = sheet.cells.index[first_indices].tolist()
    present = {
        row: cell
        for row, cell in zip(rows, distinct, strict=True)
        if pd.notna(cell) and normalise_text(strip_cell(str(cell))) not in MISSING_NUMBER_TOKENS
    }
    texts = {row: strip_cell(cell) for row, cell in present.items() if isinstance(cell, str)}
    booleans = {row: normalise_text(str(cell)) for row, cell in present.items()}
    if present and set(booleans.values()) <= {"true", "false"}:
        sheet.notes.append(f"In {column!r}, true and false are read as 1 and 0.")
        flags = [booleans[row] == "true" if row in booleans else np.nan for row in rows]
        return np.asarray(np.take(flags, codes), float)
    mark = sheet.decimal or detect_decimal_mark(texts.values())
    numbers = {row: parse_number(text, mark or ".") for row, text in texts.items()}
    if not is_required:
        code = next(filter(is_zero_padded, texts.values()), None)
        if code and all(map(str.isdigit, texts.values())):
            return f"{CODES} such as {code!r}"
        row_counts = dict(zip(rows, counts.tolist(), strict=True))
        words: Counter[str] = Counter()
        for row, text in texts.items():
            is_formatted_number = _FORMATTED_NUMBER_PATTERN.fullmatch(text) and not is_date(text)
            if numbers[row] is None and not is_formatted_number:
                words[text] += row_counts[row]
        if words and _is_text(words, [row_counts[row] for row in present]):
            return f"text such as {next(iter(words))[:30]!r}"
    # The mark in 1,234 or 1.234 may be a thousands separator, unless another cell excludes that.
    is_mark_certain = mark == "." or (mark == "," and any("," in text for text in texts.values()))
    for row, text in texts.items():
        if numbers[row] is None:
            other_mark = "," if mark != "," else "."
            cause = "is not a number. Correct it, or exclude the column with --drop."
            if parse_number(text, other_mark) is not None:
                cause = f"has the decimal mark {other_mark!r}, but other cells have {mark!r}."
            raise sheet.make_cell_error(row, column, f"{text[:60]!r} {cause}")
        if not is_mark_certain and ("." if mark else ",") in text:
            raise sheet.make_cell_error(
                row,
                column,
                f"{text!r} could have a decimal mark or a thousands separator. "
                "Save the table with decimal points and no separators.",
            )
    values = present | numbers
    return np.asarray(np.take([values.get(row, np.nan) for row in rows], codes), float)


def _is_text(words: Counter[str], cell_counts: Sequence[int]) -> bool:
    """Return whether a column is text, given the frequencies of its words and of all its values."""
    word_share = words.total() / sum(cell_counts)
    return word_share > 0.5 or (
        word_share >= _MIN_WORD_SHARE
        and len(cell_counts) <= _MAX_MIXED_CATEGORY_COUNT
        and min(words.values()) >= _MIN_WORD_REPEAT_COUNT
    )
