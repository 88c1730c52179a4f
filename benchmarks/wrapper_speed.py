"""WrapperSelector's CPU time, per mask against sklearn-genetic-opt and per fit against MultiSURF.

Both sides are timed equally often, in turns, on one core. The GA peer fits a ridge classifier on
the same five splits, with at most 64 columns.
"""

from functools import partial

import pandas as pd
from harness import build_parser, print_table, time_interleaved
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from wrapper_peers import select_by_multisurf
from wrapper_tables import fit_genetic_peer, load_benchmark_table

from evofeat import WrapperSelector
from evofeat.algorithms.parallel import limit_blas_threads

MAX_FEATURES = 64
# name: (table, the estimator of both sides or None for our default and ridge, peer's generations)
CASES = {
    **{
        name: (name, None, 20)
        for name in ("EmoDB ARFF", "colon", "Isolet", "40 classes", "Madelon")
    },
    "both ridge": ("EmoDB ARFF", RidgeClassifier(), 4),
    "both k-NN": ("EmoDB ARFF", KNeighborsClassifier(), 4),
}


def compare_with_genetic_peer(data, name, estimator, generations, rounds):
    """Both sides create the same number of masks. Times are per distinct mask."""
    X, y, groups = load_benchmark_table(data, name)
    X = StandardScaler().fit_transform(X)
    selector = WrapperSelector(
        estimator,
        scoring=None if estimator is None else "balanced_accuracy",
        max_features=MAX_FEATURES,
        generations=2 * generations,
        random_state=0,
    )
    WrapperSelector(generations=1).fit(X, y, groups)  # Load the compiled kernels.
    peer_estimator = RidgeClassifier() if estimator is None else estimator
    jobs = {
        "peer": partial(fit_genetic_peer, X, y, groups, peer_estimator, MAX_FEATURES, generations),
        "ours": partial(selector.fit, X, y, groups),
    }
    peer, ours = time_interleaved(jobs, rounds).values()
    n_peer_masks = peer.value.fit_stats_["cross_validate_calls"]
    return {
        "peer's masks": n_peer_masks,
        "peer CPU s": peer.cpu,
        "our masks": selector.n_evaluations_,
        "our CPU s": ours.cpu,
        "ratio": (peer.cpu / n_peer_masks) / (ours.cpu / selector.n_evaluations_),
    }


def compare_with_multisurf(data, rounds):
    X, y, _ = load_benchmark_table(data, "GAMETES 2-way")
    jobs = {
        "MultiSURF": partial(select_by_multisurf, X, y, True, 2, 0),
        "WrapperSelector": lambda: WrapperSelector(random_state=0).fit(X, y).get_support(True),
    }
    jobs["WrapperSelector"]()
    timings = time_interleaved(jobs, rounds)
    rows = {name: {"CPU s": run.cpu, "columns": run.value} for name, run in timings.items()}
    print_table("GAMETES 2-way, whose true columns are 998 and 999", pd.DataFrame(rows).T)


def main() -> None:
    parser, names = build_parser(__doc__), [*CASES, "MultiSURF"]
    parser.add_argument("--cases", nargs="+", choices=names, default=names)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    for name in args.cases:
        if name == "MultiSURF":
            compare_with_multisurf(args.data, args.rounds)
        else:
            result = compare_with_genetic_peer(args.data, *CASES[name], args.rounds)
            print_table(name, pd.DataFrame([result]))


if __name__ == "__main__":
    with limit_blas_threads():
        main()
