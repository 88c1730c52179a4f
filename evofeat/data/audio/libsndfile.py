"""Decoding with libsndfile, which is the fastest for WAV, FLAC, Ogg and other common formats."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from evofeat.data.audio.lengths import check_size, check_truncation, compute_frame_range
from evofeat.data.audio.recordings import AudioPath, Samples, Segment, UnusableRecordingError

# libsndfile corrects a chunk size that exceeds the file, and reports it only in its log.
_CORRECTED_SIZE_PATTERN = re.compile(r" : (\d+) \(should be (\d+)\)")
_AUDIO_CHUNK_NAMES = ("data", "SSND", "BODY", "Data Size", "Riff size", "riff")
_SPHERE_LENGTH_PATTERN = re.compile(rb"\nsample_count -i (\d+)")
# A program that writes to a pipe declares a size near the maximum of the field.
_PLACEHOLDER_SIZES_32_BIT = range(0x7F000000, 2**32 + 1)
_MIN_PLACEHOLDER_SIZE_64_BIT = 2**62
_MAX_OGG_PAGE_BYTES = 65_307
_ID3V1_TAG_BYTES = 128
_SKIP_BLOCK_FRAMES = 1 << 16


class UnsupportedFileError(Exception):
    """libsndfile cannot decode the whole file."""


def decode_file(path: AudioPath, segment: Segment | None) -> tuple[Samples, int]:
    """Return the samples, of shape (frames, channels), and the rate of a file or `segment`."""
    with _open_file(path) as file:
        frames = compute_frame_range(segment, file.frames, file.samplerate)
        check_size(len(frames), file.channels, file.samplerate)
        return _read_frames(file, frames), file.samplerate


def measure_duration(path: AudioPath) -> float:
    """Return the duration in seconds, after verifying that the last frame can be decoded."""
    with _open_file(path) as file:
        if file.format == "FLAC":  # for other formats, the count is derived from the data
            _read_frames(file, range(file.frames - 1, file.frames))
        return float(file.frames / file.samplerate)


@contextmanager
def _open_file(path: AudioPath) -> Iterator[soundfile.SoundFile]:
    # As bytes, a name that is not valid UTF-8 opens too. Windows requires text.
    name = os.fspath(path) if os.name == "nt" else os.fsencode(path)
    try:
        with soundfile.SoundFile(name) as file:
            _check_declared_length(file, path)
            # The frame count of MPEG audio is an estimate, at which libsndfile stops reading.
            if file.subtype.startswith("MPEG") or not 0 < file.frames < 2**62:
                raise UnsupportedFileError
            yield file
    except soundfile.LibsndfileError, TypeError:  # TypeError: a headerless .raw file
        raise UnsupportedFileError from None


def _read_frames(file: soundfile.SoundFile, frames: range) -> Samples:
    if not file.seekable():  # GSM and some ADPCM codecs
        for position in range(0, frames.start, _SKIP_BLOCK_FRAMES):
            file.read(min(_SKIP_BLOCK_FRAMES, frames.start - position), "int16")
    elif frames.start:
        file.seek(frames.start)
    samples: Samples
    if file.subtype == "PCM_16":  # NumPy scales faster than libsndfile, with equal results
        samples = file.read(len(frames), "int16", always_2d=True) * np.float32(2**-15)
    else:
        samples = file.read(len(frames), "float32", always_2d=True)
    if len(samples) < len(frames):
        raise UnsupportedFileError
    return samples


def _check_declared_length(file: soundfile.SoundFile, path: AudioPath) -> None:
    """Raise if the container shows that audio is missing, or that libsndfile would omit some."""
    duration = file.frames / file.samplerate
    match file.format:
        case "FLAC":
            _check_last_flac_block(path, file.frames)
        case "OGG":
            _check_last_ogg_page(path)
        case "NIST":
            with Path(path).open("rb") as stream:
                if declared := _SPHERE_LENGTH_PATTERN.search(stream.read(1024)):
                    check_truncation(duration, int(declared[1]) / file.samplerate)
        case _:
            _check_chunk_sizes(file.extra_info, duration, path)


def _check_chunk_sizes(log: str, duration: float, path: AudioPath) -> None:
    for sizes in _CORRECTED_SIZE_PATTERN.finditer(log) if "should be" in log else ():
        declared_size, size = int(sizes[1]), int(sizes[2])
        if (
            log[: sizes.start()].rstrip().endswith(_AUDIO_CHUNK_NAMES)
            and declared_size not in _PLACEHOLDER_SIZES_32_BIT
            and declared_size < _MIN_PLACEHOLDER_SIZE_64_BIT
        ):
            check_truncation(duration, duration * declared_size / max(size, 1))
    if "Seems to be a truncated file" in log:  # VOC
        raise UnusableRecordingError("cut off: its last block is incomplete")
    if " marker " in log and has_undeclared_samples(path):  # the parser met a non-chunk
        raise UnsupportedFileError


def has_undeclared_samples(path: AudioPath) -> bool:
    """Return whether samples follow the declared end of a WAV file, as after a recorder crash."""
    with Path(path).open("rb") as stream:
        header = stream.read(4096)
        data_offset = header.find(b"data") + 8
        if not header.startswith(b"RIFF") or data_offset < 8:
            return False
        data_end = data_offset + int.from_bytes(header[data_offset - 4 : data_offset], "little")
        if int.from_bytes(header[4:8], "little") + 8 > data_end:
            return False  # other chunks follow the samples
        stream.seek(data_end)
        trailer = stream.read(4096)
    is_metadata = re.match(rb"\0?[A-Za-z_][\w ]{2}", trailer)
    return len(trailer) == 4096 and any(trailer) and not is_metadata


def _check_last_flac_block(path: AudioPath, frame_count: int) -> None:
    """Require that the file ends with the block that `frame_count` implies (RFC 9639, 8.2, 9.1)."""
    with Path(path).open("rb", buffering=0) as stream:
        header = stream.read(18)
        if not header.startswith(b"fLaC"):
            return  # a tag precedes the stream
        block_size, max_block_bytes = int.from_bytes(header[10:12]), int.from_bytes(header[15:18])
        tail_size = (max_block_bytes or 1 << 16) + _ID3V1_TAG_BYTES
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - tail_size))
        tail = stream.read(tail_size)
    # A block header is a sync code, two bytes, and the block's number in UTF-8.
    number = min(max(frame_count - 1, 0) // max(block_size, 1), sys.maxunicode)
    coded_number = chr(number).encode(errors="surrogatepass")
    if not any(block.startswith(coded_number, 2) for block in tail.split(b"\xff\xf8")[1:]):
        raise UnsupportedFileError


def _check_last_ogg_page(path: AudioPath) -> None:
    """Detect a truncated or chained Ogg stream from the page headers of RFC 3533, section 6."""
    with Path(path).open("rb") as stream:
        first_page = stream.read(27)
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - _MAX_OGG_PAGE_BYTES))
        _, capture_pattern, remainder = stream.read().rpartition(b"OggS\0")
    if not capture_pattern:
        return  # a large tag follows the stream
    page = capture_pattern + remainder
    header_size = 27 + sum(page[26:27])
    page_size = header_size + sum(page[27:header_size])
    # Live encoders omit the end-of-stream flag, so its absence alone is not truncation.
    if len(page) < page_size or (len(page) > page_size and not page[5] & 0x04):
        raise UnusableRecordingError("cut off: its last Ogg page is incomplete")
    if page[14:18] != first_page[14:18]:  # serial numbers; libsndfile reads only the first stream
        raise UnsupportedFileError
