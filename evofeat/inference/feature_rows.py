"""The output rows of `extract`."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator

from evofeat.algorithms.parallel import map_threads
from evofeat.inference.rows import RowSource
from evofeat.models.transformers import Scaler
from evofeat.outputs import format_number_rows
from evofeat.pipelines import flatten_pipeline
from evofeat.preprocessing import TableEncoder


def generate_feature_rows(source: RowSource) -> Iterator[list[object]]:
    """Yield the keys and feature values of each row of `source`."""
    for batch in source:
        for key, values in zip(batch.keys, np.asarray(batch.features).tolist(), strict=True):
            yield [*key, *values]


def generate_csv_rows(source: RowSource, n_jobs: int | None) -> Iterator[list[object]]:
    """Like `generate_feature_rows`, but the values are formatted for `stream_csv`, in parallel."""
    for batch in source:
        features = np.asarray(batch.features)
        parts = np.array_split(features, min(effective_n_jobs(n_jobs), len(features)))
        texts = chain.from_iterable(map_threads(format_number_rows, parts, n_jobs))
        for key, text in zip(batch.keys, texts, strict=True):
            yield [*key, text]


def get_feature_steps(pipeline: BaseEstimator) -> list[BaseEstimator]:
    """Return the steps of `pipeline` without its predictor and the scalers just before that."""
    steps = flatten_pipeline(pipeline)
    if hasattr(steps[-1], "predict"):
        steps.pop()
        while isinstance(steps[-1], TableEncoder | Scaler):
            steps.pop()
    return steps
