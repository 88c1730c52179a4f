"""Length checks shared by the decoders: size limits, truncation and segment bounds.

A frame is one sample of every channel.
"""

from evofeat.data.audio.recordings import Segment, UnusableRecordingError

MAX_DURATION = 3600.0  # seconds per read; a longer file must be read as segments
MAX_SAMPLES = 400_000_000  # per read, over all channels: an hour of 48 kHz stereo fits

_TOLERANCE_SECONDS = 0.5
_TOLERANCE_FRACTION = 0.1
_TIME_ROUNDING_SECONDS = 0.05  # annotated end times are rounded


def exceeds_tolerance(missing_duration: float, expected_duration: float) -> bool:
    """Return whether more audio is missing than codec delay or an inexact header explains."""
    return missing_duration > min(_TOLERANCE_SECONDS, _TOLERANCE_FRACTION * expected_duration)


def check_truncation(duration: float, declared_duration: float) -> None:
    """Reject a file whose `duration` is shorter than its header declares, both in seconds."""
    if exceeds_tolerance(declared_duration - duration, declared_duration):
        raise UnusableRecordingError(
            f"cut off: it has {duration:.4g} s of the {declared_duration:.4g} s "
            "that its header declares"
        )


def check_duration(frame_count: int, rate: int, min_duration: float) -> None:
    """Reject a recording that is shorter than `min_duration` seconds."""
    if frame_count < min_duration * rate - 1e-6:
        raise UnusableRecordingError(
            f"too short ({frame_count / rate:.3g} s; the minimum is {min_duration:g} s)"
        )


def check_size(frame_count: int, channel_count: int, rate: int) -> None:
    """Reject a read that exceeds `MAX_DURATION` or `MAX_SAMPLES`."""
    if frame_count > MAX_DURATION * rate or frame_count * channel_count > MAX_SAMPLES:
        raise UnusableRecordingError(
            f"too long (at least {frame_count / rate:,.0f} s and {frame_count * channel_count:,} "
            f"samples; the limits are {MAX_DURATION:,.0f} s and {MAX_SAMPLES:,}); "
            "split it into segments or windows"
        )


def is_within_file(segment: Segment, file_duration: float) -> bool:
    """Return whether `segment` is non-empty and ends in the file, within the tolerance."""
    end = file_duration if segment.end is None else segment.end
    excess = end - file_duration
    return 0 <= segment.start < min(end, file_duration) and not (
        excess >= _TIME_ROUNDING_SECONDS and exceeds_tolerance(excess, end - segment.start)
    )


def compute_frame_range(segment: Segment | None, frame_count: int, rate: int) -> range:
    """Return the frame indices of `segment`, or of the whole file if it is None."""
    if segment is None:
        return range(frame_count)
    if not is_within_file(segment, frame_count / rate):
        raise UnusableRecordingError(
            f"the segment is empty or outside the file, which lasts {frame_count / rate:g} s"
        )
    stop = frame_count if segment.end is None else min(round(segment.end * rate), frame_count)
    return range(round(segment.start * rate), stop)
