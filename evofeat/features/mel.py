"""Mel-frequency cepstra, the baseline of every evolved bank."""

from typing import Any

from evofeat.features.base import FixedAudioTransformer, ResamplingTransformer
from evofeat.features.cepstral import CepstralTransformer
from evofeat.problems.filterbank.banks import Bank, mel_bank


class MelCepstra(CepstralTransformer, FixedAudioTransformer):
    """MFCC statistics of each recording, from Hamming frames of 30 ms every 7.5 ms.

    Parameters
    ----------
    sample_rate : int, default=None
        Analysis rate in Hz, from 50 to 500,000. None uses `default_rate`, unless `fit` finds mixed
        rates or a signal above that band; see `evofeat.data.bandwidth.choose_sample_rate`.
    n_filters : int, default=26
        Number of triangular filters.
    n_cepstra : int, default=13
        Number of cepstral coefficients, starting at c0.
    variances : bool, default=True
        Whether to append each coefficient's variance, which gives 29 features instead of 16.
    default_rate : int, default=8000
        The rate in Hz for speech when `sample_rate` is None.
    n_jobs : int, default=None
        Number of recordings processed in parallel.

    Attributes
    ----------
    sample_rate_ : int
        The analysis rate in Hz.
    bank_ : ndarray of shape (n_filters, n_bins)
        The filter weights.
    frequencies_ : ndarray of shape (n_bins,)
        The frequency of each bin, in Hz.
    peaks_ : ndarray of shape (n_filters,)
        The center frequency of each filter, in Hz.
    """

    def __init__(
        self,
        sample_rate: int | None = None,
        *,
        n_filters: int = 26,
        n_cepstra: int = 13,
        variances: bool = True,
        default_rate: int = 8000,
        n_jobs: int | None = None,
    ) -> None:
        self.sample_rate = sample_rate
        self.n_filters = n_filters
        self.n_cepstra = n_cepstra
        self.variances = variances
        self.default_rate = default_rate
        self.n_jobs = n_jobs

    def _build_bank(self) -> Bank:
        return mel_bank(self.frequencies_, self.n_filters)


def build_mel_baseline(front_end: ResamplingTransformer, **parameters: Any) -> MelCepstra:
    """Return a `MelCepstra` with `parameters` that uses the same sample rate as `front_end`."""
    return MelCepstra(
        front_end._chosen_rate if front_end.sample_rate is None else front_end.sample_rate,
        default_rate=front_end.default_rate,
        n_jobs=front_end.n_jobs,
        **parameters,
    )
