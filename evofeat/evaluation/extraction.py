"""Extraction of fixed features, shared between the folds and pipelines of a comparison."""

import time
from dataclasses import replace

from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from evofeat.data.audio import map_audio
from evofeat.evaluation.inputs import Examples, select_rows
from evofeat.evaluation.trials import Trial
from evofeat.fingerprint import compute_fingerprint
from evofeat.fitting import is_fixed_transformer
from evofeat.pipelines import flatten_pipeline
from evofeat.problems.numerics.array_types import Array


def extract_fixed_features(
    trials: list[Trial], y: Array, core_count: int
) -> tuple[list[Trial], list[float]]:
    """Return `trials` with each fixed first step applied, and the seconds that each one took.

    A fixed step is still fitted on each trial's training rows, where it chooses the same sample
    rate as the front end that it is the baseline of. It then transforms all examples once per
    distinct fitted state, which usually means once.
    """
    extractors: dict[tuple[str, int], tuple[BaseEstimator, str]] = {}
    outputs: dict[str, tuple[Examples, float]] = {}
    step_keys: dict[int, str] = {}
    prepared, durations = [], []
    for trial in trials:
        step, seconds = flatten_pipeline(trial.pipeline)[0], 0.0
        if is_fixed_transformer(step):
            if id(step) not in step_keys:
                step_keys[id(step)] = compute_fingerprint(step)
            key = step_keys[id(step)], 0 if isinstance(step, FrozenEstimator) else id(trial.fold)
            if key not in extractors:
                extractors[key] = _fit_extractor(step, trial, y, core_count)
            extractor, state = extractors[key]
            if state not in outputs:
                start_time = time.perf_counter()
                outputs[state] = extractor.transform(trial.X), time.perf_counter() - start_time
            features, seconds = outputs[state]
            trial = replace(trial, X=features, extractor=extractor)
        prepared.append(trial)
        durations.append(seconds)
    return prepared, durations


def _fit_extractor(
    step: BaseEstimator, trial: Trial, y: Array, core_count: int
) -> tuple[BaseEstimator, str]:
    """Return a clone of `step` fitted on the training rows, and the fingerprint of its state."""
    extractor = clone(step)
    if "n_jobs" in extractor.get_params(deep=False):
        extractor.set_params(n_jobs=core_count)
    extractor.fit(select_rows(trial.X, trial.train), y[trial.train])
    return extractor, compute_fingerprint(FrozenEstimator(extractor))


def decode_recordings(trials: list[Trial], core_count: int) -> list[Trial]:
    """Return `trials` with samples in place of paths, for workers that cannot read the files."""
    recordings = next((trial.X for trial in trials if trial.extractor is None), None)
    if not isinstance(recordings, list):
        return trials
    decoded = map_audio(lambda samples, rate: (samples, rate), recordings, None, n_jobs=core_count)
    return [replace(trial, X=decoded) if trial.X is recordings else trial for trial in trials]
