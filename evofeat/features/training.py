"""Selection of the recordings that a search holds in memory."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from evofeat.data.audio import AudioError, Recording, get_recording_duration, validate_recordings
from evofeat.problems.filterbank.splits import encode_labels
from evofeat.problems.numerics.array_types import (
    IndexArray,
)
from evofeat.problems.numerics.sampling import shuffle_within_classes
from evofeat.validation import check_class_target


def sample_recordings(
    X: Sequence[Recording], y: ArrayLike, groups: ArrayLike | None, max_seconds: float
) -> tuple[list[Recording], IndexArray, IndexArray | None]:
    """Return recordings of at most `max_seconds` in total, with their label and group codes.

    Classes are sampled round-robin, so rare classes are kept whole, and each keeps at least two
    recordings. Raises `InputError` if `y` is not a valid class target.
    """
    recordings = validate_recordings(X)
    check_class_target(y)
    labels, codes = encode_labels(y, groups, len(recordings))
    seconds = np.array([_get_duration_or_zero(recording) for recording in recordings])
    if seconds.sum() <= max_seconds:
        return recordings, labels, codes
    ranks = shuffle_within_classes(labels)
    order = np.argsort(ranks, kind="stable")
    rows = np.sort(order[(np.cumsum(seconds[order]) <= max_seconds) | (ranks[order] < 2)])
    return [recordings[row] for row in rows], labels[rows], None if codes is None else codes[rows]


def get_total_duration(X: Sequence[Recording]) -> float:
    """Return the total duration of the readable recordings, in seconds."""
    return sum(map(_get_duration_or_zero, validate_recordings(X)))


def _get_duration_or_zero(recording: Recording) -> float:
    try:
        return get_recording_duration(recording)
    except AudioError:
        return 0.0  # Decoding reports the error later, with those of all other recordings.
