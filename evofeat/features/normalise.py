"""Per-speaker normalisation, and validation of its assumptions."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from evofeat.algorithms.errors import InputError
from evofeat.formatting import format_items
from evofeat.problems.numerics.array_types import Array, FloatArray, IndexArray

MIN_RECORDINGS = 8  # With 4, the sampling error of a speaker's mean can outweigh the benefit.
MAX_CONFOUNDING = 0.25  # Mutual information of speaker and label, over the label entropy.
_PRIOR_RECORDINGS = 8  # Pseudo-count of the pooled variance in each speaker's variance.


class SpeakerNormaliser(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Standardise each speaker's features by that speaker's own mean and deviation.

    No labels are used, so it applies to new speakers, given enough recordings of each. Those
    recordings must span the classes: if a speaker is always angry, anger is what is removed.
    Each speaker's variance is shrunk towards the pooled within-speaker variance of the training
    data, because few recordings give a noisy estimate.

    `fit` and `transform` both need `groups`, and request them under metadata routing.

    Parameters
    ----------
    min_recordings : int, default=8
        Minimum number of recordings per speaker.

    Attributes
    ----------
    variance_ : ndarray of shape (n_features,)
        The variance within speakers of the training data.
    """

    _saved = ("variance_",)
    __metadata_request__fit: ClassVar = {"groups": True}
    __metadata_request__transform: ClassVar = {"groups": True}

    def __init__(self, *, min_recordings: int = MIN_RECORDINGS) -> None:
        self.min_recordings = min_recordings

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Estimate the within-speaker variance. With class labels `y`, check for confounding."""
        features = validate_data(self, X, dtype=np.float64)
        speakers = self._group_rows_by_speaker(features, groups)
        if y is not None and np.asarray(y).dtype.kind != "f":
            _check_class_coverage(y, np.asarray(groups))
        pooled = sum(len(rows) * features[rows].var(axis=0) for rows in speakers) / len(features)
        # Rounding leaves a constant column a tiny variance, which must not be amplified.
        is_constant = np.sqrt(pooled) <= 1e-12 * np.abs(features).max(axis=0)
        self.variance_ = np.where(is_constant, 1.0, pooled)
        return self

    def transform(self, X: ArrayLike, groups: ArrayLike | None = None) -> FloatArray:
        """Normalise each speaker's rows of `X` by those same rows."""
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float64, reset=False)
        normalised = np.empty_like(features)
        for rows in self._group_rows_by_speaker(features, groups):
            normalised[rows] = self._standardize_rows(features[rows], features[rows])
        return np.asarray(normalised)

    def fit_transform(
        self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> FloatArray:
        """Fit, then normalise each speaker's rows."""
        return self.fit(X, y, groups).transform(X, groups)

    def transform_speaker(self, X: ArrayLike, reference: ArrayLike) -> FloatArray:
        """Normalise rows of one speaker by `reference`, other rows of the same speaker."""
        check_is_fitted(self)
        features, reference_rows = (
            validate_data(self, rows, dtype=np.float64, reset=False) for rows in (X, reference)
        )
        _check_recording_counts(np.full(len(reference_rows), "the reference"), self.min_recordings)
        return self._standardize_rows(features, reference_rows)

    def _standardize_rows(self, features: Array, reference: Array) -> FloatArray:
        speaker_weight = len(reference) / (len(reference) + _PRIOR_RECORDINGS)
        variance = speaker_weight * reference.var(axis=0) + (1 - speaker_weight) * self.variance_
        return np.asarray((features - reference.mean(axis=0)) / np.sqrt(variance))

    def _group_rows_by_speaker(self, features: Array, groups: ArrayLike | None) -> list[IndexArray]:
        if groups is None:
            raise InputError(
                "SpeakerNormaliser needs the speaker of each row. Pass groups=; a Pipeline "
                "forwards it after sklearn.set_config(enable_metadata_routing=True)."
            )
        speakers = np.asarray(groups)
        check_consistent_length(features, speakers)
        _check_recording_counts(speakers, self.min_recordings)
        names, index = np.unique(speakers, return_inverse=True)
        return [np.flatnonzero(index == i) for i in range(len(names))]


def check_normalisable(y: ArrayLike, speakers: ArrayLike | None) -> None:
    """Raise `InputError` unless every speaker has enough recordings, spread over the classes."""
    if speakers is None:
        raise InputError(
            "Normalising by speaker needs to know the speakers, and they cannot be the target. "
            "Give a speaker column (--groups or --pattern), or do not normalise."
        )
    _check_class_coverage(y, np.asarray(speakers))
    _check_recording_counts(np.asarray(speakers), MIN_RECORDINGS)


def _check_recording_counts(speakers: Array, minimum: int) -> None:
    names, counts = np.unique(speakers, return_counts=True)
    if undersized := [
        f"{name} has {n}" for name, n in zip(names, counts, strict=True) if n < minimum
    ]:
        raise InputError(
            f"Normalising by speaker needs at least {minimum} recordings of each speaker, but "
            f"{format_items(undersized)}."
        )


def _check_class_coverage(y: ArrayLike, speakers: Array) -> None:
    names, rows = np.unique(speakers, return_inverse=True)
    classes, columns = np.unique(np.asarray(y), return_inverse=True)
    counts = np.zeros((len(names), len(classes)))
    np.add.at(counts, (rows, columns), 1)
    message = (
        "Normalising by speaker is unsound here: it removes the class differences "
        "unless each speaker's recordings span the classes"
    )
    class_counts = np.count_nonzero(counts, axis=1)
    incomplete = [
        f"{name} has {n}"
        for name, n in zip(names, class_counts, strict=True)
        if 2 * n <= len(classes)
    ]
    if incomplete:
        raise InputError(
            f"{message}. Of {len(classes)} classes, these speakers have at most half: "
            f"{format_items(incomplete)}."
        )
    joint_probabilities = counts / counts.sum()
    entropy = entr(joint_probabilities.sum(axis=0)).sum()
    mutual_information = (
        entropy + entr(joint_probabilities.sum(axis=1)).sum() - entr(joint_probabilities).sum()
    )
    if len(classes) > 1 and mutual_information > MAX_CONFOUNDING * entropy:
        raise InputError(
            f"{message} in similar proportions. Here the speaker gives "
            f"{mutual_information / entropy:.0%} of the information in the labels; "
            f"the limit is {MAX_CONFOUNDING:.0%}."
        )
