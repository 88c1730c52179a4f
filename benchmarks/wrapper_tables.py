"""The tables and the sklearn-genetic-opt baseline of the wrapper benchmarks."""

import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
lazy from sklearn_genetic import GAFeatureSelectionCV

from evofeat import IS09Features, load_corpus
from evofeat.data.tables.loader import read_table
from evofeat.problems.selection.wrapper.dataset import make_inner_splits

FILES = {
    "EmoDB ARFF": "emodb_IS09.arff",
    "Madelon": "madelon.mat",
    "Isolet": "Isolet.mat",
    "colon": "colon.mat",
    "tablets": "tablets.csv",
    "GAMETES 2-way": "gametes_2way_1000.csv",
    "GAMETES heterogeneity": "gametes_heterogeneity.csv",
    "parity": "parity5_5.csv",
}
REGRESSION_TABLES = {"tablets"}
CORPORA = {"EmoDB": "emodb", "RAVDESS": "ravdess", "nEMO": "nemo"}


@cache
def load_benchmark_table(data: Path, name: str):
    """Return X, the class indices or regression targets, and speakers or None."""
    if name == "40 classes":  # 10 rows each; the centres differ in 100 of 1,000 columns.
        rng, y = np.random.default_rng(0), np.arange(400) % 40
        X = rng.normal(size=(400, 1000))
        X[:, :100] += rng.normal(size=(40, 100))[y]
        return X, y, None
    if FILES.get(name, "").endswith(".csv"):
        frame = pd.read_csv(data / "tables" / FILES[name])
        return frame.drop(columns="target").to_numpy(float), frame["target"].to_numpy(), None
    if name in FILES:
        table = read_table(data / "tables" / FILES[name])
        X, y, groups = table.X.to_numpy(float), table.y, table.groups
    else:
        corpus = load_corpus(data / "corpora" / CORPORA[name])
        X = IS09Features().transform(corpus.recordings)
        y, groups = corpus.labels["emotion"], corpus.labels["speaker"]
    return X, np.unique(y, return_inverse=True)[1], None if groups is None else np.array(groups)


def fit_genetic_peer(X, y, groups, estimator, max_features, generations):
    """Fit sklearn-genetic-opt on evofeat's inner splits. It creates 100 masks per generation."""
    peer = GAFeatureSelectionCV(
        estimator,
        cv=make_inner_splits(y, groups),
        scoring="balanced_accuracy",
        population_size=50,
        generations=generations,
        max_features=max_features,
        verbose=False,
        random_state=0,
        n_jobs=1,
    )
    with warnings.catch_warnings(action="ignore"):  # about speakers who lack a class
        return peer.fit(X, y)
