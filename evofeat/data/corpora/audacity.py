"""Audacity label tracks: `talk.txt` beside `talk.wav`, with a start, end and label per line."""

import re
from dataclasses import replace
from pathlib import Path

from evofeat.algorithms.errors import InputError
from evofeat.data.audio import Recording
from evofeat.data.corpora.corpus import Corpus
from evofeat.data.corpora.files import read_lines
from evofeat.data.corpora.times import MIN_TIME, make_recording
from evofeat.formatting import format_items

# The decimal mark depends on the locale.
_LINE_PATTERN = re.compile(r"(-?\d+(?:[.,]\d+)?)\t(-?\d+(?:[.,]\d+)?)(?:\t([^\t]*))?")


def find_label_tracks(paths: list[Path]) -> dict[Path, Path]:
    """Return the label track of each audio file that has one."""
    tracks = {}
    for path in paths:
        if (track := path.with_suffix(".txt")).is_file():
            with track.open(encoding="utf-8-sig", errors="replace") as stream:
                if _LINE_PATTERN.fullmatch(stream.readline(10_000).rstrip()):
                    tracks[path] = track
    return tracks


def apply_label_tracks(corpus: Corpus, tracks: dict[Path, Path], encoding: str | None) -> Corpus:
    """Replace each file of `corpus` by its labelled regions, which inherit its other labels."""
    recordings: list[Recording] = []
    file_indices, region_labels, point_count = [], [], 0
    for index, path in enumerate(corpus.paths):
        for start, end, label in _read_track(tracks[path], encoding) if path in tracks else ():
            if start == end:
                point_count += 1
                continue
            recordings.append(make_recording(path, start, end))
            file_indices.append(index)
            region_labels.append(label)
    if not recordings:
        raise InputError(f"{format_items(tracks.values())}: no label has an end after its start")

    notes = list(corpus.notes)
    if point_count:
        notes.append(f"Point labels have no duration and are ignored ({point_count:,}).")
    if unlabelled := [path.name for path in corpus.paths if path not in tracks]:
        notes.append(f"Omitted, because they have no label track: {format_items(unlabelled)}.")
    failures = {failure.index: failure for failure in corpus.problems}
    labels = corpus.labels.iloc[file_indices].reset_index(drop=True)
    return replace(
        corpus,
        recordings=recordings,
        labels=labels.assign(label=region_labels),
        origin=" and ".join(filter(None, ("Audacity label tracks", corpus.origin))),
        notes=notes,
        problems=[
            replace(failures[file_index], index=index)
            for index, file_index in enumerate(file_indices)
            if file_index in failures
        ],
        label_files=list(tracks.values()),
    )


def _read_track(path: Path, encoding: str | None) -> list[tuple[float, float, str]]:
    regions = []
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip() or line.startswith("\\"):  # a backslash marks a frequency range
            continue
        if fields := _LINE_PATTERN.fullmatch(line.rstrip()):
            start, end = (float(time.replace(",", ".")) for time in fields.group(1, 2))
            if MIN_TIME <= start <= end:
                regions.append((start, end, fields[3] or ""))
                continue
        raise InputError(
            f"{path}, line {number}: expected a start, a later end and a label, separated by "
            f"tabs, got {line[:80]!r}"
        )
    return regions
