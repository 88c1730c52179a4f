"""The squared distances between recordings under each block, cached."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
lazy from scipy.spatial.distance import squareform

from evofeat.algorithms.parallel import map_threads
from evofeat.problems.frontend.blocks import Block, compute_blocks
from evofeat.problems.numerics.array_types import Array, Float32Array
from evofeat.problems.numerics.compilation import compile_writer
from evofeat.problems.numerics.signals import Signal

CLIP_LIMIT = 5.0  # Standard deviations.
_MAX_CACHE_BYTES = 400_000_000


def fit_standardisation(features: Array) -> tuple[Array, Array]:
    """Return each column's mean and inverse deviation. The latter is 0 for a constant column."""
    mean, deviation = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
    # Features are float32, so a constant column still varies in its last bits.
    varies = deviation > 1e-5 * np.maximum(np.abs(mean), 1)
    return mean, varies / np.where(varies, deviation, 1)


class BlockDistances:
    """For each block, the mean squared difference of standardised columns between all `signals`.

    Distances are condensed as by `scipy.spatial.distance.pdist`. The least recently used are
    evicted first; their features stay in the signals' caches.
    """

    def __init__(self, signals: Sequence[Signal], n_jobs: int | None = None) -> None:
        self.signals, self._n_jobs = signals, n_jobs
        self._capacity = _MAX_CACHE_BYTES // (2 * len(signals) ** 2)
        self._cache: dict[Block, Float32Array] = {}

    def load(self, blocks: Iterable[Block]) -> dict[Block, Float32Array]:
        """Return the distances of `blocks`, computing those that are not cached."""
        loaded = {block: self._cache.pop(block, None) for block in dict.fromkeys(blocks)}
        missing = [block for block, distances in loaded.items() if distances is None]
        features = compute_blocks(missing, self.signals, self._n_jobs)
        computed = iter(map_threads(_compute_distances, features, self._n_jobs))
        result = {block: next(computed) if d is None else d for block, d in loaded.items()}
        self._cache |= result
        for block in list(self._cache)[: -max(self._capacity, 1)]:
            del self._cache[block]
        return result


def compute_kernel(
    weights: Mapping[Block, float], distances: Mapping[Block, Float32Array]
) -> Float32Array:
    """Return the condensed RBF kernel that `make_classifier(scale=False)` applies to `weights`."""
    exponent = np.zeros_like(next(iter(distances.values())))
    for block, weight in weights.items():
        _add_scaled(exponent, distances[block], np.float32(-0.5 * weight))
    return np.exp(exponent, out=exponent)


def _compute_distances(features: Float32Array) -> Float32Array:
    mean, factor = (values.astype(np.float32) for values in fit_standardisation(features))
    scaled = ((features - mean) * factor).clip(-CLIP_LIMIT, CLIP_LIMIT)
    scaled *= np.float32(np.sqrt(2 / features.shape[1]))
    products = scaled @ scaled.T
    norms = products.diagonal() / 2
    products -= norms
    products -= norms[:, None]
    return np.asarray(-squareform(products, checks=False))


@compile_writer
def _add_scaled(total: Float32Array, values: Float32Array, factor: np.float32) -> None:
    for index in range(len(total)):
        total[index] += factor * values[index]
