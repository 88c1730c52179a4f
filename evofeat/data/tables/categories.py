"""Reading of categorical columns, and their distinction from identifiers and free text."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evofeat.data.column_names import (
    MISSING_LABEL_TOKENS,
    normalise_text,
    simplify_name,
    strip_cell,
)
from evofeat.data.leakage.target import Target
from evofeat.data.tables.numbers import is_number, parse_number
from evofeat.data.tables.sheet import Sheet
from evofeat.formatting import format_items

_MAX_CATEGORY_COUNT = 1000
_SMALL_CATEGORY_COUNT = 20  # up to this many categories need only two rows each on average
_MIN_MEAN_CATEGORY_SIZE = 5
_MAX_SINGLETON_SHARE = 0.25
_MAX_MEAN_WORD_COUNT = 8

_FREE_TEXT_NAME_PATTERN = re.compile(
    r"(comment|note|remark|description|text|transcript|transcription|sentence|message)s?"
)
# Case is significant in one-letter codes, and in genotypes such as `Aa`, `A/a` and `AaBb`.
_CASE_SENSITIVE_PATTERN = re.compile(r".|(([a-z])[/|]?\2\W?)+")
_REGION_CODE_PATTERN = re.compile(r"[A-Z]{2}")


def read_categories(sheet: Sheet, column: str, notes: list[str]) -> pd.Series:
    """Return `column` with the `category` dtype, adding to `notes` the spellings that merge."""
    codes, cells = pd.factorize(sheet.cells[column])
    texts = [unicodedata.normalize("NFC", strip_cell(str(cell))) for cell in cells]
    counts = pd.Series(np.bincount(codes + 1)[1:], texts).groupby(level=0).sum()
    present = [text for text in counts.index if normalise_text(text) not in MISSING_LABEL_TOKENS]
    # R writes a missing value as NA, which is also a code for Namibia or North America.
    if "NA" in present and not all(map(_REGION_CODE_PATTERN.fullmatch, present)):
        present.remove("NA")
    spellings: dict[str, list[str]] = {}
    for text in sorted(present, key=lambda text: (-counts[text], text.swapcase())):
        spellings.setdefault(_get_spelling_key(text), []).append(text)
    notes += [
        f"In {column!r}, {format_items(variants[1:])} is read as {variants[0]!r}."
        for variants in spellings.values()
        if len(variants) > 1
    ]
    canonical = {text: variants[0] for variants in spellings.values() for text in variants}
    values = np.array([*map(canonical.get, texts), None], dtype=object)[codes]
    return pd.Series(values, name=column, dtype="str").astype("category")


def align_spellings(values: pd.Series, known_categories: Iterable[str]) -> pd.Series:
    """Return the categorical `values`, with each known category in its known spelling."""
    known = set(known_categories)
    by_key = {_get_spelling_key(category): category for category in sorted(known)}
    return values.cat.rename_categories(
        lambda text: text if text in known else by_key.get(_get_spelling_key(text), text)
    )


def is_categorical(values: pd.Series) -> bool:
    """Return whether `values` are repeated short texts, rather than identifiers or free text."""
    counts = values.value_counts()
    row_count = counts.sum()
    max_count = max(min(_SMALL_CATEGORY_COUNT, row_count / 2), row_count / _MIN_MEAN_CATEGORY_SIZE)
    number_count = sum(map(is_number, counts.index[:_MAX_CATEGORY_COUNT]))
    return bool(
        1 <= len(counts) <= min(max_count, _MAX_CATEGORY_COUNT)
        and (len(counts) > 1 or values.hasnans)  # one value and blanks are a flag
        and number_count <= _SMALL_CATEGORY_COUNT  # more indicate a measurement
        and (counts == 1).sum() <= _MAX_SINGLETON_SHARE * row_count
        and np.mean([len(text.split()) for text in counts.index]) <= _MAX_MEAN_WORD_COUNT
        and not _FREE_TEXT_NAME_PATTERN.fullmatch(simplify_name(str(values.name)))
    )


def rank_by_target(values: pd.Series, target: Target) -> NDArray[np.float64]:
    """Return each row's category as its rank by mean target, and NaN for a missing value.

    A binned or recoded target is then monotonic in the result.
    """
    means = pd.Series(target.codes).groupby(values, observed=False).mean()
    ranks = np.append(means.rank(method="first").to_numpy(), np.nan)
    return np.asarray(ranks[values.cat.codes])


def _get_spelling_key(text: str) -> str:
    if (number := parse_number(text)) is not None:
        return repr(number)  # A workbook's 2 may be read as "2" or "2.0".
    key = normalise_text(text)
    return text if _CASE_SENSITIVE_PATTERN.fullmatch(key) else key
