"""Selection of the target and group columns among a corpus's labels."""

from dataclasses import replace

import pandas as pd

from evofeat.algorithms.errors import InputError
from evofeat.data.column_names import (
    FILE_COLUMN_NAMES,
    SPEAKER_COLUMN_NAMES,
    TARGET_COLUMN_NAMES,
    find_column,
    find_column_by_names,
    is_same_label,
    match_column,
    simplify_name,
)
from evofeat.data.corpora.loader import Corpus
from evofeat.data.leakage.audit import get_file_names
from evofeat.data.leakage.identifiers import is_identifier


def _get_filled_columns(labels: pd.DataFrame) -> list[str]:
    return [column for column in labels if labels[column].notna().any()]


def choose_target(corpus: Corpus, target: str | None, split: str | None) -> str | None:
    """Return the column `target`, or else the one with a usual name or the only candidate."""
    labels, columns = corpus.labels, _get_filled_columns(corpus.labels)
    if target is not None:
        return find_column(columns, target, corpus.name)
    if (usual := find_column_by_names(columns, TARGET_COLUMN_NAMES)) or len(columns) > 3:
        return usual
    excluded = (find_column_by_names(columns, SPEAKER_COLUMN_NAMES), split)
    repeating = [name for name in columns if name not in excluded and not labels[name].is_unique]
    candidates = [name for name in repeating if not is_identifier(name, labels[name])] or repeating
    return candidates[0] if len(candidates) == 1 else None


def find_speaker_column(labels: pd.DataFrame, target: str | None) -> str | None:
    """Return the speaker column, unless the target is the speaker."""
    name = find_column_by_names(_get_filled_columns(labels), SPEAKER_COLUMN_NAMES)
    return None if name and target and is_same_label(labels[target], labels[name]) else name


def resolve_groups(corpus: Corpus, groups: str, target: str | None) -> tuple[Corpus, str]:
    """Return the corpus and its label column `groups`, which is added if it denotes the files."""
    columns = _get_filled_columns(corpus.labels)
    if simplify_name(groups) in FILE_COLUMN_NAMES and match_column(columns, groups) is None:
        labels = corpus.labels.assign(file=get_file_names(corpus.recordings))
        return replace(corpus, labels=labels), "file"
    column = find_column(columns, groups, corpus.name)
    if column == target:
        raise InputError(f"{target!r} cannot be both the target and the groups")
    return corpus, column
