"""Text streams of table files: opening, bounded line iteration and line counting."""

import codecs
import zlib
from collections.abc import Iterator
from compression.zstd import ZstdError
from contextlib import contextmanager
from importlib import import_module
from lzma import LZMAError
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from evofeat.algorithms.errors import InputError
from evofeat.data.tables import limits
from evofeat.data.tables.formats import COMPRESSION_MODULES

_SAMPLE_MIN_LINES, _SAMPLE_MAX_LINES, _SAMPLE_MAX_CHARACTERS = 8, 200, 200_000
_ENCODING_HINT = (
    "Specify its encoding with --encoding (in Python, encoding=), such as cp1252 or utf-16."
)


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    """Open a plain or compressed text file, and convert read errors to `InputError`."""
    encoding = encoding or "UTF-8"
    module = import_module(COMPRESSION_MODULES.get(path.suffix.lower(), "io"))
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        stream = module.open(path, "rt", encoding=codec, newline="")
    except LookupError:
        raise InputError(f"--encoding must name a text encoding, got {encoding!r}") from None
    try:
        with stream:
            yield stream
    except UnicodeError:
        raise InputError(f"{path} is not {encoding} text. {_ENCODING_HINT}") from None
    except (OSError, EOFError, zlib.error, LZMAError, ZstdError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None


def open_text_buffer() -> SpooledTemporaryFile[str]:
    """Return a temporary text stream that moves from memory to disk at 16 MB."""
    return SpooledTemporaryFile(1 << 24, "w+", encoding="utf-8", newline="")


def iterate_lines(stream: IO[str], name: str) -> Iterator[str]:
    """Rewind `stream` and yield its lines, checking the limits on line length and total size."""
    stream.seek(0)
    line_number = character_count = 0
    while line := stream.readline(limits.MAX_LINE_CHARACTERS):
        line_number += 1
        character_count += len(line)
        if "\0" in line:
            raise _make_nul_error(name, line_number)
        if len(line) == limits.MAX_LINE_CHARACTERS:
            raise limits.SizeLimitError(
                f"{name} has a line over the limit of {len(line):,} characters"
            )
        limits.check_byte_count(name, character_count, limits.MAX_FILE_BYTES)
        yield line


def read_sample_lines(stream: IO[str], name: str) -> list[str]:
    """Return the first lines: fewer for a wide table, but enough to include rows below a title."""
    lines = []
    filled_count = character_count = 0
    for line in iterate_lines(stream, name):
        lines.append(line)
        filled_count += not line.isspace()
        character_count += len(line)
        is_full = filled_count >= _SAMPLE_MAX_LINES or character_count >= _SAMPLE_MAX_CHARACTERS
        if (is_full and filled_count >= _SAMPLE_MIN_LINES) or len(lines) > 1 << 20:
            break
    return lines


def count_lines(stream: IO[str], name: str, column_count: int) -> int:
    """Return the line count, or raise `InputError` as soon as the table exceeds the cell limit."""
    stream.seek(0)
    line_count = character_count = 0
    is_terminated = True
    while chunk := stream.read(1 << 18):
        if "\0" in chunk:
            raise _make_nul_error(name, line_count + chunk.count("\n", 0, chunk.index("\0")) + 1)
        line_count += chunk.count("\n") or chunk.count("\r")
        character_count += len(chunk)
        is_terminated = chunk[-1] in "\r\n"
        limits.check_shape(name, line_count, column_count)
        limits.check_byte_count(name, character_count, limits.MAX_FILE_BYTES)
    return line_count + (not is_terminated)


def _make_nul_error(name: str, line_number: int) -> InputError:
    """Return the error for a NUL character, at which pandas would truncate the cell."""
    return InputError(
        f"{name}, row {line_number}: a NUL character, so the file is binary, damaged or in another "
        f"encoding. {_ENCODING_HINT}"
    )
