"""Decoding with FFmpeg, through PyAV, of the files that libsndfile cannot decode whole.

Lengths are counts of decoded frames. To read segments, a file is decoded once per process to
build a seek index, so the cost of a segment does not depend on its start time.
"""

import re
import threading
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from evofeat.data.audio.lengths import (
    check_size,
    check_truncation,
    compute_frame_range,
    exceeds_tolerance,
)
from evofeat.data.audio.libsndfile import has_undeclared_samples
from evofeat.data.audio.recordings import (
    AudioPath,
    Samples,
    Segment,
    UnusableRecordingError,
    convert_to_float,
)

# Only self-contained formats and no protocols: a playlist, concat script or other reference
# must never make FFmpeg open a second file or a URL.
_RESTRICTIONS = frozendict(
    format_whitelist="aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,"
    "mpegts,nistsphere,ogg,shn,tta,w64,wav,wv",
    protocol_whitelist="none",
)
# For other formats, FFmpeg may estimate the duration from the bit rate.
_FORMATS_WITH_DURATION = frozenset({"ape", "flac", "matroska", "mov", "nistsphere", "tta", "wv"})
# These have no timestamps, so seeking by time would parse the file from its start.
_BYTE_STREAM_FORMATS = frozenset({"aac", "mp3"})
_MP3_PACKET_COUNT_PATTERN = re.compile(
    rb"(?:(?:Xing|Info)\x00\x00\x00[\x01\x03\x07\x0b\x0f]|VBRI\x00\x01.{8})(.{4})", re.DOTALL
)
_MAX_MP3_PACKET_BYTES = 1441
# Threads that read segments of one file wait for a single scan.
_INDEX_LOCKS = tuple(threading.Lock() for _ in range(64))


@dataclass
class _StreamIndex:
    """The properties of a decoded stream, with about one seek point per second.

    The packet that `markers[i]` identifies starts at frame `offsets[i]`. A marker is a byte
    position in a byte stream, and a timestamp otherwise.
    """

    format_name: str
    rate: int = 0
    channel_count: int = 0
    frame_count: int = 0
    offsets: list[int] = field(default_factory=list)
    markers: list[int] = field(default_factory=list)

    def get_marker(self, packet: av.Packet[Any]) -> int | None:
        return packet.pos if self.format_name in _BYTE_STREAM_FORMATS else packet.pts

    def add_frame(self, frame: av.AudioFrame, marker: int | None) -> None:
        parameters = frame.sample_rate, frame.layout.nb_channels
        if self.rate and parameters != (self.rate, self.channel_count):
            raise UnusableRecordingError(
                f"its sample rate or channel count changes at {self.frame_count / self.rate:.4g} s"
            )
        self.rate, self.channel_count = parameters
        is_due = not self.offsets or self.frame_count >= self.offsets[-1] + self.rate
        if is_due and marker is not None:
            self.offsets.append(self.frame_count)
            self.markers.append(marker)
        self.frame_count += frame.samples


def decode_file(path: AudioPath, segment: Segment | None) -> tuple[Samples, int]:
    """Return the samples, of shape (frames, channels), and the rate of a file or `segment`."""
    if segment is None:
        blocks: list[Samples] = []
        index = _scan_file(path, blocks)
        return np.concatenate(blocks), index.rate
    index = _get_index(path)
    frames = compute_frame_range(segment, index.frame_count, index.rate)
    check_size(len(frames), index.channel_count, index.rate)
    seek_point = bisect_right(index.offsets, frames.start) - 1
    # Chained streams restart their timestamps, which then do not identify a packet.
    if seek_point > 1 and (np.diff(index.markers) > 0).all():
        with suppress(UnusableRecordingError):  # the format does not seek exactly
            return _read_frames(path, index, frames, seek_point), index.rate
    return _read_frames(path, index, frames, None), index.rate


def measure_duration(path: AudioPath) -> float:
    """Return the duration in seconds of the decoded samples."""
    index = _get_index(path)
    return index.frame_count / index.rate


@contextmanager
def _open_container(
    path: AudioPath, format_name: str | None = None, start_byte: int = 0
) -> Iterator[InputContainer]:
    try:
        # FFmpeg gets a file object, because it would interpret a name as a URL.
        with Path(path).open("rb") as stream:
            if not stream.peek(1):
                raise UnusableRecordingError("the file is empty")
            options = {**_RESTRICTIONS, "skip_initial_bytes": str(start_byte)}
            if has_undeclared_samples(path):
                options["ignore_length"] = "1"
            with av.open(stream, "r", format_name, container_options=options) as container:
                if not container.streams.audio:
                    raise UnusableRecordingError("has no audio stream")
                yield container
    except av.FFmpegError as error:
        raise UnusableRecordingError(
            f"damaged, or not a supported audio format ({error.strerror})"
        ) from None
    except FileNotFoundError:
        raise UnusableRecordingError("no such file") from None
    except OSError as error:
        raise UnusableRecordingError(f"cannot be opened ({error.strerror})") from None


