"""Cepstral statistics per recording, for a batch of filter banks."""

from collections.abc import Sequence
from itertools import pairwise, starmap

import numpy as np
from joblib import effective_n_jobs

from evofeat.algorithms.parallel import map_threads
from evofeat.problems.filterbank.banks import Bank
from evofeat.problems.filterbank.kernels import Filters, Scratch, write_cepstral_moments
from evofeat.problems.filterbank.spectra import Spectra
from evofeat.problems.numerics.array_types import (
    FloatArray,
)


def pack_banks(banks: Sequence[Bank], n_cepstra: int) -> Filters:
    """Convert banks of equal shape to the kernels' float32 arrays."""
    matrix = np.array([bank.matrix for bank in banks], np.float32)
    is_nonzero = matrix > 0
    first_bins = is_nonzero.argmax(axis=2)
    spans = np.stack([first_bins, first_bins + is_nonzero.sum(axis=2)], axis=2)
    floor = np.array([np.broadcast_to(bank.floor, len(bank.matrix)) for bank in banks], np.float32)
    projection = np.array([bank.projection(n_cepstra) for bank in banks], np.float32)
    return Filters(matrix, spans, floor, projection)


def _compute_moments(spectra: Spectra, filters: Filters, n_jobs: int | None) -> FloatArray:
    """Run `write_cepstral_moments` on one chunk of recordings per thread."""

    def compute_chunk(chunk: slice) -> FloatArray:
        tiles, frames = spectra.first_tiles[chunk], spectra.n_frames[chunk]
        bank_count, cepstrum_count, _ = filters.projection.shape
        out = np.empty((bank_count, len(frames), 2, cepstrum_count))
        scratch = Scratch.allocate(filters, frames)
        write_cepstral_moments(spectra.power, spectra.tracks, tiles, frames, filters, scratch, out)
        return out

    if n_jobs == 1:
        return compute_chunk(slice(None))
    # Chunks are balanced by tile count, because durations vary with speaker and class.
    tile_bounds = np.linspace(0, len(spectra.power), effective_n_jobs(n_jobs) + 1)
    bounds = np.unique(np.searchsorted(spectra.first_tiles, tile_bounds))
    return np.concatenate(
        map_threads(compute_chunk, starmap(slice, pairwise(bounds)), n_jobs), axis=1
    )


def compute_cepstral_features(
    spectra: Spectra, filters: Filters, variances: bool = True, n_jobs: int | None = None
) -> FloatArray:
    """Return (banks, recordings, features), in the order of `get_cepstral_names`.

    Implements the feature extraction of Vignolo et al., figure 3 and section 4.2.
    """
    moments = _compute_moments(spectra, filters, n_jobs)
    summary = np.broadcast_to(spectra.summary, (len(moments), *spectra.summary.shape))
    return np.concatenate([moments[:, :, 0], summary, *[moments[:, :, 1]] * variances], axis=2)


def get_cepstral_names(n_cepstra: int, variances: bool) -> list[str]:
    """Return the column names of `compute_cepstral_features`."""
    names = [f"c{i}_mean" for i in range(n_cepstra)]
    names += ["log_energy_mean", "log_energy_min", "log_energy_max"]
    return names + [f"c{i}_variance" for i in range(n_cepstra)] * variances
