"""The result of every corpus reader."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import pandas as pd

from evofeat.data.audio import AudioError, Recording, RecordingFailure, Segment


@dataclass(eq=False)
class Corpus:
    """Recordings and their labels, as returned by `load_corpus`.

    Attributes
    ----------
    name : str
        The name of the directory or manifest.
    recordings : list
        The value to pass as `X`: paths, or `Segment`s where the labels have times.
    labels : DataFrame
        One row per recording. All values are text; a missing label is NaN.
    origin : str
        The source of the labels.
    notes : list of str
        What was normalised or omitted while reading.
    problems : list of RecordingFailure
        The recordings whose file name does not match the pattern or naming scheme.
    label_files : list of Path
        The files that the labels were read from.
    """

    name: str
    recordings: list[Recording] = field(repr=False)
    labels: pd.DataFrame = field(repr=False)
    origin: str
    notes: list[str] = field(default_factory=list)
    problems: list[RecordingFailure] = field(default_factory=list, repr=False)
    label_files: list[Path] = field(default_factory=list, repr=False)

    def __len__(self) -> int:
        return len(self.recordings)

    @property
    def paths(self) -> list[Path]:
        """The file of each recording."""
        return [
            Path(str(recording.path if isinstance(recording, Segment) else recording))
            for recording in self.recordings
        ]

    def without(self, problems: Sequence[RecordingFailure]) -> Self:
        """Return a copy that omits some recordings, with a note for each.

        Parameters
        ----------
        problems : sequence of RecordingFailure
            The recordings to omit. If that is all of them, `AudioError` is raised.
        """
        omitted = {problem.index for problem in problems}
        indices = [index for index in range(len(self)) if index not in omitted]
        if not indices:
            raise AudioError(list(problems), "No usable recording remains.")
        return replace(
            self,
            recordings=[self.recordings[index] for index in indices],
            labels=self.labels.iloc[indices].reset_index(drop=True),
            notes=[*self.notes, *(f"Skipped {problem}" for problem in problems)],
            problems=[],
        )
