"""The family, frequency band and time scale of each output column of a front end."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from evofeat.problems.numerics.array_types import FloatArray, IndexArray

DIMENSIONS = ("family", "band", "time_scale")
UNASSIGNED = frozendict(band="no single band", time_scale="no single scale")

# Fractions of the Nyquist frequency: octaves at the bottom, and about half octaves above.
_BAND_EDGES = np.array([0, 1, 2, 4, 8, 12, 16, 24, 32, 48, 64]) / 64
_MAX_BANDS_PER_COLUMN = 4  # A column that spans more, such as a cepstrum, has no single band.
_TIME_SCALE_EDGES = np.array([0, 1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100, np.inf])
_FAMILY_PATTERNS = frozendict(
    {
        "modulation": r"modulation\d",
        "cepstra": r"(^|_)c\d+_|mfcc",
        "voice quality": r"voic|harmonic|jitter|shimmer|hnr|h1-",
        "pitch": r"pitch|accent|f0|glide",
        "formants": r"^f[123]",
        "level": r"energy|level|loudness|lengthl1norm",
        "timing": r"duration|rate$|active|persec",
        "spectrum": r"mls_|spec|fft|mel|lsp|zcr|spread|entropy|flatness|flux|slope|alpha|hammar",
    }
)
_SPATIAL_COLUMNS = ["low_frequency", "high_frequency", "time_scale"]


class FeatureGroup(NamedTuple):
    """Columns that are permuted together. `low` and `high` bound a band or a time scale."""

    dimension: str
    name: str
    low: float
    high: float
    columns: IndexArray


def describe_features(front_end: BaseEstimator) -> pd.DataFrame:
    """Return each column's `family`, `low_frequency`, `high_frequency` and `time_scale`.

    A front end without `describe_features` is described from its column names and its banks.
    """
    if hasattr(front_end, "describe_features"):
        return front_end.describe_features().reindex(columns=["family", *_SPATIAL_COLUMNS])
    names = [str(name) for name in front_end.get_feature_names_out()]
    table = pd.DataFrame(np.nan, names, _SPATIAL_COLUMNS)
    frequencies = table.index.str.extract(r"_(\d+)hz_", expand=False).astype(float)
    table["low_frequency"] = table["high_frequency"] = frequencies
    if banks := getattr(front_end, "banks_", None):
        table["time_scale"] = [_find_bank_time_scale(name, banks) for name in names]
    return table.assign(family=[_find_family(name) for name in names])


def _find_family(name: str) -> str:
    if layer := re.search(r"layer_?(\d+)", name):
        return f"layer {layer[1]}"
    matches = (key for key, text in _FAMILY_PATTERNS.items() if re.search(text, name.lower()))
    return next(matches, name.partition("__")[0] if "__" in name else "other")


def _find_bank_time_scale(name: str, banks: list[BaseEstimator]) -> float:
    """Return the period of a column's modulation filter, or else its bank's frame length."""
    if not (match := re.fullmatch(r"bank(\d+)_.*?(?:modulation(\d+))?", name)):
        return np.nan
    bank = banks[int(match[1]) - 1]
    if match[2] is None:
        return float(bank.window)
    weights = bank.modulation_matrix[int(match[2]) - 1]
    frequencies = bank.modulation_frequencies
    return float(1 / max(frequencies[weights.argmax()], frequencies[1]))


def group_features(description: pd.DataFrame, sample_rate: float | None) -> list[FeatureGroup]:
    """Partition the columns of `description` along each dimension that distinguishes them."""
    families = description["family"].str.replace("_", " ").to_numpy()
    low, high, time_scales = description[_SPATIAL_COLUMNS].to_numpy(float).T
    edges = _BAND_EDGES * (sample_rate / 2 if sample_rate else np.nan_to_num(high).max())
    crossed_count = ((low[:, None] < edges[1:-1]) & (edges[1:-1] < high[:, None])).sum(axis=1)
    centres = np.where(crossed_count < _MAX_BANDS_PER_COLUMN, (low + high) / 2, np.nan)
    partitions = [
        [
            FeatureGroup("family", name, np.nan, np.nan, np.flatnonzero(families == name))
            for name in dict.fromkeys(families)
        ],
        list(_bin_columns("band", centres, edges)),
        list(_bin_columns("time_scale", time_scales, _TIME_SCALE_EDGES)),
    ]
    return [group for partition in partitions if len(partition) > 1 for group in partition]


def _bin_columns(dimension: str, values: FloatArray, edges: FloatArray) -> Iterator[FeatureGroup]:
    is_missing = np.isnan(values)
    bins = np.where(is_missing, -1, np.searchsorted(edges[1:-1], values, side="right"))
    for index in np.unique(bins[~is_missing]):
        low, high = edges[index : index + 2].tolist()
        name = format_band(low, high) if dimension == "band" else format_time_scales(low, high)
        yield FeatureGroup(dimension, name, low, high, np.flatnonzero(bins == index))
    if is_missing.any():
        columns = np.flatnonzero(is_missing)
        yield FeatureGroup(dimension, UNASSIGNED[dimension], np.nan, np.nan, columns)


def format_band(low: float, high: float) -> str:
    """Format a frequency range that is given in Hz."""
    return _format_range(low, high, *((1e-3, "kHz") if high > 1000 else (1, "Hz")))


def format_time_scales(low: float, high: float) -> str:
    """Format a range of durations that is given in seconds."""
    if np.isinf(high):
        return f"over {low:g} s"
    return _format_range(low, high, *((1, "s") if high >= 1 else (1e3, "ms")))


def _format_range(low: float, high: float, factor: float, unit: str) -> str:
    if np.isnan(low):
        return ""
    bounds = dict.fromkeys(f"{float(f'{bound * factor:.3g}'):g}" for bound in (low, high))
    return f"{' to '.join(bounds)} {unit}"
