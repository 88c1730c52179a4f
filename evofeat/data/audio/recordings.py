"""The types that identify a recording, and the errors that report an unusable one."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from os import PathLike, fspath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evofeat.algorithms.errors import InputError

type Samples = NDArray[np.float32]
type AudioPath = str | PathLike[str]
type Recording = AudioPath | tuple[NDArray[Any], int] | Segment


@dataclass(frozen=True)
class Segment:
    """A time range of an audio file.

    Parameters
    ----------
    path : str or path-like
        The audio file.
    start : float, default=0.0
        Start time in seconds.
    end : float or None, default=None
        End time in seconds. None is the end of the file.
    """

    path: str | PathLike[str]
    start: float = 0.0
    end: float | None = None

    def __str__(self) -> str:
        end = "the end" if self.end is None else f"{self.end:g} s"
        return f"{fspath(self.path)} ({self.start:g} s to {end})"


@dataclass(frozen=True)
class RecordingFailure:
    """The `cause` for which the recording at `index` of a sequence cannot be used."""

    index: int
    name: str
    cause: str

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"


class AudioError(InputError):
    """One or more recordings cannot be used. `problems` lists the cause for each."""

    def __init__(self, problems: list[RecordingFailure], advice: str = "") -> None:
        super().__init__(problems, advice)
        self.problems, self.advice = problems, advice

    def __str__(self) -> str:
        count = len(self.problems)
        heading = f"{count} recording{'s' * (count > 1)} cannot be used:"
        lines = (f"  {problem}" for problem in self.problems)
        return "\n".join([heading, *lines, self.advice]).rstrip()


class UnusableRecordingError(Exception):
    """The cause of a `RecordingFailure`, raised where the recording's index is not known."""


def validate_recordings(X: Any) -> list[Recording]:
    """Return `X` as a list of recordings, or raise `InputError` with the expected types."""
    expected = "X must be a sequence of file paths, or of (samples, rate) pairs"
    if isinstance(X, str | PathLike | Segment) or _is_pair(X) or not isinstance(X, Iterable):
        raise InputError(f"{expected}. Put a single recording in a list.")
    if getattr(X, "ndim", 1) == 2:  # one column of paths, or one pair per row
        X = np.asarray(X)
        X = X[:, 0] if X.shape[1] == 1 else X
    recordings: list[Recording] = []
    for index, item in enumerate(X):
        if isinstance(item, str | PathLike | Segment):
            recordings.append(item)
        elif _is_pair(item):
            recordings.append((item[0], round(item[1])))
        elif isinstance(item, np.ndarray | np.number | float):
            raise InputError(f"{expected}. Item {index} is numeric data without a sample rate.")
        else:
            raise InputError(f"{expected}, in that order; item {index} is neither.")
    if not recordings:
        raise InputError("X contains no recordings.")
    return recordings


def convert_to_float(samples: NDArray[Any]) -> Samples:
    """Return a float32 copy of `samples`. PCM integers are scaled to [-1, 1)."""
    if samples.dtype.kind != "f":
        samples = samples / 2.0 ** (8 * samples.itemsize - 1) - (samples.dtype.kind == "u")
    with np.errstate(over="ignore"):
        return samples.astype(np.float32)


def _is_pair(item: Any) -> bool:
    if not isinstance(item, tuple | list | np.ndarray) or getattr(item, "ndim", 1) != 1:
        return False
    return len(item) == 2 and isinstance(item[0], np.ndarray) and isinstance(item[1], Real)
