"""Saving a model with the summary of its training data that `evofeat predict` uses."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from evofeat.data.audio import get_recording_duration, validate_recordings
from evofeat.models.files import write_model
from evofeat.models.metadata import Training
from evofeat.models.novelty import Novelty
from evofeat.outputs import StrPath
from evofeat.pipelines import accepts_audio, flatten_pipeline

_MAX_SAMPLE_SIZE = 2000  # recordings from which the quantiles are estimated


def save_trained(
    model: BaseEstimator,
    path: StrPath,
    X: object,
    *,
    target: str,
    groups: ArrayLike | None = None,
    overwrite: bool = False,
) -> None:
    """Like `save`, but also store the durations and feature ranges of the training recordings.

    With these, `evofeat predict` splits long files into windows and flags novel inputs.

    Parameters
    ----------
    model : estimator
        A fitted estimator or pipeline.
    path : path
        The file to write.
    X : recordings or table
        The data that `model` was fitted on. Of a table, nothing is stored.
    target : str
        The name of the target.
    groups : array of shape (n_samples,), default=None
        The speaker of each recording.
    overwrite : bool, default=False
        Whether to replace an existing file.
    """
    training = Training(target)
    if accepts_audio(model):
        recordings = validate_recordings(X)
        rows = np.sort(np.random.default_rng(0).permutation(len(recordings))[:_MAX_SAMPLE_SIZE])
        sample = [recordings[row] for row in rows]
        features = np.asarray(flatten_pipeline(model)[0].transform(sample), dtype=float)
        novelty = Novelty.fit(features, None if groups is None else np.asarray(groups)[rows])
        durations = [get_recording_duration(recording) for recording in sample]
        typical_duration, long_duration = np.quantile(durations, [0.5, 0.99])
        training = Training(target, typical_duration, long_duration, novelty)
    write_model(model, training, path, overwrite)
