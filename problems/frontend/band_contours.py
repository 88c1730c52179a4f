"""The compressed band energies of a batch of recordings, and their poolings into features."""

from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np
from scipy.fft import dct

from evofeat.problems.filterbank.tiles import FrameLayout
from evofeat.problems.frontend import pooling
from evofeat.problems.numerics.array_types import Array, Float32Array, FloatArray

FINE_BAND_COUNT, COARSE_BAND_COUNT = 48, 16
_CEPSTRUM_COUNT, _DYNAMIC_CEPSTRUM_COUNT = 20, 10
_LEVEL_PART_COUNT, _TIME_PART_COUNT, _SHAPE_SCALE_COUNT = 4, 5, 4
_RELATIVE_FLOOR = 1e-7  # Of the mean band energy.
_MIN_ENERGY = 1e-30

# By pooling: the contours that it reads. Its statistics are listed by `list_statistics`.
POOLINGS = frozendict(
    spectrum="fine",
    spectral_shape="fine",
    cepstra="cepstra",
    cepstral_dynamics="dynamic_cepstra",
    dynamics="coarse",
    transients="coarse",
    quantiles="coarse",
    quantile_gaps="coarse",
    level_profile="coarse",
    time_profile="coarse",
)


def count_contours(kind: str, frame_length: int) -> int:
    """Return the number of contours of a `kind` in `POOLINGS`; short frames have fewer."""
    counts = {
        "fine": FINE_BAND_COUNT,
        "coarse": COARSE_BAND_COUNT,
        "cepstra": _CEPSTRUM_COUNT,
        "dynamic_cepstra": _DYNAMIC_CEPSTRUM_COUNT,
    }
    return min(counts[kind], frame_length // 2)


def list_statistics(name: str, scale_count: int) -> Iterator[tuple[str, int]]:
    """Yield each statistic of a pooling, with its time scale in hops (0 for one frame)."""
    scales = [2 ** (scale + 1) for scale in range(scale_count)]
    percents = [round(100 * quantile) for quantile in pooling.QUANTILES]
    match name:
        case "spectrum":
            yield from [("mean", 0), ("log_std", 0)]
        case "spectral_shape":
            yield "relative_mean", 0
        case "cepstra":
            yield from [("mean", 0), ("log_std", 0), ("skew", 0), ("log_step_power", 2)]
        case "dynamics" | "cepstral_dynamics" | "transients":
            if name != "transients":
                yield from ((f"log_power{scale}", scale) for scale in scales)
            if name != "dynamics":
                for statistic in ("asymmetry", "smoothness"):
                    yield from ((f"{statistic}{s}", s) for s in scales[:_SHAPE_SCALE_COUNT])
        case "quantiles":
            yield from ((f"percentile{percent}", 0) for percent in percents)
        case "quantile_gaps":
            yield from ((f"log_gap_below{percent}", 0) for percent in percents[1:])
        case "level_profile":
            yield from ((f"level_quartile{part + 1}", 0) for part in range(_LEVEL_PART_COUNT))
        case "time_profile":
            yield from ((f"time_fifth{part + 1}", 0) for part in range(_TIME_PART_COUNT))


class BandContours:
    """The band energies of a batch of recordings. The poolings share intermediate results.

    Parameters
    ----------
    energies : ndarray of shape (tiles, fine bands + coarse bands, WIDTH)
        Of the samples divided by each recording's value in `peaks`.
    layout : FrameLayout
    peaks : ndarray of shape (recordings,)
    frame_length : int
    exponent : float
        Of the Box-Cox compression; 0 is the logarithm.
    level_emphasis : float
        A frame's weight is `exp(level_emphasis * z)`, where `z` is its standardised level.
    scale_count : int
        The number of octaves of temporal change that are measured.
    """

    def __init__(
        self,
        energies: Float32Array,
        layout: FrameLayout,
        peaks: FloatArray,
        *,
        frame_length: int,
        exponent: float,
        level_emphasis: float,
        scale_count: int,
    ) -> None:
        energies, tiles = np.ascontiguousarray(energies), layout.tiles
        tile_sums = energies.reshape(len(energies), -1).sum(axis=1).astype(float)
        means = tiles.compute_sum(tile_sums) / (layout.counts * energies.shape[1]) + _MIN_ENERGY
        self._factors = tiles.repeat_values((1 / means).astype(np.float32))[:, None, None]
        self._fine_energies, self._coarse_energies = np.split(
            energies, [count_contours("fine", frame_length)], axis=1
        )
        self._log_gains = np.log(means * peaks**2 + _MIN_ENERGY).astype(np.float32)[:, None]
        self._layout, self._exponent, self._scale_count = layout, exponent, scale_count
        weights = np.ones(len(layout.lanes))
        if level_emphasis:
            deviations = layout.compute_std(self._level) + pooling.MIN_DEVIATION
            z = layout.subtract_mean(self._level) / layout.repeat_values(deviations)
            weights = np.exp(level_emphasis * z.clip(-4, 4))
        weights /= layout.repeat_values(layout.compute_sum(weights))
        self._frames = pooling.WeightedFrames(
            layout.lanes[layout.starts], layout.counts, layout.build_tiles([weights]).ravel()
        )

    def pool(self, name: str) -> Array:
        """Return each recording's features: for each of `list_statistics`, every contour."""
        return np.asarray(getattr(self, f"_pool_{name}")().reshape(len(self._log_gains), -1))

    def _pool_spectrum(self) -> Array:
        return np.hstack([self._fine_moments[:, 0] + self._log_gains, self._fine_moments[:, 1]])

    def _pool_spectral_shape(self) -> Array:
        means = self._fine_moments[:, 0]
        return np.asarray(means - means.mean(axis=1, keepdims=True))

    def _pool_cepstra(self) -> Array:
        moments = pooling.compute_moments(self._cepstra, self._frames)
        moments[:, 0, :1] += self._log_gains * np.sqrt(self._fine_tiles.shape[1])
        step_power = pooling.compute_differences(self._cepstra, self._frames, 1)[:, 0]
        return np.hstack([moments, step_power])

    def _pool_cepstral_dynamics(self) -> Array:
        cepstra = self._cepstra[:_DYNAMIC_CEPSTRUM_COUNT]
        statistics = pooling.compute_differences(cepstra, self._frames, self._scale_count)
        power, *shapes = statistics.swapaxes(0, 1)
        return np.hstack([power, *(shape[:, :_SHAPE_SCALE_COUNT] for shape in shapes)])

    def _pool_dynamics(self) -> Array:
        return self._differences[:, 0]

    def _pool_transients(self) -> Array:
        return self._differences[:, 1:, :_SHAPE_SCALE_COUNT]

    def _pool_quantiles(self) -> Array:
        medians = self._quantiles[:, pooling.QUANTILES.index(0.5)]
        return np.asarray(self._quantiles - medians.mean(axis=1)[:, None, None])

    def _pool_quantile_gaps(self) -> Array:
        return np.asarray(np.log(self._quantiles[:, 1:] - self._quantiles[:, :-1] + 0.05))

    def _pool_level_profile(self) -> Array:
        orders = self._layout.pad_rows(self._level).argsort(kind="stable")
        means = pooling.compute_part_means(self._coarse, self._frames, orders, _LEVEL_PART_COUNT)
        return np.asarray(means - means.mean(axis=2).mean(axis=1)[:, None, None])

    def _pool_time_profile(self) -> Array:
        counts = self._layout.counts
        orders = np.tile(np.arange(counts.max()), (len(counts), 1))
        means = pooling.compute_part_means(self._coarse, self._frames, orders, _TIME_PART_COUNT)
        return np.asarray(means - means.mean(axis=1, keepdims=True))

    def _compress_energies(self, energies: Float32Array) -> Float32Array:
        values = energies * self._factors
        values += np.float32(_RELATIVE_FLOOR)
        np.log(values, out=values)
        if self._exponent:  # NumPy vectorises `log` and `exp`, but not `power`.
            values *= self._exponent
            np.exp(values, out=values)
            values -= 1
            values /= self._exponent
        return values

    @cached_property
    def _fine_tiles(self) -> Float32Array:
        return self._compress_energies(self._fine_energies)

    @cached_property
    def _coarse_tiles(self) -> Float32Array:
        return self._compress_energies(self._coarse_energies)

    @cached_property
    def _level(self) -> FloatArray:
        return np.asarray(self._coarse_tiles.sum(axis=1).take(self._layout.lanes), float)

    @cached_property
    def _coarse(self) -> Float32Array:
        return _join_tiles(self._coarse_tiles)

    @cached_property
    def _fine_moments(self) -> Float32Array:
        return pooling.compute_moments(_join_tiles(self._fine_tiles), self._frames)

    @cached_property
    def _cepstra(self) -> Float32Array:
        return _join_tiles(_build_dct_matrix(self._fine_tiles.shape[1]) @ self._fine_tiles)

    @cached_property
    def _differences(self) -> Float32Array:
        return pooling.compute_differences(self._coarse, self._frames, self._scale_count)

    @cached_property
    def _quantiles(self) -> Float32Array:
        return pooling.compute_quantiles(self._coarse, self._frames)


def _join_tiles(tiles: Float32Array) -> Float32Array:
    """Return (tiles, contours, WIDTH) as contiguous (contours, frames), padding included."""
    return np.ascontiguousarray(tiles.swapaxes(0, 1)).reshape(tiles.shape[1], -1)


@cache
def _build_dct_matrix(band_count: int) -> Float32Array:
    matrix: FloatArray = dct(np.eye(band_count), norm="ortho", axis=0)
    return matrix[:_CEPSTRUM_COUNT].astype(np.float32)