def _get_index(path: AudioPath) -> _StreamIndex:
    absolute_path = Path(path).absolute()
    try:
        status = absolute_path.stat()
    except OSError:
        return _scan_file(path, None)  # raises with the cause
    with _INDEX_LOCKS[hash(absolute_path) % len(_INDEX_LOCKS)]:
        index = _build_cached_index(absolute_path, (status.st_size, status.st_mtime_ns))
    if isinstance(index, str):
        raise UnusableRecordingError(index)
    return index


@lru_cache(maxsize=1024)
def _build_cached_index(path: Path, file_version: tuple[int, int]) -> _StreamIndex | str:
    """Return the index or the cause of failure. `file_version` is part of the cache key."""
    try:
        return _scan_file(path, None)
    except UnusableRecordingError as error:
        return str(error)


def _scan_file(path: AudioPath, blocks: list[Samples] | None) -> _StreamIndex:
    """Decode and validate the first audio stream, appending its samples to `blocks` if given."""
    with _open_container(path) as container:
        stream = container.streams.audio[0]
        index = _StreamIndex(container.format.name.partition(",")[0])
        packet_count = failure_count = first_position = 0
        end_time = 0.0  # of any stream, since a container's duration covers its video too
        for packet in container.demux():
            if packet.pts is not None:
                end_time = max(
                    end_time, (packet.pts + (packet.duration or 0)) * float(packet.time_base)
                )
            if packet.stream_index != stream.index:
                continue
            first_position = first_position if packet_count else packet.pos or 0
            packet_count += packet.size > 0
            decoded = _decode_packet(packet)
            failure_count += decoded is None
            marker = index.get_marker(packet)
            for frame in decoded or ():
                index.add_frame(frame, marker)
                marker = None  # only the first frame of a packet is a seek point
                if blocks is not None:
                    check_size(index.frame_count, index.channel_count, index.rate)
                    blocks.append(_convert_frame(frame))
        duration = index.frame_count / (index.rate or 1)
        if index.format_name in _FORMATS_WITH_DURATION and container.duration:
            check_truncation(max(duration, end_time), container.duration / av.time_base)
        elif index.format_name == "caf" and stream.codec_context.name.startswith("pcm"):
            check_truncation(duration, stream.frames / (index.rate or 1))
        elif index.format_name == "mp3" and packet_count:
            declared_count = _read_mp3_packet_count(path, first_position)
            check_truncation(duration, duration * declared_count / packet_count)
    # A tag or a partial packet at either end fails to decode without loss of audio.
    failed_duration = duration * failure_count / max(packet_count - failure_count, 1)
    if failure_count and (not duration or exceeds_tolerance(failed_duration, duration)):
        raise UnusableRecordingError(
            f"damaged: {failure_count} of its {packet_count} packets cannot be decoded"
        )
    if not index.frame_count:
        raise UnusableRecordingError("has no samples")
    return index


def _read_frames(
    path: AudioPath, index: _StreamIndex, frames: range, seek_point: int | None
) -> Samples:
    """Decode `frames`, counting from `seek_point`, or from the start of the file if it is None.

    Decoding starts one seek point earlier, since codecs carry state between packets.
    """
    is_byte_stream = index.format_name in _BYTE_STREAM_FORMATS
    start_byte = index.markers[seek_point - 1] if seek_point and is_byte_stream else 0
    position = None if seek_point else 0
    blocks = [np.empty((0, index.channel_count), np.float32)]
    with _open_container(path, index.format_name, start_byte) as container:
        stream = container.streams.audio[0]
        if seek_point and not is_byte_stream:
            container.seek(index.markers[seek_point - 1], stream=stream)
        for packet in container.demux(stream):
            if (
                seek_point
                and position is None
                and index.get_marker(packet) == index.markers[seek_point]
            ):
                position = index.offsets[seek_point]
            for frame in _decode_packet(packet) or ():
                if position is None:
                    continue
                if position + frame.samples > frames.start:
                    first, stop = max(frames.start - position, 0), frames.stop - position
                    blocks.append(_convert_frame(frame)[first:stop])
                position += frame.samples
                if position >= frames.stop:
                    return np.concatenate(blocks)
    raise UnusableRecordingError("damaged: decoding ended before the end of the segment")


def _decode_packet(packet: av.Packet[Any]) -> list[av.AudioFrame] | None:
    """Return the frames of an audio packet, or None if its data is invalid."""
    try:
        return packet.decode()
    except av.InvalidDataError:
        return None


def _convert_frame(frame: av.AudioFrame) -> Samples:
    array = frame.to_ndarray()
    return convert_to_float(array.T if frame.format.is_planar else array.reshape(frame.samples, -1))


def _read_mp3_packet_count(path: AudioPath, first_position: int) -> int:
    """Return the count in the Xing or VBRI header before the first audio packet, or 0."""
    with Path(path).open("rb") as stream:
        start = stream.seek(max(0, first_position - _MAX_MP3_PACKET_BYTES))
        header = _MP3_PACKET_COUNT_PATTERN.search(stream.read(first_position - start))
    return int.from_bytes(header[1]) if header else 0
