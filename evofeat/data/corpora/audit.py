"""Validation of a corpus's recordings, and notes on their rates, durations and copies."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evofeat.data.audio import AudioError, Recording, RecordingFailure, try_audio
from evofeat.data.corpora.loader import Corpus
from evofeat.data.leakage.fingerprints import AudioFingerprint, compute_audio_fingerprint
from evofeat.formatting import format_items

# Above this rate the front ends' frames shrink with the sample period, and so does the minimum.
_MAX_FIXED_DURATION_RATE = 48000


def exclude_unusable(
    corpus: Corpus,
    required_columns: list[str | None],
    skip_unusable: bool,
    min_duration: float,
    n_jobs: int | None,
) -> tuple[Corpus, list[AudioFingerprint], list[RecordingFailure]]:
    """Return the usable recordings, their fingerprints, and the failures of the others."""
    results = _check_recordings(corpus.recordings, min_duration, n_jobs)
    failures = {
        result.index: result
        for result in (*corpus.problems, *results)
        if isinstance(result, RecordingFailure)
    }
    for column in filter(None, required_columns):
        for index in np.flatnonzero(corpus.labels[column].isna()).tolist():
            name = str(corpus.recordings[index])
            failures.setdefault(index, RecordingFailure(index, name, f"it has no {column}"))
    problems = [failures[index] for index in sorted(failures)]
    if problems and not skip_unusable:
        raise AudioError(
            problems,
            "Repair or remove these recordings, or pass --skip-unusable "
            "(skip_unusable=True in Python).",
        )
    fingerprints = [
        result
        for index, result in enumerate(results)
        if isinstance(result, AudioFingerprint) and index not in failures
    ]
    return corpus.without(problems), fingerprints, problems


def _check_recordings(
    recordings: Sequence[Recording], min_duration: float, n_jobs: int | None
) -> list[AudioFingerprint | RecordingFailure]:
    """Decode each recording, and return its fingerprint or the reason why it is unusable."""
    results = try_audio(compute_audio_fingerprint, recordings, None, n_jobs=n_jobs)
    for index, result in enumerate(results):
        if isinstance(result, AudioFingerprint):
            required = min_duration * min(1, _MAX_FIXED_DURATION_RATE / result.rate)
            if result.duration < required - 1e-9:
                cause = f"too short ({result.duration:.3g} s; the minimum is {required:.3g} s)"
                results[index] = RecordingFailure(index, str(recordings[index]), cause)
    return results


def describe_recordings(
    corpus: Corpus,
    fingerprints: Sequence[AudioFingerprint],
    duplicates: NDArray[np.intp],
    columns: Sequence[str | None],
) -> Iterator[str]:
    """Yield notes on mixed rates, outlying durations, copies, and their conflicts in `columns`."""
    names = np.array([Path(str(recording)).name for recording in corpus.recordings])
    rates = Counter(fingerprint.rate for fingerprint in fingerprints)
    if len(rates) > 1:
        counts = ", ".join(f"{count} at {rate} Hz" for rate, count in rates.most_common())
        yield f"Sample rates are mixed ({counts}); by default only their shared band is analysed."
    durations = np.array([fingerprint.duration for fingerprint in fingerprints])
    median = np.median(durations)
    outliers = {"shorter": durations < median / 10, "longer": durations > median * 10}
    for comparison, is_outlier in outliers.items():
        if is_outlier.any():
            yield (
                f"Over ten times {comparison} than the median of {median:.2g} s: "
                f"{format_items(names[is_outlier])}."
            )
    repeated = np.flatnonzero(np.bincount(duplicates)[duplicates] > 1)
    if repeated.size:
        clusters = corpus.labels.iloc[repeated].groupby(duplicates[repeated])
        listing = format_items(" = ".join(names[rows]) for rows in clusters.groups.values())
        yield (
            f"{repeated.size} recordings are copies of another or overlap it, and are never "
            f"split between training and test: {listing}."
        )
        for column in filter(None, columns):
            if (conflicting := names[repeated][clusters[column].transform("nunique") > 1]).size:
                yield f"The same sound has more than one {column}: {format_items(conflicting)}."
