"""Checkpoints that store scores instead of state.

A seeded run is determined by its scores. The file is therefore a journal with one JSON line per
evaluated batch, and resuming replays the loop on the recorded scores. That restores the state of
any operator or strategy exactly, without pickle.
"""

import hashlib
import json
from collections import deque
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from evofeat.algorithms.errors import InputError
from evofeat.algorithms.protocols import Population

_HEADER_PREFIX = b'{"evofeat checkpoint": 1, '


class CheckpointError(InputError):
    """The file is not a valid checkpoint of this search."""


@dataclass(frozen=True)
class Checkpoint:
    """The file in which a loop records its scores. A plain path means `Checkpoint(path)`.

    Parameters
    ----------
    path : path-like
    fingerprint : str, default=""
        Identifies the data and settings. A file with a different fingerprint is rejected.
    recheck : bool, default=True
        On resuming, evaluate the first generation again, and reject the file if the scores
        differ. Use False for an evaluator with noise that the seed does not determine.
    replay_only : bool, default=False
        Stop after the last recorded generation, with `stop_reason` "interrupted", and never
        create or modify the file. If nothing is recorded, the first generation is evaluated.
    """

    path: str | PathLike[str]
    fingerprint: str = ""
    recheck: bool = True
    replay_only: bool = False


@dataclass(frozen=True)
class JournalEntry:
    """One evaluated batch: a hash of its genes, its scores, and the run's elapsed seconds."""

    genes: str
    scores: np.ndarray
    seconds: float


class Journal:
    """An open checkpoint, which returns its recorded entries in order and appends new ones."""

    def __init__(self, checkpoint: Checkpoint, seed: int) -> None:
        self.checkpoint = checkpoint
        self._path = Path(checkpoint.path)
        fields = {"evofeat checkpoint": 1, "seed": int(seed), "fingerprint": checkpoint.fingerprint}
        header = json.dumps(fields).encode() + b"\n"
        content = self._read_content(header)
        *lines, incomplete_line = content[len(header) :].split(b"\n")
        self._pending_entries = deque(map(self._parse_entry, lines))
        if checkpoint.replay_only:
            return
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("ab") as file:
            file.truncate(len(content) - len(incomplete_line))
        self._append_bytes(header[len(content) :])

    @property
    def is_finished(self) -> bool:
        """Whether the checkpoint is replay-only, and every entry has been replayed."""
        return self.checkpoint.replay_only and not self._pending_entries

    def pop_entry(self, genes: str) -> JournalEntry | None:
        """Return the next recorded entry, which must be of `genes`, or None after the last."""
        entry = self._pending_entries.popleft() if self._pending_entries else None
        if entry and entry.genes != genes:
            raise self.create_mismatch_error()
        return entry

    def append_entry(self, entry: JournalEntry) -> None:
        """Write `entry` unless the checkpoint is replay-only. A failed write raises `OSError`."""
        if not self.checkpoint.replay_only:
            fields = vars(entry) | {"scores": entry.scores.tolist()}
            self._append_bytes(json.dumps(fields).encode() + b"\n")

    def create_mismatch_error(self) -> CheckpointError:
        """Return the error for a checkpoint of a different search."""
        return CheckpointError(
            f"the checkpoint {self._path} belongs to a search with other data or settings; "
            "delete it or choose another path"
        )

    def _read_content(self, header: bytes) -> bytes:
        """Return the file's bytes, which must start with `header` or be a prefix of it."""
        if not self._path.exists():
            return b""
        with self._path.open("rb") as file:
            start = file.read(len(header))
            if header.startswith(start):
                return start + file.read()
        if start.startswith(_HEADER_PREFIX):
            raise self.create_mismatch_error()
        raise CheckpointError(f"{self._path} is not a checkpoint that this version can read")

    def _parse_entry(self, line: bytes) -> JournalEntry:
        try:
            fields = json.loads(line)
            scores = np.array(fields["scores"], float)
            return JournalEntry(fields["genes"], scores, float(fields["seconds"]))
        except (ValueError, KeyError, TypeError) as error:
            raise CheckpointError(
                f"the checkpoint {self._path} is damaged; delete it to start again"
            ) from error

    def _append_bytes(self, content: bytes) -> None:
        try:
            with self._path.open("ab") as file:
                file.write(content)
        except OSError as error:
            message = f"cannot write the checkpoint: {error.strerror}"
            raise OSError(error.errno, message, str(self._path)) from error


def hash_genes(individuals: Population) -> str:
    """Return a 16-digit hexadecimal hash of the individuals' genes."""
    digest = hashlib.sha256()
    for individual in individuals:
        digest.update(_encode_genes(individual))
    return digest.hexdigest()[:16]


def _encode_genes(individual: Any) -> bytes:
    if isinstance(individual, Set):  # The order of a set of strings differs between processes.
        return repr(sorted(map(repr, individual))).encode()
    with suppress(ValueError):  # Genes of unequal shapes form no array.
        if (genes := np.asarray(individual)).dtype != object:
            return genes.tobytes()
    return str(individual).encode()
