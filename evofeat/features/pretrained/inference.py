"""Windowing and batching of signals for an encoder, on the CPU or on a GPU."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
import torch
from torch import Tensor
from torch.nn import functional

from evofeat.algorithms.errors import InputError
from evofeat.algorithms.parallel import map_threads
from evofeat.features.pretrained.networks import SAMPLE_RATE, Network, load_network
from evofeat.features.pretrained.pooling import (
    LEVEL_EXPONENT,
    WindowMoments,
    compute_statistics,
    merge_moments,
)
from evofeat.problems.numerics.array_types import Float32Array

_MAX_WINDOW_LENGTH = 10 * SAMPLE_RATE  # The cost of attention is quadratic in this.
_FRAME_COUNT_STEP, _BATCH_FRAME_COUNT = 64, 4096
_MIN_POWER = 1e-12


class _Window(NamedTuple):
    signal_index: int
    frames: Tensor  # (frames, channels)
    levels: Tensor  # (frames,)


def encode_signals(
    signals: Sequence[Float32Array],
    sample_rate: int,
    *,
    directory: Path,
    weight_hash: str,
    depth: int,
    device: str,
    n_jobs: int | None,
) -> list[Float32Array]:
    """Return each signal's (depth, poolings, width) statistics, which no other signal affects.

    On the CPU each thread encodes one window at a time, which is as fast as a batch.
    """
    network = _load_cached_network(directory, weight_hash, select_device(device))
    encode = partial(encode_windows, network, sample_rate=sample_rate, depth=depth)
    if network.device.type != "cpu":
        return encode(signals, is_batched=True)
    with _limit_torch_threads():
        return map_threads(lambda signal: encode([signal], is_batched=False)[0], signals, n_jobs)


def encode_windows(
    network: Network,
    signals: Sequence[Float32Array],
    *,
    sample_rate: int,
    depth: int,
    is_batched: bool,
) -> list[Float32Array]:
    """Return the statistics of `signals`, holding few windows in memory at a time."""
    totals: dict[int, WindowMoments] = {}
    device_type = network.device.type
    precision = torch.autocast(device_type, torch.float16, enabled=device_type == "cuda")
    with torch.inference_mode(), precision:
        windows = _iterate_windows(network, signals, sample_rate)
        batches = _batch_windows(windows) if is_batched else (([w], None) for w in windows)
        for batch, shape in batches:
            for window, moments in zip(
                batch, _run_batch(network, batch, shape, depth), strict=True
            ):
                total = totals.get(window.signal_index)
                totals[window.signal_index] = merge_moments(total, moments) if total else moments
    statistics = [compute_statistics(totals[index]) for index in range(len(signals))]
    if not all(np.isfinite(values).all() for values in statistics):
        raise InputError(
            f"The encoder gave values that are not finite on {network.device}. Check its weights "
            "and the amplitude of the recordings; device='cpu' has the widest numeric range."
        )
    return statistics


def select_device(name: str) -> torch.device:
    """Return the named device. "auto" is CUDA, or else MPS, or else the CPU."""
    counts: dict[str, Callable[[], int]] = {
        "cuda": lambda: torch.cuda.is_available() and torch.cuda.device_count(),
        "mps": torch.backends.mps.is_available,
        "cpu": lambda: 1,
    }
    if name == "auto":
        name = next(kind for kind, count_devices in counts.items() if count_devices())
    device = torch.device(name)
    if (device.index or 0) >= counts[device.type]():
        raise InputError(f"device {name!r} is not available to torch; use 'auto' or 'cpu'")
    return device


@lru_cache(maxsize=1)
def _load_cached_network(directory: Path, weight_hash: str, device: torch.device) -> Network:
    """Return the network. `weight_hash` only invalidates the memoised value."""
    return load_network(directory, device)


@contextmanager
def _limit_torch_threads() -> Iterator[None]:
    """Limit torch to one thread, because its threads exceed `n_jobs` and change the rounding."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)


def _iterate_windows(
    network: Network, signals: Sequence[Float32Array], sample_rate: int
) -> Iterator[_Window]:
    """Split each signal into the fewest windows of equal length that are within the limit."""
    max_length = min(_MAX_WINDOW_LENGTH, network.max_length) * sample_rate // SAMPLE_RATE
    for index, signal in enumerate(signals):
        for part in np.array_split(signal, -(-len(signal) // max_length)):
            resampled = (
                part
                if sample_rate == SAMPLE_RATE
                else soxr.resample(part, sample_rate, SAMPLE_RATE)
            )
            samples = torch.tensor(resampled)  # The levels stay on the CPU: MPS lacks this pooling.
            frames = network.compute_frames(samples.to(network.device))
            squares = (samples - samples.mean()).square()
            power = functional.adaptive_avg_pool1d(squares[None], len(frames))[0]
            yield _Window(index, frames, (power + _MIN_POWER) ** LEVEL_EXPONENT)


def _batch_windows(windows: Iterable[_Window]) -> Iterator[tuple[list[_Window], tuple[int, int]]]:
    """Yield windows of similar length, and the (rows, frames) to which they are padded.

    The shape selects the GPU's kernels, and so the rounding. It therefore depends only on each
    window's own length, and an incomplete batch is padded to it too.
    """
    pending: dict[tuple[int, int], list[_Window]] = defaultdict(list)
    for window in windows:
        frame_count = len(window.frames) + -len(window.frames) % _FRAME_COUNT_STEP
        shape = max(_BATCH_FRAME_COUNT // frame_count, 1), frame_count
        pending[shape].append(window)
        if len(pending[shape]) == shape[0]:
            yield pending.pop(shape), shape
    yield from ((batch, shape) for shape, batch in pending.items())


def _run_batch(
    network: Network, batch: Sequence[_Window], shape: tuple[int, int] | None, depth: int
) -> list[WindowMoments]:
    """Return the moments of each window. Without a `shape`, `batch` is one unpadded window."""
    row_count, frame_count = shape or (1, len(batch[0].frames))
    frames = batch[0].frames.new_zeros((row_count, frame_count, batch[0].frames.shape[1]))
    levels = frames.new_zeros((row_count, frame_count))
    levels[:, 0] = 1  # Attention needs one valid frame in an unused row.
    for row, window in enumerate(batch):
        frames[row, : len(window.frames)] = window.frames
        levels[row, : len(window.frames)] = window.levels
    mask = levels > 0
    layers = islice(network.iterate_layers(frames, mask if shape else None), depth)
    pooled = [_pool_layer(network, *activations, mask, levels) for activations in layers]
    arrays = [
        torch.stack(values, 1)[: len(batch)].cpu().numpy() for values in zip(*pooled, strict=True)
    ]
    level_sums = levels.sum(1).tolist()
    return [
        WindowMoments(len(window.frames), level_sums[row], *(array[row] for array in arrays))
        for row, window in enumerate(batch)
    ]


def _pool_layer(
    network: Network, output: Tensor, feed_forward: Tensor, mask: Tensor, levels: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the last three fields of `WindowMoments` for one layer, each (rows, units)."""
    with torch.autocast(output.device.type, enabled=False):
        output = output.float()
        if not network.is_normalised:
            output = functional.layer_norm(output, output.shape[-1:])
        weights, level_weights = (w[:, None] / w.sum(1)[:, None, None] for w in (mask, levels))
        units = torch.cat([output, feed_forward.float()], 2)
        mean = weights @ units
        variance = weights @ units.sub_(mean).square_()
        return (level_weights @ output)[:, 0], mean[:, 0], variance[:, 0]
