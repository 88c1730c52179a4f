"""Static and dynamic features of the cepstral, pitch and voicing contours."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evofeat.problems.filterbank import kernels
from evofeat.problems.filterbank.cepstra import pack_banks
from evofeat.problems.filterbank.kernels import Dynamics, Filters, Scratch, write_contour_statistics
from evofeat.problems.filterbank.modulation.analysis import get_cell_edges
from evofeat.problems.filterbank.modulation.encoding import (
    MODULATION_FREQUENCIES,
    N_BANDS,
    ModulationBank,
)
from evofeat.problems.filterbank.modulation.prosody import STEP
from evofeat.problems.filterbank.spectra import Spectra
from evofeat.problems.numerics.array_types import (
    FloatArray,
)
from evofeat.problems.numerics.simd import WIDTH

N_CEPSTRA = 16
N_DYNAMIC = 10  # Cepstra with trend and modulation features.
N_SHAPED = 6  # Cepstra with skewness and kurtosis features, which are noisy at higher orders.
_EPSILON = 1e-4  # Keeps the statistics of a constant contour finite and above rounding noise.


def build_lag_spectrum() -> FloatArray:
    """Return the (modulation frequencies, lags) matrix from an autocorrelation to its spectrum.

    The lags are tapered by a Hann window's own autocorrelation, so no power is negative.
    """
    hann, lags = np.hanning(WIDTH + 2)[1:-1], np.arange(WIDTH)
    taper = np.correlate(hann, hann, "full")[WIDTH - 1 :] / (hann @ hann)
    cosines = np.cos(2 * np.pi * STEP * MODULATION_FREQUENCIES[:, None] * lags)
    return np.asarray(cosines * taper * np.where(lags > 0, 2, 1))


def pack_modulation_banks(banks: Sequence[ModulationBank]) -> tuple[Filters, Dynamics]:
    """Convert banks with equal framing to the kernels' float32 arrays."""
    starts = get_cell_edges(banks[0].framing)[:-1]
    filters = pack_banks(
        [replace(bank, matrix=bank.matrix[:, starts]) for bank in banks], N_CEPSTRA
    )
    emphasis = np.array([bank.emphasis for bank in banks], np.float32)
    spectrum = build_lag_spectrum()
    lags = np.array([bank.modulation_matrix @ spectrum for bank in banks], np.float32)
    return filters, Dynamics(emphasis, lags, N_DYNAMIC)


def compute_contour_features(spectra: Spectra, filters: Filters, dynamics: Dynamics) -> FloatArray:
    """Return float32 (banks, recordings, features), in the order of `get_contour_names`."""
    shape = len(filters.matrix), len(spectra), 2 + N_CEPSTRA, kernels.POWERS + N_BANDS
    sums, scratch = np.zeros(shape, np.float32), Scratch.allocate(filters, spectra.n_frames)
    arrays = spectra.power, spectra.tracks, spectra.first_tiles, spectra.n_frames
    write_contour_statistics(*arrays, filters, dynamics, scratch, sums)
    shaped, dynamic = sums[:, :, : 2 + N_SHAPED], sums[:, :, : 2 + N_DYNAMIC]
    variance, step = shaped[..., kernels.VARIANCE] + _EPSILON, shaped[..., kernels.STEP2] + _EPSILON
    parts = [
        sums[..., kernels.MEAN : kernels.CONTRAST + 1],
        shaped[..., kernels.THIRD] / (variance * np.sqrt(variance)),
        np.log(shaped[..., kernels.STEP4] / step**2 + 1),
        dynamic[..., kernels.LINEAR : kernels.CUBIC + 1],
        np.log(np.maximum(dynamic[..., kernels.POWERS :], 0) + _EPSILON),
    ]
    return np.concatenate([part.reshape(*sums.shape[:2], -1) for part in parts], axis=2)


def get_contour_names() -> list[str]:
    """Return the column names of `compute_contour_features`."""
    all_contours = ["pitch", "voicing", *(f"c{i}" for i in range(N_CEPSTRA))]
    shaped, dynamic = all_contours[: 2 + N_SHAPED], all_contours[: 2 + N_DYNAMIC]
    parts = [
        (all_contours, ["mean", "contrast"]),
        (shaped, ["skew"]),
        (shaped, ["step_log_kurtosis"]),
        (dynamic, ["linear_trend", "quadratic_trend", "cubic_trend"]),
        (dynamic, [f"modulation{band}" for band in range(1, N_BANDS + 1)]),
    ]
    return [f"{c}_{name}" for contours, names in parts for c in contours for name in names]
