"""Per-speaker normalisation of columns whose scale is a weight."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from evofeat.features.normalise import SpeakerNormaliser
from evofeat.problems.frontend.distances import CLIP_LIMIT
from evofeat.problems.numerics.array_types import Array, FloatArray


class WeightedSpeakerNormaliser(SpeakerNormaliser):
    """A `SpeakerNormaliser` that keeps the column weights of `EvolvedFrontEnd`.

    Each normalised column is clipped to ±5 and multiplied by its standard deviation in the
    training data. The parameters are those of `SpeakerNormaliser`.

    Attributes
    ----------
    scale_ : ndarray of shape (n_features,)
        The standard deviation of each training column.
    """

    _saved = ("variance_", "scale_")  # type: ignore[assignment]

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Estimate the within-speaker variance, and the scale of each column."""
        super().fit(X, y, groups)
        self.scale_ = np.std(np.asarray(X), axis=0, dtype=float)
        return self

    def _standardize_rows(self, features: Array, reference: Array) -> FloatArray:
        standardised = super()._standardize_rows(features, reference)
        return np.asarray(standardised.clip(-CLIP_LIMIT, CLIP_LIMIT) * self.scale_)
