"""Label columns of a corpus that hold measurements, such as a weight or a rating."""

import math

import pandas as pd

from evofeat.algorithms.errors import InputError
from evofeat.data.column_names import normalise_text
from evofeat.data.tables.numbers import MISSING_NUMBER_TOKENS, detect_decimal_mark, parse_number
from evofeat.formatting import format_items
from evofeat.validation import check_dataset_target


def drop_missing_numbers(cells: pd.Series) -> pd.Series:
    """Return `cells` without those that mark a missing number, such as "NA" or "-"."""
    present = cells.dropna()
    return present[[normalise_text(cell) not in MISSING_NUMBER_TOKENS for cell in present]]


def parse_numbers(cells: pd.Series) -> pd.Series:
    """Return the text `cells` as floats, with NaN for a missing value.

    Either decimal mark is accepted. Raises `InputError` for a cell that is not a finite number,
    and if the cells do not determine the meaning of a comma, as in "1,250".
    """
    present = drop_missing_numbers(cells)
    texts = present.unique()
    mark = detect_decimal_mark(texts)
    marks = ",." if mark == "," else ".,"
    numbers = {}
    for text in texts:
        values = [value for m in marks if (value := parse_number(text, m)) is not None]
        if not values or not math.isfinite(values[0]):
            raise InputError(f"{cells.name!r} has the value {text!r}, which is not a finite number")
        if mark is None and "," in text and len(set(values)) > 1:
            raise InputError(
                f"{cells.name!r} has the value {text!r}, which may be {values[0]:g} or "
                f"{values[1]:g}; write the numbers without commas"
            )
        numbers[text] = values[0]
    return present.map(numbers).reindex(cells.index).astype(float)


def is_continuous(cells: pd.Series) -> bool:
    """Return whether the text `cells` are measurements rather than class labels."""
    try:
        check_dataset_target(drop_missing_numbers(cells))
    except InputError:
        return True
    return False


def parse_target(labels: pd.DataFrame, target: str) -> pd.Series:
    """Return the column `target` as floats. The error for other text lists the alternatives."""
    try:
        values = parse_numbers(labels[target])
    except InputError as error:
        others = [name for name in labels if name != target and is_continuous(labels[name])]
        hint = f" Numeric columns for --target: {format_items(others)}." if others else ""
        raise InputError(f"Regression requires a numeric target, but {error}.{hint}") from None
    if values.nunique() < 2:
        raise InputError(f"Regression requires two or more distinct values of {target!r}.")
    return values
