"""Base classes of the audio transformers."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import soxr
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from evofeat.algorithms.errors import check_integer
from evofeat.data.audio import Recording, Samples
from evofeat.data.bandwidth import (
    MAX_SAMPLE_RATE,
    MIN_SAMPLE_RATE,
    WIDEBAND_SPEECH_RATE,
    choose_sample_rate,
)
from evofeat.problems.numerics.array_types import (
    Array,
)

_MIN_SAMPLES = 1440  # 30 ms at 48 kHz. At higher rates, shorter recordings are accepted.


class AudioTransformer(TransformerMixin, BaseEstimator):
    """A transformer whose `X` is a sequence of file paths or of `(samples, rate)` pairs."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.one_d_array = True
        tags.input_tags.string = True
        return tags

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Return the name of each output column. `input_features` is ignored."""
        return np.array(self._get_feature_names(), dtype=object)

    def _get_feature_names(self) -> list[str]:
        raise NotImplementedError


class ResamplingTransformer(AudioTransformer):
    """An audio transformer that resamples to `sample_rate`, or to a rate chosen by `fit`."""

    sample_rate: int | None
    n_jobs: int | None
    default_rate: int = WIDEBAND_SPEECH_RATE
    _chosen_rate: int | None = None
    _saved_optional: tuple[str, ...] = ("sample_rate_",)

    @property
    def sample_rate_(self) -> int:
        """The analysis rate in Hz: `sample_rate`, or else the fitted rate, or else the default."""
        rate = self._chosen_rate or self.default_rate
        rate = rate if self.sample_rate is None else self.sample_rate
        check_integer("sample_rate", rate, MIN_SAMPLE_RATE, MAX_SAMPLE_RATE)
        return rate

    @sample_rate_.setter
    def sample_rate_(self, rate: int) -> None:
        self._chosen_rate = rate

    def _limit_min_duration(self, seconds: float) -> float:
        return min(seconds, _MIN_SAMPLES / self.sample_rate_)

    def _choose_sample_rate(self, X: Sequence[Recording], y: ArrayLike | None) -> int:
        if self.sample_rate is not None:
            return self.sample_rate_
        check_integer("default_rate", self.default_rate, MIN_SAMPLE_RATE, MAX_SAMPLE_RATE)
        return choose_sample_rate(X, y, default=self.default_rate, n_jobs=self.n_jobs)

    def _fit_sample_rate(self, X: Sequence[Recording], y: ArrayLike | None) -> None:
        self.sample_rate_ = self._choose_sample_rate(X, y)


class FixedAudioTransformer(ResamplingTransformer):
    """An audio transformer that learns only its rate. Before `fit` it uses its default rate."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def fit(self, X: Sequence[Recording], y: ArrayLike | None = None) -> Self:
        """Choose `sample_rate_` from the recordings `X` and targets `y`, if it was not given."""
        self._fit_sample_rate(X, y)
        return self


def upsample_low_rate(samples: Samples, sample_rate: int, min_rate: int) -> tuple[Samples, int]:
    """Return the samples and their rate, upsampled to 8 kHz if the rate is below `min_rate`."""
    if sample_rate >= min_rate:
        return samples, sample_rate
    # The extra sample restores any duration that was lost to rounding at the low rate.
    return soxr.resample(np.pad(samples, (0, 1), "edge"), sample_rate, 8000), 8000
