"""WrapperSelector's subsets compared with other selectors', by held-out score.

Every selector sees only the training rows of five outer folds, which keep speakers apart. The final
model is always the default RBF SVM, and the score is balanced accuracy or R², pooled over the
folds. The folds are fixed, so that the peers without randomness run once; seeds vary the searches.
"""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import build_parser, print_table
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold
from wrapper_peers import PEERS, run_peer
from wrapper_tables import CORPORA, FILES, REGRESSION_TABLES, load_benchmark_table

from evofeat import WrapperSelector, make_classifier, make_regressor
from evofeat.algorithms.parallel import limit_blas_threads
from evofeat.selectors.base import NoSignalWarning

N_FOLDS = 5


def select_with_wrapper(args, name, fold, X, y, groups, seed, **settings):
    task = "regression" if name in REGRESSION_TABLES else "classification"
    selector = WrapperSelector(task=task, max_features=args.size, random_state=seed, **settings)
    return selector.fit(X, y, groups).get_support(indices=True)


def select_with_peer(args, name, fold, X, y, groups, seed, peer):
    settings = {"cache": args.cache, "data_key": f"{name} {fold}", "compute": not args.cached_only}
    result = run_peer(peer, X, y, name not in REGRESSION_TABLES, args.size, seed, **settings)
    return result and result["columns"]


def cross_validate_selector(select, args, name, seed):
    """Return the score and the mean size, or NaN if a fold has no selection."""
    X, y, groups = load_benchmark_table(args.data, name)
    is_regression = name in REGRESSION_TABLES
    outer = (KFold if is_regression else StratifiedKFold)(N_FOLDS, shuffle=True, random_state=0)
    splits = list((outer if groups is None else GroupKFold(N_FOLDS)).split(X, y, groups))
    expected, predicted, sizes = [], [], []
    for fold, (train, test) in enumerate(splits[: args.folds]):
        train_groups = None if groups is None else groups[train]
        selected = select(args, name, fold, X[train], y[train], train_groups, seed)
        if selected is None:
            return {"score": np.nan, "columns": np.nan}
        model = make_regressor() if is_regression else make_classifier()
        predicted.extend(model.fit(X[train][:, selected], y[train]).predict(X[test][:, selected]))
        expected.extend(y[test])
        sizes.append(len(selected))
    score = (r2_score if is_regression else balanced_accuracy_score)(expected, predicted)
    return {"score": 100 * score, "columns": np.mean(sizes)}


def main() -> None:
    parser = build_parser(__doc__)
    parser.add_argument("--size", type=int, default=16, help="the maximum number of columns")
    parser.add_argument("--tables", nargs="+", choices=[*FILES, *CORPORA], default=list(FILES))
    parser.add_argument("--folds", type=int, default=N_FOLDS, help="run only the first folds")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--peer-seeds", type=int, default=1)
    parser.add_argument("--cache", type=Path, help="a directory for the peers' selections")
    parser.add_argument("--cached-only", action="store_true", help="skip peers that are not cached")
    args = parser.parse_args()
    methods = {
        "WrapperSelector": select_with_wrapper,
        "generations=0": partial(select_with_wrapper, generations=0),
    } | {peer: partial(select_with_peer, peer=peer) for peer in args.peers}
    results = pd.DataFrame(
        {"table": name, "method": method} | cross_validate_selector(select, args, name, seed)
        for name in args.tables
        for method, select in methods.items()
        for seed in range(args.peer_seeds if method in PEERS else args.seeds)
    )
    for value, title in [("score", "Held-out score, %"), ("columns", "Columns used")]:
        table = results.pivot_table(value, "method", "table", sort=False)
        print_table(title, table.assign(mean=table.mean(axis=1, skipna=False)).round(1))


if __name__ == "__main__":
    with limit_blas_threads(), warnings.catch_warnings(action="ignore", category=NoSignalWarning):
        main()
