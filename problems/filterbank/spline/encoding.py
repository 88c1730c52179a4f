"""Decoding of eight genes into a filter bank (Vignolo et al., sections 3.1 and 3.2).

The genes are y1, delta, sigma and rho of the position spline, then g1..g4 of the gain spline.
"""

from collections.abc import MutableSequence, Sequence
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.interpolate import CubicSpline

from evofeat.problems.filterbank.banks import Bank, build_triangular_filters
from evofeat.problems.numerics.array_types import (
    FloatArray,
)

type Gain = Literal["log", "energy"]

MARGIN = 0.1  # Parameter a of section 3.1: the inner knots lie in [a, 1 - a].
LOW = (MARGIN, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
HIGH = (1 - MARGIN, 1 - 2 * MARGIN, 3.0, 3.0, 1.0, 1.0, 1.0, 1.0)


def position_curve(genes: Sequence[float], x: ArrayLike) -> FloatArray:
    """Evaluate the position spline of `genes` at `x` (Vignolo et al., section 3.1, spline I).

    It is the clamped cubic through (0, 0), (1/3, y1), (2/3, y2) and (1, 1), without repair.
    """
    y1, delta, sigma, rho = genes[:4]
    y2 = min(y1 + delta, 1 - MARGIN)
    return np.asarray(_build_position_basis()(x) @ np.array([0, y1, y2, 1, sigma, rho]))


def gain_curve(genes: Sequence[float], x: ArrayLike) -> FloatArray:
    """Evaluate the gain spline of `genes` at `x` (Vignolo et al., section 3.2, spline II).

    It is the natural cubic through g1..g4, clipped to [0, 1].
    """
    return np.clip(evaluate_natural_spline(genes[4:], x), 0, 1)


def evaluate_natural_spline(values: Sequence[float] | FloatArray, x: ArrayLike) -> FloatArray:
    """Return the natural cubic through two or more `values` spread evenly over [0, 1]."""
    if not np.any(values):  # As in every mel bank, which then need not import `CubicSpline`.
        return np.zeros(np.shape(x))
    return np.asarray(_build_natural_basis(len(values))(x) @ np.asarray(values))


@cache
def _build_position_basis() -> CubicSpline:
    """Return the basis functions: a spline is linear in its knot values and end slopes."""
    end_slopes = (1, np.eye(6)[4]), (1, np.eye(6)[5])
    return CubicSpline(np.linspace(0, 1, 4), np.eye(4, 6), bc_type=end_slopes)


@cache
def _build_natural_basis(n_knots: int) -> CubicSpline:
    return CubicSpline(np.linspace(0, 1, n_knots), np.eye(n_knots), bc_type="natural")


def spline_bank(
    genes: Sequence[float], frequencies: FloatArray, n_filters: int, gain: Gain = "log"
) -> Bank:
    """Return the `n_filters` filters that `genes` encode, on FFT bins at `frequencies` (Hz).

    The peaks follow equation 2 of Vignolo et al., scaled to half the sample rate. With
    `gain="energy"`, as in section 3.2, a gain scales a band's energy; after the log that is an
    offset, which standardization removes. With `gain="log"` it weights the log energy.
    """
    x = np.arange(1, n_filters + 1) / (n_filters + 1)
    # Equation 2. Most curves overshoot or are not monotonic, so they are clipped and sorted.
    peaks = np.sort(np.clip(position_curve(genes, x), 0, 1)) * frequencies[-1]
    matrix, gains = build_triangular_filters(peaks, frequencies), gain_curve(genes, x)
    if gain == "energy":
        return Bank(matrix * gains[:, None], peaks, np.ones(n_filters))
    return Bank(matrix, peaks, gains)


def clip_genes[Genes: MutableSequence[float]](individual: Genes) -> Genes:
    """Clip each gene to its bounds, in place."""
    for i, (low, high) in enumerate(zip(LOW, HIGH, strict=True)):
        individual[i] = min(max(individual[i], low), high)
    return individual
