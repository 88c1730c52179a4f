"""A disk cache of arrays, which processes share and which evicts the least recently used."""

import os
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from uuid import uuid4

import numpy as np
lazy import pooch

from evofeat.algorithms.errors import InputError
from evofeat.problems.numerics.array_types import Array

_SIZE_VARIABLE, _DEFAULT_GIGABYTES = "EVOFEAT_ENCODER_CACHE_GB", "4"
_SUFFIX = ".statistics"


class ArrayCache:
    """One file for each key, in `encoder` under `EVOFEAT_CACHE` or the user's cache directory.

    A damaged entry is a miss and a failed write is ignored, because either only costs time.
    """

    def __init__(self) -> None:
        root = Path(os.environ.get("EVOFEAT_CACHE") or pooch.os_cache("evofeat")).expanduser()
        self._directory = root / "encoder"
        gigabytes = os.environ.get(_SIZE_VARIABLE) or _DEFAULT_GIGABYTES
        try:
            self._max_bytes = 1e9 * float(gigabytes)
        except ValueError:
            raise InputError(f"{_SIZE_VARIABLE} must be a number, got {gigabytes!r}") from None

    def read(self, key: str) -> Array | None:
        """Return the array stored under `key`, or None."""
        if self._max_bytes > 0:
            with suppress(OSError, ValueError, EOFError):
                path = self._directory / f"{key}{_SUFFIX}"
                array: Array = np.load(path)
                os.utime(path)
                return array
        return None

    def write(self, key: str, array: Array) -> None:
        """Store `array` atomically, so that a concurrent reader never sees a part of it."""
        if self._max_bytes > 0:
            with suppress(OSError):
                self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
                # An abandoned temporary file has the suffix too, and so is evicted in time.
                temporary_path = self._directory / f"{uuid4()}{_SUFFIX}"
                with temporary_path.open("wb") as file:
                    np.save(file, array)
                temporary_path.replace(self._directory / f"{key}{_SUFFIX}")

    def evict(self) -> None:
        """Delete the least recently used entries until the rest fit the size limit."""
        if self._max_bytes > 0:
            with suppress(OSError):  # Another process is evicting too.
                paths = {path.stat(): path for path in self._directory.glob(f"*{_SUFFIX}")}
                excess_bytes = sum(status.st_size for status in paths) - self._max_bytes
                for status in sorted(paths, key=attrgetter("st_mtime_ns")):
                    if excess_bytes <= 0:
                        break
                    paths[status].unlink()
                    excess_bytes -= status.st_size
