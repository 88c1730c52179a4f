"""The interface between the inputs of a saved model and its output rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

lazy import pandas as pd

from evofeat.data.audio import RecordingFailure
from evofeat.outputs import StrPath
from evofeat.problems.numerics.array_types import Array, BoolArray

type Features = Array | pd.DataFrame


@dataclass(frozen=True)
class RowBatch:
    """Features of consecutive rows, with the values of each row's key columns.

    `is_far` flags the rows that are far from the training data, if the model can detect that.
    `groups` has each row's value of the group column, if one was requested.
    """

    keys: list[list[object]]
    features: Features
    is_far: BoolArray | None = None
    groups: list[str] | None = None


class RowSource(Protocol):
    """An iterable of `RowBatch`, read from `input_files`.

    `key_columns` names the values that identify a row. Iteration appends the unusable
    recordings to `failures`.
    """

    key_columns: list[str]
    input_files: Sequence[StrPath]
    failures: list[RecordingFailure]

    def __iter__(self) -> Iterator[RowBatch]: ...
