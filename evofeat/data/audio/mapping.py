"""Application of a function to many recordings in parallel, collecting every failure."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from evofeat.algorithms.parallel import map_batches, map_threads, split_evenly
from evofeat.data.audio.cache import find_cached_signal, store_signal
from evofeat.data.audio.decoding import decode_recording
from evofeat.data.audio.lengths import check_duration
from evofeat.data.audio.recordings import (
    AudioError,
    Recording,
    RecordingFailure,
    Samples,
    UnusableRecordingError,
    validate_recordings,
)
from evofeat.problems.numerics.signals import BATCH_SIZE, Signal, batch_signals

type _Item = tuple[int, Recording]

_RECORDINGS_PER_TASK = 8  # for functions of one recording


def read_audio(recording: Recording, sample_rate: int | None = None) -> tuple[Samples, int]:
    """Decode one recording to mono.

    Parameters
    ----------
    recording : path, Segment or (samples, rate) pair
        The samples of a pair have the shape (frames,) or (frames, channels).
    sample_rate : int or None, default=None
        Rate in Hz to resample to. None keeps the rate of the recording.

    Returns
    -------
    samples : ndarray of shape (frames,)
        The mean of the channels, as float32.
    rate : int
        Sample rate of `samples` in Hz.

    Raises
    ------
    AudioError
        If the recording is missing, unreadable, truncated, silent, not finite or too long.
    """
    (outcome,) = try_audio(
        lambda samples, rate: (samples.copy(), rate), [recording], sample_rate, n_jobs=1
    )
    return _check_outcomes([outcome])[0]


def map_audio[Result](
    function: Callable[[Samples, int], Result],
    X: Iterable[Recording],
    sample_rate: int | None,
    *,
    min_duration: float = 0.0,
    n_jobs: int | None = None,
) -> list[Result]:
    """Call `function(samples, rate)` on each recording, holding one per thread in memory.

    Raises one `AudioError` that lists every recording that `read_audio` would reject or that
    is shorter than `min_duration` seconds.
    """
    return _check_outcomes(
        try_audio(function, X, sample_rate, min_duration=min_duration, n_jobs=n_jobs)
    )


def try_audio[Result](
    function: Callable[[Samples, int], Result],
    X: Iterable[Recording],
    sample_rate: int | None,
    *,
    min_duration: float = 0.0,
    n_jobs: int | None = None,
) -> list[Result | RecordingFailure]:
    """Like `map_audio`, but the result for an unusable recording is a `RecordingFailure`."""

    def process_items(items: Sequence[_Item]) -> list[Result | RecordingFailure]:
        outcomes = (_load_signal(item, sample_rate, min_duration) for item in items)
        return [function(*signal) if isinstance(signal, Signal) else signal for signal in outcomes]

    parts = split_evenly(_enumerate_recordings(X), _RECORDINGS_PER_TASK, n_jobs)
    return list(chain.from_iterable(map_threads(process_items, parts, n_jobs)))


def map_signal_batches[Result](
    function: Callable[[list[Signal]], Result],
    X: Iterable[Recording],
    sample_rate: int | None,
    *,
    min_duration: float = 0.0,
    n_jobs: int | None = None,
) -> list[Result]:
    """Like `map_audio`, but call `function(signals)` on consecutive batches of recordings.

    The batches depend on `n_jobs`, so a recording's result must not depend on its batch.
    """
    items = _enumerate_recordings(X)
    return _check_outcomes(_process_items(function, sample_rate, min_duration, items, n_jobs))


def compute_feature_batches(
    compute_rows: Callable[[list[Signal]], NDArray[Any]],
    X: Iterable[Recording],
    sample_rate: int,
    *,
    min_duration: float,
    n_jobs: int | None,
) -> NDArray[Any]:
    """Stack the results of `map_signal_batches`. Large jobs may use worker processes."""
    items, failures = _enumerate_recordings(X), []
    process = partial(_process_items, compute_rows, sample_rate, min_duration)
    features, row_count = np.empty((0, 0)), 0
    for outcome in chain.from_iterable(map_batches(process, items, 2 * BATCH_SIZE, n_jobs)):
        if isinstance(outcome, RecordingFailure):
            failures.append(outcome)
            continue
        if not row_count:
            features = np.empty((len(items), *outcome.shape[1:]), outcome.dtype)
        features[row_count : row_count + len(outcome)] = outcome
        row_count += len(outcome)
    _check_outcomes(failures)
    return features


def compute_feature_rows(
    compute_row: Callable[[Samples, int], NDArray[Any]],
    X: Iterable[Recording],
    sample_rate: int,
    *,
    min_duration: float,
    n_jobs: int | None,
) -> NDArray[Any]:
    """Like `compute_feature_batches`, for a function of one recording."""

    def compute_rows(signals: list[Signal]) -> NDArray[Any]:
        return np.array([compute_row(*signal) for signal in signals])

    return compute_feature_batches(
        compute_rows, X, sample_rate, min_duration=min_duration, n_jobs=n_jobs
    )


def _enumerate_recordings(X: Iterable[Recording]) -> list[_Item]:
    return list(enumerate(validate_recordings(X)))


def _process_items[Result](
    function: Callable[[list[Signal]], Result],
    sample_rate: int | None,
    min_duration: float,
    items: Sequence[_Item],
    n_jobs: int | None,
) -> list[Result | RecordingFailure]:
    """Return the result of each batch of usable recordings, and the failure of each other one."""

    def process_part(part: Sequence[_Item]) -> list[Result | RecordingFailure]:
        failures = []

        def load_signals() -> Iterator[Signal]:
            for item in part:
                if isinstance(outcome := _load_signal(item, sample_rate, min_duration), Signal):
                    yield outcome
                else:
                    failures.append(outcome)

        results = [function(batch) for batch in batch_signals(load_signals())]
        return [*results, *failures]

    parts = split_evenly(items, BATCH_SIZE, n_jobs)
    return list(chain.from_iterable(map_threads(process_part, parts, n_jobs)))


def _load_signal(
    item: _Item, sample_rate: int | None, min_duration: float
) -> Signal | RecordingFailure:
    index, recording = item
    try:
        signal = find_cached_signal(recording) or store_signal(
            Signal(*decode_recording(recording, min_duration)), recording
        )
        check_duration(len(signal[0]), signal[1], min_duration)
    except UnusableRecordingError as error:
        name = f"recording {index}" if isinstance(recording, tuple) else str(recording)
        return RecordingFailure(index, name, str(error))
    if sample_rate is None or sample_rate == signal[1]:
        return signal
    return find_cached_signal(recording, sample_rate) or store_signal(
        Signal(soxr.resample(*signal, sample_rate), sample_rate), recording, sample_rate
    )


def _check_outcomes[Result](outcomes: list[Result | RecordingFailure]) -> list[Result]:
    """Return the results, or raise one `AudioError` that lists all failures."""
    if failures := [outcome for outcome in outcomes if isinstance(outcome, RecordingFailure)]:
        raise AudioError(failures)
    return [outcome for outcome in outcomes if not isinstance(outcome, RecordingFailure)]
