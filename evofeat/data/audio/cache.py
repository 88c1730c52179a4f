"""A scope in which each recording is decoded once, and its analysis is shared."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from os import fspath

from evofeat.algorithms.parallel import get_available_memory
from evofeat.data.audio.recordings import Recording, Segment
from evofeat.problems.numerics.signals import Signal

_MAX_BYTES, _MAX_MEMORY_FRACTION = 3e9, 1 / 3
# A signal's spectra take up to twice the memory of its samples, and its features a fixed amount.
_BYTES_PER_SAMPLE, _BYTES_PER_SIGNAL = 12, 128_000


class _SignalCache:
    """Signals by recording and sample rate. If they exceed `max_bytes`, it stays empty.

    A cache of part of a large corpus would save little, because every pass reads all of it.
    """

    def __init__(self, max_bytes: float) -> None:
        self.entries: dict[Hashable, tuple[Signal, Recording]] = {}
        self._free_bytes = max_bytes
        self._lock = threading.Lock()

    def add_entry(self, key: Hashable, signal: Signal, recording: Recording) -> Signal:
        with self._lock:
            if key not in self.entries:
                self._free_bytes -= _BYTES_PER_SIGNAL + _BYTES_PER_SAMPLE * len(signal[0])
            if self._free_bytes < 0:
                self.entries.clear()
                return signal
            # The reference to `recording` keeps the `id` in its key from being reused.
            return self.entries.setdefault(key, (signal, recording))[0]


_active_cache: ContextVar[_SignalCache | None] = ContextVar("signal cache", default=None)


@contextmanager
def cache_recordings(max_bytes: float | None = None) -> Iterator[None]:
    """Inside the block, decode and analyse each recording once for all estimators.

    `compare` and the commands use this. It never changes a result, provided that the files and
    arrays do not change inside the block. Worker processes do not share the cache.

    Parameters
    ----------
    max_bytes : float, default=None
        If the recordings and their analyses need more memory than this, none are kept. None is
        3 GB, or a third of the available memory if that is less. A nested block ignores it.

    Examples
    --------
    ```python
    with cache_recordings():
        scores = cross_val_score(model, paths, labels)
    ```
    """
    if max_bytes is None:
        max_bytes = min(_MAX_BYTES, _MAX_MEMORY_FRACTION * get_available_memory())
    with _active_cache.set(_active_cache.get() or _SignalCache(max_bytes)):
        yield


def find_cached_signal(recording: Recording, sample_rate: int | None = None) -> Signal | None:
    """Return `recording` at `sample_rate`, or at its own rate for None, if it is cached."""
    cache = _active_cache.get()
    entry = cache and cache.entries.get(_build_key(recording, sample_rate))
    return entry[0] if entry else None


def store_signal(signal: Signal, recording: Recording, sample_rate: int | None = None) -> Signal:
    """Cache `signal` and return it, or return the one that another thread cached first."""
    cache = _active_cache.get()
    key = _build_key(recording, sample_rate)
    return signal if cache is None else cache.add_entry(key, signal, recording)


def _build_key(recording: Recording, sample_rate: int | None) -> Hashable:
    if isinstance(recording, tuple):
        return id(recording[0]), recording[1], sample_rate
    if isinstance(recording, Segment):
        return fspath(recording.path), recording.start, recording.end, sample_rate
    return fspath(recording), sample_rate
