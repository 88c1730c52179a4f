"""Recognition of a group identifier inside row or file names, such as `phon_R01_S01_1`."""

import re
from collections.abc import Iterator
from itertools import zip_longest

import numpy as np
import pandas as pd

from evofeat.data.leakage.target import Target
from evofeat.data.partitions import is_same_partition

MIN_GROUP_COUNT = 5
_MIN_WORD_GROUP_COUNT = 10  # fewer words without digits are more probably categories
_MIN_WORD_AGREEMENT = 0.8
_MAX_FIELD_COUNT = 12

_SUBJECT_PREFIX = "s|p|sub|subj|subject|sp|spk|speaker|actor|pt|pat|patient|participant|person|user"
_SUBJECT_FIELD_PATTERN = re.compile(rf"({_SUBJECT_PREFIX})[-_ ]?\d+", re.IGNORECASE)
_FIELD_PATTERN = re.compile(
    rf"(?:{_SUBJECT_PREFIX})[-_ ]\d+|[^\W\d_]*\d+|[^\W\d_]+", flags=re.IGNORECASE
)


def extract_group_field(names: pd.Series, target: Target) -> pd.Series | None:
    """Return the part of each name that identifies its subject or source, if there is one.

    A prefix or a single field qualifies if it repeats, and either has the form of a subject code
    (`S01`, `sub-01`) or the target agrees within it far more often than chance. Otherwise a
    numbered item followed by a take number (`cat_07_2`) qualifies.
    """
    rows = (_FIELD_PATTERN.findall(name)[:_MAX_FIELD_COUNT] for name in names)
    fields = pd.DataFrame(dict(enumerate(zip_longest(*rows, fillvalue=""))), names.index)
    # Constant fields and fields that spell the class say nothing about the source.
    varying = [
        column
        for _, column in fields.items()
        if (codes := pd.factorize(column)[0]).any() and not is_same_partition(codes, target.codes)
    ]
    prefixes = list(_accumulate_prefixes(varying))
    for candidate, field in [*zip(prefixes, varying, strict=True), *((f, f) for f in varying[1:])]:
        if not _is_plausible_grouping(candidate, target):
            continue
        if all(map(_SUBJECT_FIELD_PATTERN.fullmatch, field.unique())):
            return field if _is_plausible_grouping(field, target) else candidate
        # A word or a whole value may be an attribute, such as a city, that affects the target.
        is_code = len(varying) > 1 and _has_digits(candidate)
        agreement = target.measure_agreement(pd.factorize(candidate)[0])
        if agreement > (0 if is_code else _MIN_WORD_AGREEMENT):
            return candidate
    if len(varying) > 1 and varying[-1].name == fields.columns[-1]:
        is_take_number = varying[-1].str.fullmatch(r"\d{1,3}").all()
        item = prefixes[-2]
        if is_take_number and _has_digits(item) and _is_plausible_grouping(item, target):
            return item
    return None


def has_subject_code(name: str) -> bool:
    """Return whether a field of `name` has the form of a subject code, such as `S01`."""
    return any(map(_SUBJECT_FIELD_PATTERN.fullmatch, _FIELD_PATTERN.findall(name)))


def _accumulate_prefixes(fields: list[pd.Series]) -> Iterator[pd.Series]:
    prefix = None
    for field in fields:
        prefix = field if prefix is None else prefix + "_" + field
        yield prefix


def _has_digits(values: pd.Series) -> bool:
    return all(any(map(str.isdigit, value)) for value in values.unique())


def _is_plausible_grouping(values: pd.Series, target: Target) -> bool:
    codes = pd.factorize(values)[0]
    sizes = np.bincount(codes)
    if len(sizes) < MIN_GROUP_COUNT or (sizes[codes] > 1).mean() < 0.5:
        return False
    is_category = len(sizes) < _MIN_WORD_GROUP_COUNT and not _has_digits(values)
    return not is_category and target.can_hold_out(codes)
