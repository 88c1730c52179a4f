"""The container of a model file: a zip of `model.json` and `.npy` arrays, with size limits."""

import io
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy

from evofeat import __version__
from evofeat.algorithms.errors import InputError
from evofeat.outputs import StrPath, atomic_write
from evofeat.problems.numerics.array_types import Array

FORMAT_VERSION = 1
MAX_BYTES = 2_000_000_000  # of the file, and of its contents after decompression
MAX_JSON_BYTES = 64_000_000
ARRAY_KINDS = "biufU"  # booleans, numbers and text; objects would require pickle

type Arrays = dict[str, Array]

_JSON_MEMBER = "model.json"
_CORRUPTION_ERRORS = (
    BadZipFile, EOFError, OverflowError, RuntimeError, SyntaxError, TokenError, TypeError,
    ValueError, zlib.error,
)  # fmt: skip


def write_archive(
    path: StrPath, content: Mapping[str, object], arrays: Arrays, overwrite: bool
) -> None:
    """Write a model file atomically. Equal models give equal bytes."""
    header = {"format_version": FORMAT_VERSION, "written_by": f"evofeat {__version__}"}
    json_data = json.dumps({**header, **content}, allow_nan=False).encode()
    header_bytes = 512 * (len(arrays) + 1)  # an upper bound for the zip and .npy headers
    array_bytes = sum(array.nbytes for array in arrays.values())
    _check_size(path, len(json_data) + header_bytes + array_bytes, len(json_data))
    with atomic_write(path, overwrite=overwrite) as file, ZipFile(file, "w") as archive:
        archive.writestr(ZipInfo(_JSON_MEMBER), json_data)
        for name, array in arrays.items():
            with archive.open(ZipInfo(name), "w") as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


def read_archive(path: StrPath) -> tuple[dict[str, object], Arrays]:
    """Return a model file's JSON and its arrays, or raise `InputError` with the cause."""
    if not Path(path).is_file():
        cause = (
            "is a directory, not a model file" if Path(path).is_dir() else "is not an existing file"
        )
        raise InputError(f"{path} {cause}; `evofeat fit` and `select` write DIR/model.evofeat")
    _check_size(path, Path(path).stat().st_size, 0)
    data = Path(path).read_bytes()
    if not b"PK\x03\x04".startswith(data[:4]):
        raise _make_file_type_error(path)
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            return _read_members(path, archive)
    except InputError:
        raise
    except _CORRUPTION_ERRORS as error:
        cause = f"cut off or corrupt ({error})" if data else "empty"
        raise InputError(f"The model file {path} is {cause}; copy or save it again.") from error


def _read_members(path: StrPath, archive: ZipFile) -> tuple[dict[str, object], Arrays]:
    members = {member.filename: member for member in archive.infolist()}
    if _JSON_MEMBER not in members:
        raise _make_file_type_error(path)
    _check_size(path, sum(m.file_size for m in members.values()), members[_JSON_MEMBER].file_size)
    content = json.loads(_read_member(archive, members.pop(_JSON_MEMBER)))
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int) or version < 1:
        raise _make_file_type_error(path)
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has model format {version}, which is newer than evofeat {__version__} "
            f"supports (format {FORMAT_VERSION}); upgrade evofeat."
        )
    return content, {
        name: _parse_array(_read_member(archive, member)) for name, member in members.items()
    }


def _read_member(archive: ZipFile, member: ZipInfo) -> bytes:
    # zipfile limits the decompressed size to the requested size only for these two methods.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise ValueError(f"{member.filename} has an unsupported compression method")
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def _parse_array(data: bytes) -> Array:
    """Read `.npy` bytes. `numpy.load` would allocate any size that the header declares."""
    stream = io.BytesIO(data)
    npy.read_magic(stream)
    shape, is_fortran, dtype = npy.read_array_header_1_0(stream)
    if dtype.kind not in ARRAY_KINDS:
        raise ValueError(f"it contains an array of type {dtype}")
    flat = np.frombuffer(data, dtype, offset=stream.tell()).astype(dtype.newbyteorder("="))
    return flat.reshape(shape, order="F" if is_fortran else "C")


def _check_size(path: StrPath, total_bytes: int, json_bytes: int) -> None:
    if total_bytes > MAX_BYTES or json_bytes > MAX_JSON_BYTES:
        raise InputError(
            f"{path} is too large for a model file ({total_bytes / 1e6:,.0f} MB); the limit is "
            f"{MAX_BYTES / 1e6:,.0f} MB, of which {MAX_JSON_BYTES / 1e6:,.0f} MB may be JSON."
        )


def _make_file_type_error(path: StrPath) -> InputError:
    return InputError(
        f"{path} is not an evofeat model file. Model files are written by `evofeat fit`, "
        "`evofeat select` or `evofeat.save`; pickles are never loaded."
    )
