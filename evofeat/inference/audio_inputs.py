"""Expansion of audio files, directories and manifests into a list of recordings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import fspath
from pathlib import Path

from evofeat.algorithms.errors import InputError
from evofeat.data.audio import Recording, Segment
from evofeat.data.column_names import (
    FILE_COLUMN_NAMES,
    SPEAKER_COLUMN_NAMES,
    find_column,
    find_column_by_names,
    match_column,
)
from evofeat.data.patterns import Pattern
from evofeat.data.schemes import recognise_scheme
from evofeat.data.tables.formats import is_table_file, split_source
from evofeat.formatting import format_items
from evofeat.outputs import StrPath
lazy from evofeat.data.corpora.loader import find_audio, find_corpus


@dataclass
class AudioInputs:
    """Recordings, with the speaker of each or None, their manifests, and their notes.

    `groups` has each recording's value of the group column, if one was requested.
    """

    recordings: list[Recording] = field(default_factory=list)
    speakers: list[str | None] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    label_files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def files(self) -> list[StrPath]:
        """The audio files and the manifests."""
        return [*self.label_files, *map(_get_path, self.recordings)]


def find_audio_inputs(
    sources: Sequence[str],
    *,
    pattern: str | None,
    encoding: str | None,
    with_speakers: bool,
    group_column: str | None = None,
) -> AudioInputs:
    """Return the recordings in `sources`, which are audio files, directories and manifests.

    A directory gives all of its audio files. If labels are needed, for `with_speakers` or for a
    `group_column` other than "file", it is read as a corpus, and the labels of a single file are
    taken from its name. Raises `InputError` if a recording has no value of `group_column`.
    """
    inputs = AudioInputs()
    is_by_file = find_column_by_names([group_column or ""], FILE_COLUMN_NAMES) is not None
    needs_labels = with_speakers or (group_column is not None and not is_by_file)
    for source in sources:
        path = split_source(source)[0]
        recordings: Sequence[Recording] = [source]
        labels: Mapping[str, Sequence[object]] = {}
        if (is_table_file(source) and path.is_file()) or (needs_labels and path.is_dir()):
            corpus = find_corpus(source, pattern, encoding=encoding)
            recordings, labels = corpus.recordings, corpus.labels.to_dict("list")
            inputs.label_files += corpus.label_files
            inputs.notes += corpus.notes
        elif path.is_dir():
            if not (recordings := find_audio(path)):
                raise InputError(f"{source} contains no audio files")
            inputs.label_files += path.glob("manifest.*")  # Not read, but part of the corpus.
        elif needs_labels:
            labels = {name: [value] for name, value in _parse_file_name(path, pattern).items()}
        inputs.recordings += recordings
        speaker_column = find_column_by_names(labels, SPEAKER_COLUMN_NAMES)
        speakers = [None] * len(recordings) if speaker_column is None else labels[speaker_column]
        inputs.speakers += [name if isinstance(name, str) else None for name in speakers]
        if is_by_file:
            inputs.groups += map(_get_path, recordings)
        elif group_column is not None:
            inputs.groups += _get_groups(source, recordings, labels, group_column)
    return inputs


def _get_path(recording: Recording) -> str:
    return fspath(recording.path) if isinstance(recording, Segment) else str(recording)


def _parse_file_name(path: Path, pattern: str | None) -> Mapping[str, str]:
    """Return the labels in a file name, by `pattern` or else by a known naming scheme."""
    if pattern is not None:
        return Pattern(pattern).parse([path.absolute().as_posix()])[0] or {}
    return (scheme[1][0] or {}) if (scheme := recognise_scheme([path.absolute()])) else {}


def _get_groups(
    source: str,
    recordings: Sequence[Recording],
    labels: Mapping[str, Sequence[object]],
    group_column: str,
) -> Iterable[str]:
    """Return the column `group_column` of `labels`. Names for the speaker are interchangeable."""
    remedy = f"List the files in a manifest with a {group_column} column, or pass --pattern."
    if not labels:
        raise InputError(f"The {group_column} of {source} is unknown. {remedy}")
    column = match_column(labels, group_column)
    if column is None and find_column_by_names([group_column], SPEAKER_COLUMN_NAMES):
        column = find_column_by_names(labels, SPEAKER_COLUMN_NAMES)
    values = labels[column or find_column(labels, group_column, source)]
    pairs = zip(recordings, values, strict=True)
    if unassigned := [str(recording) for recording, value in pairs if not isinstance(value, str)]:
        raise InputError(f"The {group_column} of {format_items(unassigned)} is unknown. {remedy}")
    return map(str, values)
