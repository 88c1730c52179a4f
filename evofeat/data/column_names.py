"""Matching of column names and normalisation of label text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from evofeat.algorithms.errors import InputError
from evofeat.formatting import format_items

# Column names by role, in order of preference, in the form that `simplify_name` returns.
IDENTIFIER_SUFFIXES = (
    *("id", "ids", "name", "no", "nr", "num", "number", "code"),
    *("index", "idx", "key", "identifier", "uid", "uuid"),
)
SPEAKER_COLUMN_NAMES = (
    *(
        noun + suffix
        for noun in (
            *("speaker", "spk", "spkr", "talker", "actor"),
            *("subject", "subj", "participant", "patient", "person"),
        )
        for suffix in ("", *IDENTIFIER_SUFFIXES)
    ),
    *("speakers", "talkers", "actors", "subjects", "clientid"),
)
TARGET_COLUMN_NAMES = ("label", "class", "target", "emotion", "style", "category", "digit")
FILE_COLUMN_NAMES = (
    *("file", "path", "filepath", "filename", "audio", "audiofile", "audiopath"),
    *("wav", "wavfile", "wavpath", "recording", "fname"),
)
ROW_ID_COLUMN_NAMES = (
    *("name", *FILE_COLUMN_NAMES, "id", "uid", "uuid", "instance", "instancename"),
    *("sample", "sampleid", "utterance", "index", "row", "unnamed0", ""),
)
SPLIT_VALUES = frozendict(
    {
        **dict.fromkeys(("train", "training"), "train"),
        **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation"), "dev"),
        **dict.fromkeys(("test", "testing", "eval", "evaluation", "holdout"), "test"),
        **dict.fromkeys(("publictest", "privatetest"), "test"),
    }
)

# "NA" and "none" are absent: they are also initials and a common class name.
MISSING_LABEL_TOKENS = frozenset({"", "?", "nan", "n/a", "#n/a", "null", "<na>"})

_ZERO_WIDTH_PATTERN = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")


def strip_cell(cell: str) -> str:
    """Remove whitespace, zero-width characters and the single quotes of openSMILE and Weka."""
    cell = _ZERO_WIDTH_PATTERN.sub("", cell).strip()
    return cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] == "'" else cell


def normalise_text(text: str) -> str:
    """Return `text` case-folded, in Unicode form NFKC and with single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def simplify_name(name: str) -> str:
    """Return `name` without case or punctuation: `Speaker_ID` gives `speakerid`."""
    return re.sub(r"[\W_]+", "", normalise_text(name))


def merge_spellings(cells: Iterable[str], name: str) -> tuple[list[str | None], list[str]]:
    """Map labels that differ only in case, spacing or a final period to the most frequent one.

    Return the labels, with None for a missing one, and a note for each merge in the column `name`.
    """
    texts = [unicodedata.normalize("NFC", strip_cell(cell)) for cell in cells]
    spellings: dict[str, list[str]] = {}
    counts = Counter(texts)
    for text in sorted(counts, key=lambda text: (-counts[text], len(text), text.swapcase())):
        if normalise_text(text) not in MISSING_LABEL_TOKENS:
            spellings.setdefault(normalise_text(text).rstrip("."), []).append(text)
    canonical = {text: variants[0] for variants in spellings.values() for text in variants}
    notes = [
        f"In {name!r}, {format_items(variants[1:])} is read as {variants[0]!r}."
        for variants in spellings.values()
        if len(variants) > 1
    ]
    return [canonical.get(text) for text in texts], notes


def is_same_label(target: Iterable[object], speakers: Iterable[object]) -> bool:
    """Return whether `target` is another spelling of `speakers`, as `spk3` is of `03`."""
    pairs = {
        (normalise_text(str(label)), normalise_text(str(speaker)))
        for label, speaker in zip(target, speakers, strict=True)
    }
    is_bijection = len(pairs) == len(dict(pairs)) == len({speaker for _, speaker in pairs})
    return is_bijection and all(label.endswith(speaker.lstrip("0")) for label, speaker in pairs)


def find_column_by_names(columns: Iterable[str], names: Sequence[str]) -> str | None:
    """Return the column whose simplified name comes first in `names`, or None."""
    by_name = {simplify_name(column): column for column in reversed(list(columns))}
    return next((by_name[name] for name in names if name in by_name), None)


def match_column(columns: Iterable[str], requested_name: str) -> str | None:
    """Return the column called `requested_name`, ignoring case and punctuation if necessary."""
    columns = list(columns)
    if requested_name in columns:
        return requested_name
    for normalise in (normalise_text, simplify_name):
        key = normalise(requested_name)
        matches = [column for column in columns if key and normalise(column) == key]
        if len(matches) > 1:
            raise InputError(
                f"{requested_name!r} could be any of the columns {format_items(matches)}"
            )
        if matches:
            return matches[0]
    return None


def find_column(
    columns: Iterable[str], requested_name: str, source_name: str, kind: str = "column"
) -> str:
    """Like `match_column`, but raise an `InputError` that suggests alternatives if none matches."""
    columns = list(columns)
    if (column := match_column(columns, requested_name)) is not None:
        return column
    candidates = columns[:2000] + columns[2000:][-10:]  # difflib is slow on very wide tables
    similar = get_close_matches(requested_name, candidates, n=1, cutoff=0.75)
    hint = (
        f"Did you mean {similar[0]!r}?"
        if similar
        else f"It has: {format_items(columns) or 'none'}."
    )
    raise InputError(f"{source_name} has no {kind} {requested_name!r}. {hint}")
