"""The standard openSMILE feature sets, as baselines. They need the `opensmile` extra."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from evofeat.algorithms.errors import InputError, check_choice
from evofeat.data.audio import Recording, compute_feature_rows
from evofeat.features.base import FixedAudioTransformer, upsample_low_rate
from evofeat.features.mel import MelCepstra, build_mel_baseline
from evofeat.problems.numerics.array_types import (
    Array,
    Float32Array,
    FloatArray,
)

FEATURE_SETS = frozendict(
    {
        "IS09": "IS09",
        "IS10": "IS10",
        "IS11": "IS11",
        "IS13": "IS13",
        "eGeMAPS": "eGeMAPSv02",
        "ComParE": "ComParE_2016",
    }
)
# Some sets return NaN for a shorter duration (seconds) or a lower rate (Hz).
_MIN_DURATION = 0.1
_MIN_NATIVE_RATE = 4000


class OpenSmileFeatures(FixedAudioTransformer):
    """One of openSMILE's sets of functionals. Its licence allows non-commercial use only.

    Parameters
    ----------
    feature_set : str, default="eGeMAPS"
        "IS09" (384 values), "IS10" (1,582), "IS11" (4,368), "IS13" (6,373), "eGeMAPS" (88) or
        "ComParE" (6,373).
    sample_rate : int, default=None
        Analysis rate in Hz, from 50 to 500,000. None uses 16,000, unless `fit` finds mixed
        rates or a signal above that band; see `evofeat.data.bandwidth.choose_sample_rate`.
    n_jobs : int, default=None
        Number of recordings processed in parallel.
    """

    def __init__(
        self,
        feature_set: str = "eGeMAPS",
        *,
        sample_rate: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.feature_set = feature_set
        self.sample_rate = sample_rate
        self.n_jobs = n_jobs

    def baseline(self) -> MelCepstra:
        """Return an MFCC front end with the same sample rate."""
        return build_mel_baseline(self)

    def transform(self, X: Sequence[Recording]) -> FloatArray:
        """Return (recordings, features). Each recording needs at least 0.1 s."""
        extract = partial(_extract_row, self._build_extractor())
        rows = compute_feature_rows(
            extract, X, self.sample_rate_, min_duration=_MIN_DURATION, n_jobs=self.n_jobs
        )
        return rows.astype(np.float64)

    def _get_feature_names(self) -> list[str]:
        return list(self._build_extractor().feature_names)

    def _build_extractor(self) -> Any:
        check_choice("feature_set", self.feature_set, FEATURE_SETS)
        try:
            import opensmile
        except ImportError as error:
            raise InputError(
                f"The {self.feature_set} set needs the opensmile package, whose licence is "
                "non-commercial: run `pip install opensmile`. IS09Features works without it."
            ) from error
        return opensmile.Smile(opensmile.FeatureSet[FEATURE_SETS[self.feature_set]])


def _extract_row(
    extractor: Callable[[Float32Array, int], Array], samples: Float32Array, rate: int
) -> Array:
    samples, rate = upsample_low_rate(samples, rate, _MIN_NATIVE_RATE)
    # openSMILE casts to int16, which would overflow where resampling exceeds full scale.
    return np.ravel(extractor(np.clip(samples, -1, 32767 / 32768), rate))
