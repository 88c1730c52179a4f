"""Decoding of one recording to validated mono samples, and the choice of decoder."""

from contextlib import suppress
from os import fspath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evofeat.data.audio import libsndfile
from evofeat.data.audio.cache import find_cached_signal
from evofeat.data.audio.lengths import check_duration, check_size
from evofeat.data.audio.recordings import (
    AudioError,
    AudioPath,
    Recording,
    RecordingFailure,
    Samples,
    Segment,
    UnusableRecordingError,
    convert_to_float,
)
lazy from evofeat.data.audio import ffmpeg

MAX_AMPLITUDE = 1e10  # above unscaled 32-bit integers, and its square is finite in float32

# libsndfile's MPEG decoder prints warnings to standard error, so it does not open these at all.
_MPEG_SUFFIXES = (".mp3", ".mp2")


def decode_recording(recording: Recording, min_duration: float) -> tuple[Samples, int]:
    """Return mono samples and their rate, or raise `UnusableRecordingError`."""
    channels, rate = (
        _convert_pair(*recording) if isinstance(recording, tuple) else _decode_file(recording)
    )
    if not channels.size:
        raise UnusableRecordingError("has no samples")
    check_duration(len(channels), rate, min_duration)
    samples = channels[:, 0]
    if channels.shape[1] > 1:  # adding columns is ten times faster than mean(axis=1)
        samples = sum(channels.T[1:], samples) / np.float32(channels.shape[1])
    minimum, maximum = samples.min(), samples.max()
    if not (minimum >= -MAX_AMPLITUDE and maximum <= MAX_AMPLITUDE):
        raise UnusableRecordingError(
            f"has samples that are not finite (NaN, infinite or over {MAX_AMPLITUDE:g})"
        )
    if minimum == maximum:
        has_signal = channels[:, 0].min() != channels[:, 0].max()
        raise UnusableRecordingError(
            "silent once mixed: its channels cancel" if has_signal else "silent"
        )
    return np.ascontiguousarray(samples), rate


def get_duration(path: AudioPath) -> float:
    """Return the duration in seconds of the audio that a file decodes to.

    Raises `AudioError` if the file is missing, unreadable or truncated.
    """
    if (signal := find_cached_signal(path)) is not None:
        return len(signal[0]) / signal[1]
    try:
        if not _has_mpeg_suffix(path):
            with suppress(libsndfile.UnsupportedFileError):
                return libsndfile.measure_duration(path)
        return ffmpeg.measure_duration(path)
    except UnusableRecordingError as error:
        raise AudioError([RecordingFailure(0, fspath(path), str(error))]) from None


def get_recording_duration(recording: Recording) -> float:
    """Return the duration in seconds of a path, a `Segment` or a (samples, rate) pair.

    Only a path or a segment without an end is opened, which can raise `AudioError`. Other
    recordings are not validated; a pair without frames or a positive rate has duration 0.
    """
    if isinstance(recording, tuple):
        samples, rate = recording
        return len(samples) / rate if samples.ndim and rate > 0 else 0.0
    segment = recording if isinstance(recording, Segment) else Segment(recording)
    return (get_duration(segment.path) if segment.end is None else segment.end) - segment.start


def _has_mpeg_suffix(path: AudioPath) -> bool:
    return fspath(path).lower().endswith(_MPEG_SUFFIXES)


def _decode_file(recording: AudioPath | Segment) -> tuple[Samples, int]:
    path, segment = (
        (recording.path, recording) if isinstance(recording, Segment) else (recording, None)
    )
    if not _has_mpeg_suffix(path):
        with suppress(libsndfile.UnsupportedFileError):
            return libsndfile.decode_file(path, segment)
    return ffmpeg.decode_file(path, segment)


def _convert_pair(samples: NDArray[Any], rate: int) -> tuple[Samples, int]:
    if rate <= 0:
        raise UnusableRecordingError(f"its sample rate must be > 0, got {rate}")
    is_transposed = samples.ndim == 2 and 0 < samples.shape[0] < samples.shape[1]
    if samples.ndim not in (1, 2) or is_transposed or samples.dtype.kind not in "fiu":
        raise UnusableRecordingError(
            "samples must be real numbers of shape (frames,) or (frames, channels), "
            f"got {samples.dtype} of shape {samples.shape}"
        )
    samples = samples[:, None] if samples.ndim == 1 else samples
    check_size(samples.shape[0], samples.shape[1], rate)
    return convert_to_float(samples), rate
