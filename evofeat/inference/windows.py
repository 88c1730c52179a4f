"""Splitting of long recordings into windows as long as the training recordings."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from evofeat.algorithms.errors import InputError
from evofeat.data.audio import Segment
from evofeat.models.metadata import Training

_LONG_RECORDING_FACTOR = 2.0  # times the 99th percentile of the training durations
_MIN_HOP_SECONDS = 0.001
# A remainder that is below both of these gets no window.
_TOLERANCE_SECONDS, _TOLERANCE_FRACTION = 0.005, 0.05


@dataclass(frozen=True)
class Windowing:
    """Windows of `length` seconds, every `hop` seconds, for recordings longer than `threshold`."""

    length: float = math.inf
    hop: float = math.inf
    threshold: float = math.inf

    def should_split(self, segment: Segment) -> bool:
        """Return whether `segment` has a known end and is long enough to be split."""
        max_duration = max(self.threshold, self.length)
        return segment.end is not None and segment.end - segment.start > max_duration

    def split_segment(self, segment: Segment) -> Iterator[Segment]:
        """Yield the windows of `segment`, or `segment` itself if it is not split.

        If `hop <= length`, the last window is shifted to end with the segment, so that all
        windows have the same length. Otherwise an incomplete last window is dropped.
        """
        if segment.end is None or not self.should_split(segment):
            yield segment
            return
        tolerance = min(_TOLERANCE_SECONDS, _TOLERANCE_FRACTION * self.length)
        for index in count():
            start = segment.start + index * self.hop
            overshoot = start + self.length - segment.end
            if overshoot > tolerance:
                if self.hop > self.length:
                    return
                start = segment.end - self.length
            end = min(start + self.length, segment.end)
            yield Segment(segment.path, round(start, 6), round(end, 6))
            if overshoot >= -tolerance:
                return


def plan_windows(training: Training | None, window: float | None, hop: float | None) -> Windowing:
    """Return the windowing for the options `--window` and `--hop`, in seconds.

    If both are None, only recordings much longer than the training recordings are split, into
    windows of the median training duration. `window=0` disables splitting.
    """
    if window == 0:
        if hop is not None:
            raise InputError("--hop cannot be combined with --window 0, which disables windows")
        return Windowing()
    for name, value in (("--window", window), ("--hop", hop)):
        if value is not None and not _MIN_HOP_SECONDS <= value < math.inf:
            raise InputError(f"{name} must be >= {_MIN_HOP_SECONDS} seconds, got {value}")
    if window is not None:
        return Windowing(window, hop or window, threshold=0)
    if training is None or training.typical_duration is None or training.long_duration is None:
        if hop is not None:
            raise InputError("--hop requires --window, as the model stores no training durations")
        return Windowing()
    duration = training.typical_duration
    window = max(round(duration, 2 if duration >= 0.1 else 4), _MIN_HOP_SECONDS)
    threshold = 0 if hop else _LONG_RECORDING_FACTOR * training.long_duration
    return Windowing(window, hop or window, threshold)
