"""Batched feature extraction in bounded memory, which continues after unusable recordings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from os import fspath

from sklearn.base import BaseEstimator

from evofeat.algorithms.parallel import map_batches
from evofeat.data.audio import (
    AudioError,
    Recording,
    RecordingFailure,
    Segment,
    get_duration,
    read_audio,
)
from evofeat.inference.rows import Features
from evofeat.inference.windows import Windowing

_BATCH_SIZE = 128  # windows per core
_SILENT = "silent"  # `RecordingFailure.cause` of a constant signal


@dataclass(frozen=True)
class Window:
    """A window of the recording at `recording_index`, or that whole recording."""

    recording_index: int
    segment: Segment


class FeatureStream:
    """An iterable of `(windows, features)` batches, in the order of `recordings`.

    After iteration, `failures` lists the recordings that failed in whole or in part. Silent
    windows of an otherwise usable recording are skipped, and counted in `silent_window_count`.
    """

    def __init__(
        self,
        front_end: BaseEstimator,
        recordings: Sequence[Recording],
        windowing: Windowing,
        n_jobs: int | None = None,
    ) -> None:
        self.front_end = front_end
        self.recordings = recordings
        self.windowing = windowing
        self.n_jobs = n_jobs
        self.silent_window_count = 0
        self._causes: dict[int, str] = {}
        self._segments: dict[int, Segment] = {}
        for index, recording in enumerate(recordings):
            try:
                self._segments[index] = _resolve_segment(recording)
            except AudioError as error:
                self._causes[index] = error.problems[0].cause

    @property
    def failures(self) -> list[RecordingFailure]:
        """The unusable recordings, each with its first cause."""
        return [
            RecordingFailure(index, str(self.recordings[index]), cause)
            for index, cause in sorted(self._causes.items())
        ]

    @property
    def split_files(self) -> list[str]:
        """The paths of the recordings that are split into windows."""
        segments = filter(self.windowing.should_split, self._segments.values())
        return [fspath(segment.path) for segment in segments]

    def __iter__(self) -> Iterator[tuple[list[Window], Features]]:
        windows = (
            Window(index, part)
            for index, segment in self._segments.items()
            for part in self.windowing.split_segment(segment)
        )
        usable_indices: set[int] = set()
        silent_counts: Counter[int] = Counter()
        transform = partial(_transform_batch, self.front_end)
        for usable, features, failed in map_batches(transform, windows, _BATCH_SIZE, self.n_jobs):
            for window, cause in failed:
                if cause == _SILENT:
                    silent_counts[window.recording_index] += 1
                else:
                    self._record_failure(window, cause)
            usable_indices.update(window.recording_index for window in usable)
            if usable:
                yield usable, features
        for index in silent_counts.keys() - usable_indices:
            self._causes.setdefault(index, _SILENT)
        self.silent_window_count = sum(silent_counts[index] for index in usable_indices)

    def _record_failure(self, window: Window, cause: str) -> None:
        if window.segment != self._segments[window.recording_index]:
            cause = f"the window at {window.segment.start:g} s: {cause}"
        self._causes.setdefault(window.recording_index, cause)


def _transform_batch(
    front_end: BaseEstimator, windows: list[Window], core_count: int
) -> tuple[list[Window], Features | None, list[tuple[Window, str]]]:
    """Return the usable windows, their features, and each unusable window with its cause."""
    for _, transformer in getattr(front_end, "transformer_list", [("", front_end)]):
        if hasattr(transformer, "n_jobs"):
            transformer.n_jobs = core_count
    failed: list[tuple[Window, str]] = []
    while windows:
        try:
            return windows, front_end.transform([window.segment for window in windows]), failed
        except AudioError as error:
            causes = {failure.index: failure.cause for failure in error.problems}
        failed += [(windows[index], cause) for index, cause in causes.items()]
        windows = [window for index, window in enumerate(windows) if index not in causes]
    return [], None, failed


def _resolve_segment(recording: Recording) -> Segment:
    """Return `recording` as a segment with an end; raise `AudioError` if it is out of range."""
    segment = recording if isinstance(recording, Segment) else Segment(str(recording))
    duration = get_duration(segment.path)
    end = duration if segment.end is None else segment.end
    if not segment.start < end < duration + 1:
        read_audio(recording)  # Raises `AudioError` with the cause.
    return Segment(segment.path, segment.start, end)
