"""The base class of `MelCepstra` and `SplineCepstra`, which differ only in their filter bank."""

from collections.abc import Sequence

import numpy as np

from evofeat.algorithms.errors import InputError, check_integer
from evofeat.data.audio import Recording, compute_feature_batches
from evofeat.features.base import ResamplingTransformer
from evofeat.problems.filterbank.banks import Bank
from evofeat.problems.filterbank.cepstra import (
    compute_cepstral_features,
    get_cepstral_names,
    pack_banks,
)
from evofeat.problems.filterbank.spectra import Framing, compute_speech_spectra
from evofeat.problems.numerics.array_types import (
    FloatArray,
)
from evofeat.problems.numerics.signals import Signal


class CepstralTransformer(ResamplingTransformer):
    """Statistics of the cepstra and log energy of the active frames, for one filter bank."""

    default_rate = 8000
    n_filters: int
    n_cepstra: int
    variances: bool

    @property
    def frequencies_(self) -> FloatArray:
        """The frequency of each column of `bank_`, in Hz."""
        return self._build_framing().frequencies

    @property
    def bank_(self) -> FloatArray:
        """The (filters, bins) matrix that is applied to each frame's power spectrum."""
        return self._build_bank().matrix

    @property
    def peaks_(self) -> FloatArray:
        """The frequency at which each filter peaks, in Hz."""
        return self._build_bank().peaks

    def transform(self, X: Sequence[Recording]) -> FloatArray:
        """Return (recordings, 2 * `n_cepstra` + 3) features; `n_cepstra` + 3 without variances."""
        framing, filters = self._build_framing(), pack_banks([self._build_bank()], self.n_cepstra)

        def compute_rows(signals: list[Signal]) -> FloatArray:
            spectra = compute_speech_spectra([samples for samples, _ in signals], framing)
            return np.asarray(compute_cepstral_features(spectra, filters, self.variances, 1)[0])

        return compute_feature_batches(
            compute_rows,
            X,
            self.sample_rate_,
            min_duration=self._limit_min_duration(framing.shortest),
            n_jobs=self.n_jobs,
        )

    def _build_bank(self) -> Bank:
        raise NotImplementedError

    def _build_framing(self) -> Framing:
        check_integer("n_filters", self.n_filters, 1, 512)
        check_integer("n_cepstra", self.n_cepstra, 1, 512)
        if self.n_cepstra > self.n_filters:
            raise InputError(
                f"n_cepstra must be <= n_filters ({self.n_filters}), got {self.n_cepstra}"
            )
        return Framing(self.sample_rate_)

    def _get_feature_names(self) -> list[str]:
        return get_cepstral_names(self.n_cepstra, self.variances)
