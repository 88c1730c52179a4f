"""Feature rows for the recordings that a saved model is applied to."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from os import fspath

from sklearn.base import BaseEstimator
lazy import pandas as pd

from evofeat.algorithms.errors import InputError
from evofeat.algorithms.runtime.progress import show_progress
from evofeat.data.audio import AudioError, Recording, RecordingFailure, Segment
from evofeat.formatting import format_items
from evofeat.inference.audio_inputs import find_audio_inputs
from evofeat.inference.references import SpeakerReferences, resolve_speakers
from evofeat.inference.rows import RowBatch
from evofeat.inference.streaming import FeatureStream
from evofeat.inference.windows import plan_windows
from evofeat.models.metadata import Training
from evofeat.outputs import StrPath
from evofeat.pipelines import apply_transformers, requires_groups


class AudioRows:
    """A `RowSource` with one row for each recording or window.

    Parameters
    ----------
    steps : sequence of fitted transformers
        The model's front end, and the steps to apply after it.
    training : Training or None
        The training summary in the model file.
    sources, reference : sequence of str
        Audio files, directories and manifests: the inputs, and the reference recordings that a
        model with a `SpeakerNormaliser` requires.
    window, hop : float or None
        See `plan_windows`.
    pattern, encoding : str or None
        See `load_corpus`.
    group_column : str or None
        The label column, or "file", that gives `RowBatch.groups`.
    n_jobs : int or None
        The number of cores.
    notify : callable
        Called with each message for the user.
    """

    def __init__(
        self,
        steps: Sequence[BaseEstimator],
        training: Training | None,
        sources: Sequence[str],
        *,
        reference: Sequence[str],
        window: float | None,
        hop: float | None,
        pattern: str | None,
        encoding: str | None,
        group_column: str | None,
        n_jobs: int | None,
        notify: Callable[[str], object],
    ) -> None:
        windowing = plan_windows(training, window, hop)
        normaliser_index = next(
            (index for index, step in enumerate(steps) if requires_groups(step)), len(steps)
        )
        has_normaliser = normaliser_index < len(steps)
        _check_reference_option(has_normaliser, reference)
        find_inputs = partial(
            find_audio_inputs, pattern=pattern, encoding=encoding, with_speakers=has_normaliser
        )
        inputs, references = find_inputs(sources, group_column=group_column), find_inputs(reference)
        for note in dict.fromkeys(inputs.notes + references.notes):
            notify(f"Note: {note}")

        self.input_files: Sequence[StrPath] = inputs.files + references.files
        self.failures: list[RecordingFailure] = []
        self._notify = notify
        self._groups = inputs.groups
        self._novelty = training.novelty if training else None
        self._steps_before_normaliser = steps[1:normaliser_index]
        self._steps_after_normaliser = steps[normaliser_index + 1 :]
        self._stream = FeatureStream(steps[0], inputs.recordings, windowing, n_jobs)
        self._references = None
        if has_normaliser:
            speakers = resolve_speakers(
                inputs.speakers + references.speakers, inputs.recordings + references.recordings
            )
            self._speakers = speakers[: len(inputs.recordings)]
            self._references = self._read_references(
                steps[normaliser_index], references.recordings, speakers[len(inputs.recordings) :]
            )

        split_files = self._stream.split_files
        if split_files and window is None:
            notify(
                f"Splitting {format_items(split_files)} into windows of {windowing.length:g} s, "
                "the median duration of the training recordings; --window 0 disables this."
            )
        has_times = split_files or window or any(isinstance(r, Segment) for r in inputs.recordings)
        self.key_columns = ["file", "start", "end"] if has_times else ["file"]

    def __iter__(self) -> Iterator[RowBatch]:
        completed_count = 0
        with show_progress("Recordings", len(self._stream.recordings)) as advance:
            for windows, features in self._stream:
                is_far = self._novelty.is_far(features) if self._novelty else None
                features = apply_transformers(self._steps_before_normaliser, features)
                if self._references:
                    speakers = [self._speakers[window.recording_index] for window in windows]
                    features = self._references.normalise_features(features, speakers)
                features = apply_transformers(self._steps_after_normaliser, features)
                keys = [self._get_key(window.segment) for window in windows]
                groups = self._groups and [self._groups[w.recording_index] for w in windows]
                yield RowBatch(keys, features, is_far, groups or None)
                advance(windows[-1].recording_index + 1 - completed_count)
                completed_count = windows[-1].recording_index + 1
        if self._stream.silent_window_count:
            self._notify(f"Skipped {self._stream.silent_window_count:,} silent windows.")
        self.failures += self._stream.failures

    def _get_key(self, segment: Segment) -> list[object]:
        return [fspath(segment.path), segment.start, segment.end][: len(self.key_columns)]

    def _read_references(
        self, normaliser: BaseEstimator, recordings: list[Recording], speakers: list[str]
    ) -> SpeakerReferences:
        required_speakers = sorted(set(self._speakers))
        if len({*speakers, *required_speakers}) == 1:
            self._notify("Treating all recordings and references as one speaker.")
        indices = [index for index, speaker in enumerate(speakers) if speaker in required_speakers]
        if not indices:
            raise InputError(f"--reference has no recordings of {format_items(required_speakers)}.")
        # Overlapping windows would count the same audio as several references.
        windowing = self._stream.windowing
        stream = FeatureStream(
            self._stream.front_end,
            [recordings[index] for index in indices],
            replace(windowing, hop=max(windowing.hop, windowing.length)),
            self._stream.n_jobs,
        )
        batches = list(stream)
        if stream.failures:
            raise AudioError(stream.failures, "Repair them, or remove them from --reference.")
        features = pd.concat(
            pd.DataFrame(apply_transformers(self._steps_before_normaliser, batch_features))
            for _, batch_features in batches
        )
        row_speakers = [
            speakers[indices[window.recording_index]]
            for windows, _ in batches
            for window in windows
        ]
        return SpeakerReferences(normaliser, features, row_speakers, required_speakers)


def _check_reference_option(has_normaliser: bool, reference: Sequence[str]) -> None:
    if has_normaliser and not reference:
        raise InputError(
            "This model normalises by speaker, so it needs --reference: recordings of each speaker "
            "that cover the classes. They need no labels, and may be the input files."
        )
    if reference and not has_normaliser:
        raise InputError("This model does not normalise by speaker, so it takes no --reference.")
