"""The checkpoint directory of a comparison.

It holds `FINGERPRINT_FILE`, one JSON file per finished fold, and the journal of each search.
"""

import json
from collections.abc import Mapping
from dataclasses import fields
from itertools import islice
from pathlib import Path

from sklearn.base import BaseEstimator

from evofeat import __version__
from evofeat.algorithms import CheckpointError
from evofeat.evaluation.results import Comparison
from evofeat.evaluation.trials import TrialResult
from evofeat.outputs import write_json

FINGERPRINT_FILE = "claim.json"
FINAL_TRIAL_NAME = "final"

_RESULT_PATTERN = "method*-fold*.json"
_JOURNAL_PATTERN = "*-step*.checkpoint*"


class ComparisonInterrupted(KeyboardInterrupt):
    """Raised by `compare` on Ctrl-C.

    Attributes
    ----------
    done, total : int
        The numbers of finished and of all fits.
    final : estimator or None
        The `refit` pipeline, fitted from the best individual in its checkpoint, if there is one.
    comparison : Comparison
        Holds `final` and no scores, because the scores of a subset of folds would be biased.
    """

    comparison: Comparison

    def __init__(self, final: BaseEstimator | None, done: int, total: int) -> None:
        super().__init__(f"interrupted after {done} of {total} fits")
        self.final, self.done, self.total = final, done, total


def format_trial_name(method_index: int, fold_index: int) -> str:
    """Return the file name prefix of one pipeline on one fold."""
    return f"method{method_index}-fold{fold_index}"


def has_saved_progress(directory: Path) -> bool:
    """Return whether `directory` holds a finished fold, or a journal with at least one entry."""
    journals = directory.glob(_JOURNAL_PATTERN)
    return any(directory.glob(_RESULT_PATTERN)) or any(map(_has_entries, journals))


def _has_entries(journal: Path) -> bool:
    with journal.open("rb") as file:
        return any(islice(file, 1, 2))  # The first line is the header.


def validate_checkpoint_directory(directory: Path, fingerprints: Mapping[str, str]) -> None:
    """Raise `CheckpointError` if `directory` holds progress of a run with other `fingerprints`.

    A directory without progress is assigned to this run. The caller must hold its lock.
    """
    expected = {**fingerprints, "evofeat version": __version__}
    path = directory / FINGERPRINT_FILE
    if not has_saved_progress(directory):
        for empty_journal in directory.glob(_JOURNAL_PATTERN):
            empty_journal.unlink()
        write_json(path, expected, overwrite=True)
        return
    try:
        stored = dict(json.loads(path.read_bytes()))
    except FileNotFoundError, TypeError, ValueError:
        raise CheckpointError(
            f"{path} is missing or damaged; delete {directory} to start again"
        ) from None
    for name in reversed(expected):  # Another version may also hash the other items differently.
        if stored.get(name) != expected[name]:
            raise CheckpointError(
                f"{directory} holds checkpoints of a run with "
                f"{'other' if name in fingerprints else 'another'} {name}; "
                "repeat that run to resume it, or choose another directory"
            )


def save_result(path: Path, result: TrialResult) -> None:
    """Write `result` without its model."""
    names = [field.name for field in fields(result) if field.name != "model"]
    write_json(path, {name: getattr(result, name) for name in names}, overwrite=True)


def load_result(path: Path) -> TrialResult:
    """Read a file that `save_result` wrote."""
    try:
        return TrialResult(**json.loads(path.read_bytes()))
    except TypeError, ValueError:
        raise CheckpointError(f"{path} is damaged; delete it to repeat that fold") from None
