"""Banks of triangular filters, as plain matrices."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import dct

from evofeat.problems.numerics.array_types import (
    FloatArray,
)

TINY = 1e-12  # Keeps the log of an empty band finite; far below 16-bit quantization noise.


@dataclass(frozen=True)
class Bank:
    """Filters whose outputs are `band_weights * log(matrix @ power + floor)`.

    `matrix @ power` is equation 1 of Vignolo et al.
    """

    matrix: FloatArray  # (filters, bins)
    peaks: FloatArray  # (filters,), Hz
    band_weights: FloatArray  # (filters,)
    floor: FloatArray | float = TINY

    def projection(self, n_cepstra: int) -> FloatArray:
        """Return the (cepstra, filters) matrix that weights log energies and takes their DCT."""
        return _build_dct_matrix(len(self.matrix))[:n_cepstra] * self.band_weights


def build_triangular_filters(
    peaks: FloatArray, frequencies: FloatArray, widths: FloatArray | float = 1.0
) -> FloatArray:
    """Return (filters, bins) unit-height triangles, each spanning its two adjacent `peaks`.

    The outer filters end at the first and last of `frequencies`. `widths` scales the distance
    from a peak to its edges. A filter that covers no bin is assigned the nearest bin.
    """
    gaps = np.maximum(np.diff(np.concatenate([frequencies[:1], peaks, frequencies[-1:]])), 1e-9)
    offsets = frequencies - peaks[:, None]
    half_widths = np.where(offsets < 0, (widths * gaps[:-1])[:, None], (widths * gaps[1:])[:, None])
    matrix: FloatArray = np.maximum(1 - np.abs(offsets) / half_widths, 0)
    empty_filters = np.flatnonzero(matrix.max(axis=1) < 1e-9)
    matrix[empty_filters, np.abs(offsets[empty_filters]).argmin(axis=1)] = 1
    return matrix


def convert_mel_to_hertz(position: ArrayLike, max_frequency: float) -> FloatArray:
    """Convert mel positions in [0, 1] to Hz, where position 1 is `max_frequency`."""
    return np.asarray(700 * ((1 + max_frequency / 700) ** np.asarray(position) - 1))


def mel_bank(frequencies: FloatArray, n_filters: int) -> Bank:
    """Return `n_filters` filters equally spaced on 2595 log10(1 + f / 700), at `frequencies`.

    This is the MFCC baseline of Vignolo et al., section 2.2.
    """
    peaks = convert_mel_to_hertz(np.arange(1, n_filters + 1) / (n_filters + 1), frequencies[-1])
    return Bank(build_triangular_filters(peaks, frequencies), peaks, np.ones(n_filters))


@cache
def _build_dct_matrix(size: int) -> FloatArray:
    return np.asarray(dct(np.eye(size), norm="ortho", axis=0))
