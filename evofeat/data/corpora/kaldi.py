"""Kaldi data directories: `wav.scp`, and optionally `segments`, `text`, `utt2*` and `spk2*`."""

from math import isfinite
from pathlib import Path

import pandas as pd

from evofeat.algorithms.errors import InputError
from evofeat.data.audio import Recording
from evofeat.data.corpora.corpus import Corpus
from evofeat.data.corpora.files import read_lines, resolve_paths
from evofeat.data.corpora.times import MIN_TIME, make_recording

INDEX_NAME = "wav.scp"

_COLUMN_NAMES = frozendict(spk="speaker", emo="emotion", lang="language")
_NON_LABEL_FILES = frozenset({"spk2utt", "utt2dur", "utt2num_frames", "utt2num_samples"})


def read_kaldi(directory: Path, encoding: str | None) -> Corpus:
    """Read the utterances of a data directory. Commands in `wav.scp` are never run."""
    index_file, segments_file = directory / INDEX_NAME, directory / "segments"
    paths, notes = _read_index(index_file, encoding)
    label_files = [index_file]
    recordings: dict[str, Recording] = dict(paths)
    if segments_file.is_file():
        recordings = _read_segments(segments_file, paths, encoding)
        label_files.append(segments_file)
    if not recordings:
        raise InputError(f"{label_files[-1]} lists no recordings")

    labels = pd.DataFrame(index=list(recordings), dtype=object)
    for file in (
        *sorted(directory.glob("utt2*")),
        *sorted(directory.glob("spk2*")),
        directory / "text",
    ):
        if file.name in _NON_LABEL_FILES or file.suffix or not file.is_file():
            continue
        keys = labels.get("speaker") if file.name.startswith("spk2") else labels.index
        if keys is not None:
            column = file.name.split("2", 1)[-1].lower()
            values = _read_mapping(file, encoding)
            labels[_COLUMN_NAMES.get(column, column)] = [values.get(key) for key in keys]
            label_files.append(file)
    return Corpus(
        directory.resolve().name,
        list(recordings.values()),
        labels.reset_index(drop=True),
        f"the Kaldi data directory {directory}",
        notes,
        label_files=label_files,
    )


def _read_mapping(path: Path, encoding: str | None) -> dict[str, str]:
    """Read lines of the form `key value`."""
    mapping: dict[str, str] = {}
    for number, line in enumerate(read_lines(path, encoding), 1):
        if fields := line.strip().split(maxsplit=1):
            if fields[0] in mapping:
                raise InputError(f"{path}, line {number}: duplicate key {fields[0]!r}")
            mapping[fields[0]] = "".join(fields[1:])
    return mapping


def _read_index(path: Path, encoding: str | None) -> tuple[dict[str, Path], list[str]]:
    names = _read_mapping(path, encoding)
    for key, name in names.items():
        if name.endswith("|") or name in ("", "-"):
            raise InputError(
                f"{path}: the entry {key!r} must be a file path, got {name!r}. Commands are not "
                "run; list the audio files themselves, which may be in any supported format."
            )
    # Kaldi resolves paths from the recipe directory, which usually contains data/train.
    for root in path.parents[:3]:
        if any((root / name).is_file() for name in names.values()):
            return {key: root / name for key, name in names.items()}, []
    paths, notes = resolve_paths(list(names.values()), path)
    return dict(zip(names, paths, strict=True)), notes


def _read_segments(
    path: Path, files: dict[str, Path], encoding: str | None
) -> dict[str, Recording]:
    recordings = {}
    for key, value in _read_mapping(path, encoding).items():
        error = InputError(
            f"{path}: the entry {key!r} must be a key of {INDEX_NAME}, a start and a later end "
            f"in seconds, got {value!r}"
        )
        try:
            file_key, *times = value.split()
            file, (start, end) = files[file_key], map(float, times)
        except KeyError, ValueError:
            raise error from None
        is_open_ended = end == -1
        if not (isfinite(start + end) and start >= MIN_TIME and (is_open_ended or start < end)):
            raise error
        recordings[key] = make_recording(file, start, None if is_open_ended else end)
    return recordings
