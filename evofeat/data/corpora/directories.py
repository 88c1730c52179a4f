"""Labels from the names of a corpus's files and subdirectories."""

from pathlib import Path

import pandas as pd

from evofeat.algorithms.errors import InputError
from evofeat.data.audio import RecordingFailure
from evofeat.data.column_names import (
    SPLIT_VALUES,
    TARGET_COLUMN_NAMES,
    find_column_by_names,
    normalise_text,
)
from evofeat.data.corpora.audacity import apply_label_tracks, find_label_tracks
from evofeat.data.corpora.corpus import Corpus
from evofeat.data.corpora.files import find_audio
from evofeat.data.patterns import Pattern, remove_audio_suffix
from evofeat.data.schemes import recognise_scheme
from evofeat.formatting import format_items


def read_directory(directory: Path, pattern: str | None, encoding: str | None) -> Corpus:
    """Label the audio files under `directory` by name, subdirectory and Audacity label track."""
    paths = find_audio(directory)
    if not paths:
        raise InputError(f"{directory} contains no audio files")
    labels, origin, problems = parse_file_names(paths, pattern)
    corpus = Corpus(directory.resolve().name, list(paths), labels, origin, problems=problems)
    has_target = find_column_by_names(labels, TARGET_COLUMN_NAMES) is not None
    tracks = {} if has_target else find_label_tracks(paths)

    levels = _list_directory_levels(paths)
    for level in levels:
        if set(map(normalise_text, level)) <= SPLIT_VALUES.keys():
            levels.remove(level)
            labels["split"] = level
            break
    if levels and 2 * len(tracks) <= len(paths):
        tracks = {}  # a few label tracks do not override class subdirectories
    if (
        levels
        and "/" not in (pattern or "")
        and not _are_directories_redundant(paths, labels, pattern)
    ):
        is_secondary = tracks or (pattern is not None and has_target)
        labels["directory" if is_secondary else "label"] = levels[0]
        corpus.origin = " and ".join(filter(None, (origin, "subdirectory names")))
        if pattern is None:
            corpus.problems = []  # a file outside the naming scheme has its directory's label
        if len(levels) > 1:
            corpus.notes.append(
                "Only the top-level subdirectories are labels. To use nested ones, give a pattern "
                "such as '{speaker}/{emotion}/{}'."
            )
    if tracks:
        return apply_label_tracks(corpus, tracks, encoding)
    if not corpus.origin:
        corpus.origin = "nowhere"
        corpus.notes += _describe_unread_files(directory)
    return corpus


def parse_file_names(
    paths: list[Path], pattern: str | None
) -> tuple[pd.DataFrame, str, list[RecordingFailure]]:
    """Return the labels in file names, their origin, and a failure per name without a match."""
    if pattern is not None:
        origin = f"the pattern {pattern!r}"
        rows = Pattern(pattern).parse([path.as_posix() for path in paths])
        if not any(rows):
            names = format_items(path.name for path in paths)
            raise InputError(f"no file name matches {origin}: {names}")
    elif scheme := recognise_scheme(paths):
        origin, rows = f"the {scheme[0]} naming scheme", scheme[1]
    else:
        return pd.DataFrame(index=range(len(paths))), "", []
    failures = [
        RecordingFailure(index, str(paths[index]), f"its name does not match {origin}")
        for index, row in enumerate(rows)
        if row is None
    ]
    return pd.DataFrame([row or {} for row in rows], dtype=object), origin, failures


def _describe_unread_files(directory: Path) -> list[str]:
    """Return a note that lists the files that may contain the labels, if there are any."""
    names = sorted(
        path.name
        for path in directory.iterdir()
        if path.is_file()
        and not path.name.startswith(".")
        and remove_audio_suffix(path.name) == path.name
    )
    if not names:
        return []
    return [
        f"No labels were read from {format_items(names)}. If one is a table with a 'file' "
        "column, give its path as the corpus."
    ]


def _list_directory_levels(paths: list[Path]) -> list[list[str]]:
    """Return the directory name of every file, for each depth at which those names differ."""
    depth = max(len(path.parts) for path in paths) - 1
    padded = [path.parent.parts + ("",) * (depth + 1 - len(path.parts)) for path in paths]
    return [list(level) for level in zip(*padded, strict=True) if len(set(level) - {""}) > 1]


def _are_directories_redundant(
    paths: list[Path], labels: pd.DataFrame, pattern: str | None
) -> bool:
    """Return whether the directories only repeat labels of the file names, like `Actor_01`."""
    layouts = [["speaker"]] if pattern else [["speaker"], ["text"], ["speaker", "emotion"]]
    directory_names = [path.parent.name for path in paths]
    for columns in layouts:
        if set(columns) <= set(labels):
            rows = labels[columns].assign(_directory=directory_names).dropna()
            pairs = rows.map(normalise_text).drop_duplicates()
            if pairs["_directory"].is_unique and not pairs[columns].duplicated().any():
                return all(pairs[column].nunique() > 1 for column in columns)
    return False
