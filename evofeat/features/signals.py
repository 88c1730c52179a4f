"""What the transformers that work at a corpus's own rate have in common."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike

from evofeat.data.audio import AudioError, Recording, map_audio, map_signal_batches
from evofeat.data.bandwidth import find_shared_rate
from evofeat.features.base import ResamplingTransformer
from evofeat.features.scaled_mel import ScaledMelCepstra
from evofeat.problems.numerics.array_types import Array, IndexArray
from evofeat.problems.numerics.sampling import sample_balanced_rows
from evofeat.problems.numerics.signals import Signal
lazy from evofeat.problems.frontend.fitness import rank_strata

MIN_SAMPLE_COUNT = 8
ENCODER_CACHE_KEY = "encoder statistics"

_MAX_BATCH_RECORDINGS, _MAX_BATCH_SAMPLES = 256, 2**23
_MAX_PART_RECORDINGS, _MAX_PART_SAMPLES = 64, 2**22


class SharedRateTransformer(ResamplingTransformer):
    """An audio transformer whose default rate is the highest whose band all recordings share."""

    def baseline(self) -> ScaledMelCepstra:
        """Return MFCC means and variances, with 40 filters and the same `sample_rate`."""
        rate = self._chosen_rate if self.sample_rate is None else self.sample_rate
        return ScaledMelCepstra(rate, n_filters=40, n_cepstra=20, n_jobs=self.n_jobs)

    def _choose_sample_rate(self, X: Sequence[Recording], y: ArrayLike | None) -> int:
        if self.sample_rate is not None:
            return self.sample_rate_
        return find_shared_rate(X, y, n_jobs=self.n_jobs)


def sample_search_rows(target: Array, max_count: int) -> IndexArray:
    """Return the sorted indices of at most `max_count` rows, as class-balanced as possible."""
    return np.sort(sample_balanced_rows(rank_strata(target), max_count))


def cut_excerpt(signal: Signal, max_length: int) -> Signal:
    """Return the central `max_length` samples. The signal's cache keeps the latest excerpt.

    An excerpt is a copy, so that the rest can be freed. Its encoder statistics are the signal's.
    """
    samples, sample_rate = signal
    if len(samples) <= max_length:
        return signal
    excerpt: Signal | None = signal.cache.get("excerpt")
    if excerpt is None or len(excerpt[0]) != max_length:
        centre = samples[(len(samples) - max_length) // 2 :][:max_length]
        excerpt = signal.cache["excerpt"] = Signal(centre.copy(), sample_rate)
    for key, value in list(signal.cache.items()):
        if isinstance(key, tuple) and key[0] == ENCODER_CACHE_KEY:
            excerpt.cache[key] = value
    return excerpt


def decode_batches(
    recordings: Sequence[Recording], sample_rate: int, n_jobs: int | None
) -> Iterator[list[Signal]]:
    """Yield `recordings` in order, decoded, in batches of bounded memory."""
    min_duration = MIN_SAMPLE_COUNT / sample_rate
    batch, sample_count, start, part_size = list[Signal](), 0, 0, effective_n_jobs(n_jobs)
    while part := recordings[start : start + part_size]:
        try:
            parts = map_signal_batches(
                list, part, sample_rate, min_duration=min_duration, n_jobs=n_jobs
            )
        except AudioError:
            # This raises for all unusable recordings, with their indices in `recordings`.
            map_audio(lambda *_: None, recordings, None, min_duration=min_duration, n_jobs=n_jobs)
            raise
        signals = list(chain.from_iterable(parts))
        lengths = [len(samples) for samples, _ in signals]
        batch, sample_count, start = batch + signals, sample_count + sum(lengths), start + len(part)
        # Parts grow while recordings are short, because each one costs a round of threads.
        part_size = max(
            min(2 * len(part), _MAX_PART_SAMPLES // max(lengths), _MAX_PART_RECORDINGS),
            effective_n_jobs(n_jobs),
        )
        if len(batch) >= _MAX_BATCH_RECORDINGS or sample_count >= _MAX_BATCH_SAMPLES:
            yield batch
            batch, sample_count = [], 0
    if batch:
        yield batch
