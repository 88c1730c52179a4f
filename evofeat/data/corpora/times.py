"""Segment times: their columns and notations in a manifest, and conversion to recordings."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from evofeat.data.audio import AudioError, Recording, Segment, get_duration
from evofeat.data.audio.lengths import is_within_file
from evofeat.data.column_names import find_column_by_names, normalise_text, simplify_name
from evofeat.data.tables.numbers import MISSING_NUMBER_TOKENS, detect_decimal_mark, parse_number
from evofeat.data.tables.sheet import Sheet

MIN_TIME = -0.5  # seconds; padding or alignment can move a start slightly before the file

_UNIT_SUFFIXES = ("", "s", "sec", "secs", "seconds", "ms")
_START_COLUMN_NAMES, _END_COLUMN_NAMES, _DURATION_COLUMN_NAMES, _OFFSET_COLUMN_NAMES = (
    tuple(name + unit for name in names for unit in _UNIT_SUFFIXES)
    for names in (
        ("start", "starttime", "begin", "begintime", "onset", "tmin"),
        ("end", "endtime", "stop", "stoptime", "tmax"),
        ("duration", "dur"),
        ("offset",),
    )
)
_CLOCK_PATTERN = re.compile(r"(?:(\d+) days? ?)?(?:(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?))?")
_CLOCK_UNIT_SECONDS = (86400, 3600, 60, 1)
_MAX_MEASURED_FILES = 25


def make_recording(path: Path, start: float | None, end: float | None) -> Recording:
    """Return a segment, or `path` if the times cover the file. A negative `start` is 0."""
    start = max(start or 0.0, 0.0)
    return Segment(path, start, end) if start or end is not None else path


def find_time_columns(columns: Sequence[str]) -> tuple[str | None, str | None, str | None]:
    """Return the start, end and duration columns. A duration is used only without an end."""
    start = find_column_by_names(columns, _START_COLUMN_NAMES)
    end = find_column_by_names(columns, _END_COLUMN_NAMES)
    duration = find_column_by_names(columns, _DURATION_COLUMN_NAMES)
    # "offset" is the end after an "onset" (DCASE), and the start before a "duration" (NeMo).
    offset = find_column_by_names(columns, _OFFSET_COLUMN_NAMES)
    if start and simplify_name(start).startswith("onset"):
        end = end or offset
    elif duration:
        start = start or offset
    return start, end, duration if start and not end else None


def read_segments(sheet: Sheet, paths: list[Path]) -> tuple[list[Recording], list[str]]:
    """Return the recording that each row's file and times select, and notes."""
    columns = find_time_columns(list(sheet.cells))
    start_column, end_column, duration_column = columns
    starts, ends, durations = (_parse_times(sheet, column) for column in columns)
    if duration_column:
        ends = [
            None if duration is None else (start or 0) + duration
            for start, duration in zip(starts, durations, strict=True)
        ]
    recordings = list(map(make_recording, paths, starts, ends, strict=True))
    if _are_clips_of_source(recordings):
        return list(paths), [
            f"Files are read whole: the times in {start_column!r} lie outside them and span their "
            "durations, so they refer to the recordings that the files were cut from."
        ]
    for row, recording in zip(sheet.cells.index, recordings, strict=True):
        if (
            isinstance(recording, Segment)
            and recording.end is not None
            and recording.end <= recording.start
        ):
            cause = f"the end, {recording.end:g} s, is not after the start"
            raise sheet.make_cell_error(row, str(end_column or duration_column), cause)
    return recordings, []


def _are_clips_of_source(recordings: list[Recording]) -> bool:
    """Return whether most segments lie outside their file but are about as long as it is.

    The second condition excludes times that are in another unit, such as milliseconds.
    """
    results = []
    step = len(recordings) // _MAX_MEASURED_FILES + 1
    for recording in recordings[::step]:
        if isinstance(recording, Segment) and recording.start and recording.end:
            with suppress(AudioError):
                duration = get_duration(recording.path)
                difference = abs(recording.end - recording.start - duration)
                results.append(
                    not is_within_file(recording, duration) and difference <= 0.25 * duration + 0.05
                )
    return 2 * sum(results) > len(results)


def _parse_times(sheet: Sheet, column: str | None) -> list[float | None]:
    """Return seconds for `62.5`, `1:02.5` or pandas' `0 days 00:01:02.5`, and None if missing."""
    if column is None:
        return [None] * len(sheet.cells)
    units_per_second = 1000 if simplify_name(column).endswith("ms") else 1
    times: list[float | None] = []
    cells = sheet.get_text(column)
    # If no cell determines the decimal mark, 1,250 is 1250 milliseconds but 1.25 seconds.
    mark = detect_decimal_mark(cells) or ("." if units_per_second > 1 else None)
    for row, cell in cells.items():
        if normalise_text(cell) in MISSING_NUMBER_TOKENS or cell.lower() == "nat":
            times.append(None)
            continue
        text = cell.replace(",", ".")
        number = parse_number(cell, mark) if mark else None
        number = parse_number(text) if number is None else number
        if clock := _CLOCK_PATTERN.fullmatch(text):
            parts = zip(clock.groups("0"), _CLOCK_UNIT_SECONDS, strict=True)
            seconds = sum(float(part) * unit for part, unit in parts)
        elif number is not None:
            seconds = number / units_per_second
        else:
            raise sheet.make_cell_error(
                row, column, f"{cell!r} is not a time such as 62.5 or 1:02.5"
            )
        if not MIN_TIME <= seconds < 1e9:
            raise sheet.make_cell_error(row, column, f"a time must be in [0, 1e9) s, got {cell!r}")
        times.append(seconds)
    return times
