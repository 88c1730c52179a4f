"""Each recording's pooled encoder statistics, from memory, from disk or else from the encoder."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evofeat.algorithms.errors import InputError
from evofeat.algorithms.runtime.progress import show_progress
from evofeat.data.audio import Recording
from evofeat.features.pretrained.cache import ArrayCache
from evofeat.features.pretrained.pooling import POOLINGS
from evofeat.features.pretrained.reference import EncoderReference, translate_import_error
from evofeat.features.signals import ENCODER_CACHE_KEY, decode_batches
from evofeat.problems.numerics.array_types import Float32Array
from evofeat.problems.numerics.signals import Signal
lazy from evofeat.features.pretrained.inference import encode_signals

_CACHE_VERSION = 1  # Increase it whenever the stored values change.
_MIN_SPEECH_RATE, _MAX_SPEECH_RATE = 6000, 96_000
_MIN_NOMINAL_RATE, _ENCODER_RATE, _SPEED_UP = 4000, 16_000, 4


@dataclass(frozen=True)
class StatisticsLoader:
    """Provides the statistics of `encoder`'s first `depth` layers.

    Signals are encoded as if their sample rate were `nominal_rate`. `device` and `n_jobs` apply
    only to those that are not cached.
    """

    encoder: EncoderReference
    nominal_rate: int
    depth: int
    device: str = "auto"
    n_jobs: int | None = None
    verbose: bool = False

    def __post_init__(self) -> None:
        check_device(self.device)

    def load(self, signals: Sequence[Signal]) -> list[Float32Array]:
        """Return each signal's (layers, poolings, width) array, and keep it in its cache."""
        key = ENCODER_CACHE_KEY, self.encoder.weight_hash, self.nominal_rate
        if missing := [signal for signal in signals if len(signal.cache.get(key, ())) < self.depth]:
            for signal, statistics in zip(missing, self._read_or_encode(missing), strict=True):
                signal.cache[key] = statistics
        return [signal.cache[key] for signal in signals]

    def iterate_signals(
        self, recordings: Sequence[Recording], sample_rate: int
    ) -> Iterator[list[Signal]]:
        """Yield the decoded `recordings` in order, in bounded batches, with their statistics."""
        self.encoder.locate_files()  # Changed weights are refused even if all is cached.
        with show_progress("Encoding" if self.verbose else None, len(recordings)) as advance:
            for signals in decode_batches(recordings, sample_rate, self.n_jobs):
                self.load(signals)
                advance(len(signals))
                yield signals

    def fill_disk_cache(self, recordings: Sequence[Recording], sample_rate: int) -> None:
        """Encode those of `recordings` that are not on disk."""
        for _ in self.iterate_signals(recordings, sample_rate):
            pass

    def _read_or_encode(self, signals: Sequence[Signal]) -> list[Float32Array]:
        cache, keys = ArrayCache(), [self._compute_key(samples) for samples, _ in signals]
        shape = len(POOLINGS), self.encoder.width
        found, missing = {}, {}
        for key, (samples, _) in zip(keys, signals, strict=True):
            entry = cache.read(key)
            if entry is not None and entry.shape[1:] == shape and len(entry) >= self.depth:
                found[key] = entry
            else:
                missing[key] = samples
        if missing:
            directory = self.encoder.locate_files()
            with translate_import_error():
                encoded = encode_signals(
                    list(missing.values()),
                    self.nominal_rate,
                    directory=directory,
                    weight_hash=self.encoder.weight_hash,
                    depth=self.depth,
                    device=self.device,
                    n_jobs=self.n_jobs,
                )
            for key, entry in zip(missing, encoded, strict=True):
                cache.write(key, entry)
                found[key] = entry
            cache.evict()
        return [found[key] for key in keys]

    def _compute_key(self, samples: Float32Array) -> str:
        settings = _CACHE_VERSION, self.encoder.weight_hash, self.nominal_rate
        digest = hashlib.sha256(repr(settings).encode())
        digest.update(np.ascontiguousarray(samples, np.float32))
        return digest.hexdigest()


def choose_nominal_rate(sample_rate: int) -> int:
    """Return the rate at which the encoder reads a signal: its own, if it could hold speech.

    A slower signal, such as a heart sound or an EEG, is sped up and ultrasound is slowed down,
    into the encoder's band.
    """
    if sample_rate < _MIN_SPEECH_RATE:
        return int(np.clip(_SPEED_UP * sample_rate, _MIN_NOMINAL_RATE, _ENCODER_RATE))
    return int(sample_rate) if sample_rate <= _MAX_SPEECH_RATE else _ENCODER_RATE


def check_device(device: object) -> None:
    """Raise `InputError` unless `device` names a kind of device. torch is not imported."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", str(device)):
        raise InputError(f"device must be 'auto', 'cpu', 'cuda', 'cuda:N' or 'mps', got {device!r}")
