"""Recognition of identifier columns by name."""

import re
from enum import IntEnum

import pandas as pd

from evofeat.data.column_names import (
    IDENTIFIER_SUFFIXES,
    ROW_ID_COLUMN_NAMES,
    SPEAKER_COLUMN_NAMES,
    simplify_name,
)


class Entity(IntEnum):
    """What an identifier column identifies, in order of preference for grouping the folds."""

    SUBJECT = 0
    SESSION = 1
    OTHER = 2


# Nouns that name an identifier by themselves. Qualified nouns are also common features (`child`
# as 0/1, `family` as a count), so they need a suffix such as `_id` or `_no`.
_SUBJECT_NOUNS = (
    "speaker|spk|spkr|talker|actor|subject|subj|sbj|participant|ppt|patient|person|individual|"
    "donor|respondent|volunteer|user|client|customer|singer|writer|signer|animal|mouse|rat|"
    "pid|sid|ptid|usubjid|mrn|seqn|proband|sujet|sujeto|paciente"
)
_QUALIFIED_SUBJECT_NOUNS = (
    "sub|pat|pt|child|infant|baby|student|pupil|employee|member|player|athlete|driver|author|"
    "artist|case|family|household|twin|litter|dog|cow|pig|bird|fish|plant|tree"
)
_SESSION_NOUNS = "session|recording|video|conversation|dialogue|dialog|interview|specimen"
_QUALIFIED_SESSION_NOUNS = (
    "sess|ses|rec|file|source|clip|track|song|scan|slide|image|lesion|study|exam|encounter|"
    "admission|batch|plate|machine|engine|unit|device"
)
_QUALIFIED_OTHER_NOUNS = "record|row|sample|serial|obs|observation|entry|instance|segment|group|id"
_SUFFIX = "|".join((*IDENTIFIER_SUFFIXES, "nbr", "ref"))

_NAME_PATTERNS = frozendict(
    (entity, re.compile(rf"({nouns})s?|id({nouns}|{qualified})|({nouns}|{qualified})s?({_SUFFIX})"))
    for entity, nouns, qualified in (
        (Entity.SUBJECT, _SUBJECT_NOUNS, _QUALIFIED_SUBJECT_NOUNS),
        (Entity.SESSION, _SESSION_NOUNS, _QUALIFIED_SESSION_NOUNS),
        (Entity.OTHER, "identifier", _QUALIFIED_OTHER_NOUNS),
    )
)
_ID_AFFIX_PATTERN = re.compile(r"[\W_](?i:id)$|[a-z]I[dD]$")
_WORD_PATTERN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_RESERVED_NAMES = frozenset(
    (*ROW_ID_COLUMN_NAMES, *SPEAKER_COLUMN_NAMES, "group", "session", "fold", "split")
)


def find_entity(name: str) -> Entity | None:
    """Return what a column called `name` identifies, or None if the name suggests no identifier."""
    forms = [simplify_name(name)]
    words = _WORD_PATTERN.findall(name)
    if len(words) > 2 and words[-1].lower() in IDENTIFIER_SUFFIXES:
        forms.append("".join(words[-2:]).lower())  # as in `unique_patient_number`
    for entity, pattern in _NAME_PATTERNS.items():
        if any(map(pattern.fullmatch, forms)):
            return entity
    return Entity.OTHER if _is_reserved(name) else None


def is_identifier(name: str, values: pd.Series) -> bool:
    """Return whether a column is an identifier.

    An ambiguous name such as `donor` also needs more than two values, none of them fractional.
    """
    if find_entity(name) is None:
        return False
    if _is_reserved(name):
        return True
    distinct = pd.Series(values.dropna().unique()).astype(str).str.strip()
    return bool(len(distinct) > 2 and not distinct.str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any())


def _is_reserved(name: str) -> bool:
    return simplify_name(name) in _RESERVED_NAMES or bool(_ID_AFFIX_PATTERN.search(name))
