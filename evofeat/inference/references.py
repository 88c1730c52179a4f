"""Normalisation of new recordings by reference recordings of the same speakers."""

from collections.abc import Sequence

import numpy as np
lazy import pandas as pd

from evofeat.algorithms.errors import InputError
from evofeat.data.column_names import normalise_text
from evofeat.formatting import format_items
from evofeat.inference.rows import Features
lazy from evofeat.features.normalise import SpeakerNormaliser

_UNNAMED_SPEAKER = "the speaker"


def resolve_speakers(speakers: Sequence[str | None], recordings: Sequence[object]) -> list[str]:
    """Return each recording's speaker, with one spelling per speaker.

    If fewer than two speakers are named, all recordings are assigned to one speaker. Otherwise a
    recording whose speaker is None raises `InputError`.
    """
    spellings = {normalise_text(name): name for name in speakers if name is not None}
    if len(spellings) < 2:
        return [next(iter(spellings.values()), _UNNAMED_SPEAKER)] * len(speakers)
    unassigned = [
        str(recording) for recording, name in zip(recordings, speakers, strict=True) if name is None
    ]
    if unassigned:
        raise InputError(
            f"There are several speakers, and the speaker of {format_items(unassigned)} is "
            "unknown. List the files in a manifest with a speaker column, or pass --pattern."
        )
    return [spellings[normalise_text(name or "")] for name in speakers]


class SpeakerReferences:
    """The reference features of each of `required_speakers`, for a fitted `normaliser`.

    `speakers` has the speaker of each row of `features`. Duplicate rows count once. Raises
    `InputError` if a required speaker has fewer than `normaliser.min_recordings` rows.
    """

    def __init__(
        self,
        normaliser: SpeakerNormaliser,
        features: Features,
        speakers: Sequence[str],
        required_speakers: Sequence[str],
    ) -> None:
        self._normaliser = normaliser
        frame, row_speakers = pd.DataFrame(features), np.asarray(speakers)
        self._rows = {
            speaker: frame[row_speakers == speaker].drop_duplicates()
            for speaker in required_speakers
        }
        shortfalls = [
            f"{speaker} has {len(rows)}"
            for speaker, rows in self._rows.items()
            if len(rows) < normaliser.min_recordings
        ]
        if shortfalls:
            raise InputError(
                f"--reference must give each speaker at least {normaliser.min_recordings} distinct "
                f"recordings that cover the classes, but {', '.join(shortfalls)}."
            )

    def normalise_features(self, features: Features, speakers: Sequence[str]) -> Features:
        """Return `features` with each row normalised by the references of its speaker."""
        normalised = np.empty(np.shape(features))
        for speaker in set(speakers):
            mask = np.asarray(speakers) == speaker
            normalised[mask] = self._normaliser.transform_speaker(
                features[mask], self._rows[speaker]
            )
        if isinstance(features, pd.DataFrame):
            return pd.DataFrame(normalised, columns=features.columns)
        return normalised
