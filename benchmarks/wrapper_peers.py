"""The selectors that the wrapper is compared with, and a disk cache of their selections.

Each takes `(X, y, is_classification, size, seed)` and returns `size` column indices, best first.
"""

import json
import warnings
from importlib.metadata import version

import numpy as np
import pandas as pd
from harness import time_job
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import RFE
from sklearn.linear_model import Ridge, RidgeClassifier, lars_path
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC, l1_min_c
lazy import mrmr
lazy from boruta import BorutaPy
lazy from skrebate import MultiSURF


def select_by_multisurf(X, y, is_classification, size, seed):
    return MultiSURF(size, n_jobs=1).fit(X, y).top_features_[:size]


def select_by_boruta(X, y, is_classification, size, seed):
    """Use the settings of Boruta's README. Ties in its ranking are broken by mean importance."""
    forest = make_forest(is_classification, max_depth=5)
    boruta = BorutaPy(forest, n_estimators="auto", random_state=seed).fit(X, y)
    return np.lexsort((-np.nanmean(boruta.importance_history_, axis=0), boruta.ranking_))[:size]


def select_by_mrmr(X, y, is_classification, size, seed):
    select = mrmr.mrmr_classif if is_classification else mrmr.mrmr_regression
    return select(pd.DataFrame(X), pd.Series(y), size, n_jobs=1, show_progress=False)


def select_by_l1(X, y, is_classification, size, seed):
    """Weaken the L1 penalty of a lasso or a linear SVM until `size` columns have a coefficient."""
    X = StandardScaler().fit_transform(X)
    if not is_classification:
        path = lars_path(X, y - y.mean(), method="lasso", max_iter=20 * size)[2]
        step = np.argmax(np.minimum(np.count_nonzero(path, axis=0), size))
        return np.argsort(-np.abs(path[:, step]), kind="stable")[:size]
    for inverse_penalty in l1_min_c(X, y) * 1.3 ** np.arange(1, 30):
        model = LinearSVC("l1", C=inverse_penalty, class_weight="balanced", random_state=seed)
        importances = np.abs(model.fit(X, y).coef_).sum(axis=0)
        if np.count_nonzero(importances) >= size:
            break
    return np.argsort(-importances, kind="stable")[:size]


def select_by_forest(X, y, is_classification, size, seed):
    forest = make_forest(is_classification, max_features="sqrt", random_state=seed)
    return np.argsort(-forest.fit(X, y).feature_importances_, kind="stable")[:size]


def select_by_rfe(X, y, is_classification, size, seed):
    """Eliminate with a ridge model: 2% of the columns at a time, and the last of them singly."""
    X, selected = StandardScaler().fit_transform(X), np.arange(X.shape[1])
    model = RidgeClassifier(0.5 * len(y), class_weight="balanced") if is_classification else Ridge()
    for target_size, step in (4 * size, 0.02), (size, 1):
        if target_size < len(selected):
            elimination = RFE(model, n_features_to_select=target_size, step=step)
            selected = selected[elimination.fit(X[:, selected], y).support_]
    return selected


def make_forest(is_classification, **settings):
    if is_classification:
        return RandomForestClassifier(class_weight="balanced", **settings)
    return RandomForestRegressor(**settings)


# name: (function, distribution, whether the result depends on the seed)
PEERS = {
    "MultiSURF": (select_by_multisurf, "skrebate", False),
    "Boruta": (select_by_boruta, "Boruta", True),
    "mRMR": (select_by_mrmr, "mrmr-selection", False),
    "L1": (select_by_l1, "scikit-learn", False),
    "forest": (select_by_forest, "scikit-learn", True),
    "RFE": (select_by_rfe, "scikit-learn", False),
}


def run_peer(name, X, y, is_classification, size, seed, *, cache, data_key, compute=True):
    """Return a peer's `columns` and `cpu` seconds, or None if not cached and `compute` is false.

    `cache` is a directory or None. `data_key` identifies the table and the fold.
    """
    select, distribution, is_random = PEERS[name]
    seed *= is_random
    path = cache and cache / f"{data_key} {name} {version(distribution)} {size} {seed}.json"
    if path and path.exists():
        return json.loads(path.read_text())
    if not compute:
        return None
    with warnings.catch_warnings(action="ignore"):
        timing = time_job(lambda: select(X, y, is_classification, min(size, X.shape[1]), seed))
    result = {"columns": list(map(int, timing.value)), "cpu": timing.cpu}
    if path:
        cache.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(result))
    return result
