"""The interface between feature blocks and the search, which knows no block type."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from evofeat.algorithms.errors import InputError
from evofeat.algorithms.parallel import map_threads
from evofeat.problems.numerics.array_types import Array, Float32Array
from evofeat.problems.numerics.signals import BATCH_SIZE, Signal, batch_signals

_MAX_TYPICAL_LENGTH = 2**16  # Samples. Longer recordings hold more events, not longer ones.

CUSTOM_BLOCK_TYPES: dict[str, type[Block]] = {}


@dataclass(frozen=True)
class SignalScale:
    """The sample rate of a corpus, and the typical length of its recordings in samples."""

    sample_rate: int
    typical_length: int

    @classmethod
    def measure(cls, signals: Sequence[Signal]) -> Self:
        """Return the scale of `signals`. The length is their median, rounded to a power of two."""
        median = np.median([len(samples) for samples, _ in signals])
        return cls(signals[0][1], min(2 ** round(np.log2(median)), _MAX_TYPICAL_LENGTH))


class Column(NamedTuple):
    """The name of a feature, and the band (Hz) and time scale (s) that it measures, if any."""

    name: str
    low_frequency: float | None = None
    high_frequency: float | None = None
    time_scale: float | None = None


class Block(ABC):
    """A recipe for some feature columns. Each subclass is a block type.

    A subclass is a frozen dataclass of numbers, strings and tuples. Its fields are its genes,
    in physical units, and they alone determine its features: a block learns nothing, so its
    features are cached and a model file stores just the fields.

    Attributes
    ----------
    family : str
        The type's name in column names and reports.
    start_share : float
        The total weight of the type's initial blocks. The built-in types' shares sum to 1.
    batch_size : int
        The maximum number of signals in one call of `compute_batch`.
    """

    family: ClassVar[str]
    start_share: ClassVar[float] = 0.2
    batch_size: ClassVar[int] = BATCH_SIZE

    @classmethod
    @abstractmethod
    def create_initial(cls, scale: SignalScale) -> Sequence[Self]:
        """Return the type's blocks in the start of the search."""

    @abstractmethod
    def describe_columns(self) -> Sequence[Column]:
        """Return one `Column` for each feature."""

    def compute(self, samples: Float32Array, sample_rate: int) -> Array:
        """Return the features of one recording. A type overrides this or `compute_batch`."""
        raise NotImplementedError(f"{type(self).__name__} must define compute or compute_batch")

    @staticmethod
    def compute_batch(blocks: Sequence[Any], signals: Sequence[Signal]) -> Sequence[ArrayLike]:
        """Return each block's (signals, columns) features. Override this to share work.

        A signal's features must not depend on the other signals or blocks.
        """
        return [[block.compute(*signal) for signal in signals] for block in blocks]

    def mutate(self, scale: SignalScale, rng: np.random.Generator) -> Self:
        """Return a similar block. By default a type has no genes, and returns the same block."""
        return self

    def draw(self, scale: SignalScale, rng: np.random.Generator) -> Self:
        """Return a random block of this type; by default, a mutant."""
        return self.mutate(scale, rng)


def register_block_type[B: type[Block]](block_type: B) -> B:
    """Class decorator that lets model files store a block type, under its `family`."""
    CUSTOM_BLOCK_TYPES[block_type.family] = block_type
    return block_type


def compute_blocks(
    blocks: Iterable[Block], signals: Sequence[Signal], n_jobs: int | None = None
) -> list[Float32Array]:
    """Return each block's (signals, columns) features, computing only those not yet cached."""
    blocks = list(blocks)
    keys = {block: _get_cache_key(block) for block in blocks}
    groups: dict[object, dict[object, Block]] = defaultdict(dict)
    for block, key in keys.items():
        groups[block.compute_batch][key] = block
    tasks = [
        partial(_fill_cache, group, batch)
        for group in groups.values()
        for batch in batch_signals(
            _find_uncached(group, signals), next(iter(group.values())).batch_size
        )
    ]
    map_threads(lambda task: task(), tasks, n_jobs)
    return [np.array([signal.cache[key] for signal in signals]) for key in map(keys.get, blocks)]


@lru_cache(maxsize=4096)
def _get_cache_key(block: Block) -> object:
    """Return a stand-in for `block`, whose own hash would take longer than many of its features."""
    return object()


def _find_uncached(keys: Iterable[object], signals: Sequence[Signal]) -> list[Signal]:
    return [signal for signal in signals if not all(map(signal.cache.__contains__, keys))]


def _fill_cache(group: Mapping[object, Block], signals: Sequence[Signal]) -> None:
    # A concurrent search may have computed some features since this task was queued.
    signals = _find_uncached(group, signals)
    missing = {key: b for key, b in group.items() if any(key not in s.cache for s in signals)}
    if not (blocks := list(missing.values())):
        return
    for key, rows in zip(missing, blocks[0].compute_batch(blocks, signals), strict=True):
        for signal, row in zip(signals, _validate_rows(missing[key], rows), strict=True):
            signal.cache[key] = row


def _validate_rows(block: Block, rows: ArrayLike) -> Float32Array:
    with suppress(ValueError):  # The rows differ in length.
        matrix = np.array(rows, np.float32)
        if matrix.ndim == 2 and np.isfinite(matrix).all():
            return matrix
    raise InputError(f"{block!r} must give a 1-D array of finite features for each signal")
