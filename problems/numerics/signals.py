"""A decoded recording, with a cache for what is computed from it."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, Self

from evofeat.problems.numerics.array_types import Float32Array

BATCH_SIZE = 64
# A batch takes tens of milliseconds, and about 30 bytes of temporary arrays per sample.
_BATCH_SAMPLE_COUNT = 2**20


class Signal(tuple[Float32Array, int]):
    """A decoded recording: the pair `(samples, sample_rate)`, with a cache.

    The cache holds the features of each block that has been computed, and any intermediate
    result that a block type stores. Searches that are given the same signals share it.
    """

    cache: dict[Hashable, Any]

    def __new__(cls, samples: Float32Array, sample_rate: int) -> Self:
        """Wrap mono float32 `samples` without copying them."""
        signal = super().__new__(cls, (samples, sample_rate))
        signal.cache = {}
        return signal

    def __reduce__(self) -> tuple[type[Self], tuple[Float32Array, int]]:
        return type(self), (self[0], self[1])


def batch_signals(signals: Iterable[Signal], size: int = BATCH_SIZE) -> Iterator[list[Signal]]:
    """Yield batches of `size` signals, or fewer if they are long."""
    batch, sample_count = list[Signal](), 0
    for signal in signals:
        batch.append(signal)
        sample_count += len(signal[0])
        if len(batch) == size or sample_count >= _BATCH_SAMPLE_COUNT:
            yield batch
            batch, sample_count = [], 0
    if batch:
        yield batch
