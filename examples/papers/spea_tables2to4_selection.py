"""Sidorov et al., Tables 2 to 4: selectors of IS09 features for emotion, speaker and gender."""

import pandas as pd
from common import load_corpora, make_parser, save_table
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evofeat import (
    GainRatioSelector,
    GASelector,
    IS09Features,
    ParetoEnsembleClassifier,
    RandomSelector,
    SPEASelector,
    compare,
    make_classifier,
)

parser = make_parser(__doc__)
parser.add_argument("--tasks", nargs="+", help="by default the target, speaker and gender")
parser.add_argument(
    "--ridge-ga",
    action="store_true",
    help="score the GA's masks by ridge, not by 600 MLPs per fold",
)
args = parser.parse_args()

network = make_classifier("mlp", None)
inner_cv = StratifiedShuffleSplit(1, test_size=0.25, random_state=args.seed)
budget = {"population_size": 4, "generations": 1} if args.quick else {}
ga = GASelector(**budget) if args.ridge_ga else GASelector(network, cv=inner_cv, **budget)
# All masks vote, so the selector needs no network to choose one.
spea = SPEASelector.paper(estimator=None, **budget)
igr = GainRatioSelector(network, cv=inner_cv, sizes=[39, 78] if args.quick else None)
pipelines = {
    "Baseline": network,
    "PCA": make_pipeline(PCA(0.99), network),
    "PCA, scaled": make_pipeline(StandardScaler(), PCA(0.99), network),
    "IGR": make_pipeline(igr, network),
    "GA, ridge" if args.ridge_ga else "GA": make_pipeline(ga, network),
    "SPEA": ParetoEnsembleClassifier(spea, network),
    "Random": ParetoEnsembleClassifier(RandomSelector(spea), network),
}

for corpus in load_corpora(args):
    X = IS09Features(16000, n_jobs=args.jobs).transform(corpus.recordings).astype("float32")
    for task in args.tasks or [args.target, "speaker", "gender"]:
        if task not in corpus.labels or corpus.labels[task].nunique() < 2:
            print(f"{corpus.name} has fewer than two classes of {task}; skipped.")
            continue
        # The paper's folds are stratified and ignore speakers, so no groups are given.
        result = compare(
            pipelines,
            X,
            corpus.labels[task],
            folds=2 if args.quick else 6,
            random_state=args.seed,
            n_jobs=args.jobs,
        )
        scores = (100 * result.per_fold["macro_f1"]).groupby("method", sort=False)
        table = pd.DataFrame({"macro F1": scores.mean(), "SD of folds": scores.std()})
        table["features"] = result.summary["features"]
        save_table(args, table, f"spea_tables2to4_{corpus.name}_{task}", digits=2)
