"""ModulationCepstra compared with MFCC, ComParE, its initial banks and random banks; CPU time.

Five folds keep speakers apart, and every search sees only its training fold. Each seed gives new
searches and new random banks. The folds are the same throughout.
"""

import numpy as np
import opensmile
import pandas as pd
from harness import build_parser, print_table, time_job
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from evofeat import ModulationCepstra, OpenSmileFeatures, compare, load_corpus, make_classifier
from evofeat.algorithms.parallel import limit_blas_threads
from evofeat.data.study import prepare
from evofeat.problems.filterbank.modulation.toolbox import SIGMA


def build_unevolved(study, seed=None):
    """Return the initial banks, or with a seed, banks drawn as a search's first generation is."""
    model = ModulationCepstra(generations=0).fit(study.recordings, study.y)
    if seed is not None:
        model.genes_ = np.random.default_rng(seed).normal(0, SIGMA, model.genes_.shape)
    return FrozenEstimator(model)


def build_mfcc():
    """Return the baseline with deviations in place of its variances, which is a little better."""
    mel = ModulationCepstra().baseline()
    is_variance = ["variance" in name for name in mel.get_feature_names_out()]
    return make_pipeline(
        mel, FunctionTransformer(lambda X: np.where(is_variance, abs(X) ** 0.5, X))
    )


def measure_accuracy(study, seeds, n_jobs):
    """Return the UAR and feature count of each method and seed."""
    front_ends = {
        "MFCC 0": build_mfcc(),
        "ComParE 0": OpenSmileFeatures("ComParE"),
        "start 0": build_unevolved(study),
    }
    for seed in range(seeds):
        front_ends[f"random {seed}"] = build_unevolved(study, seed)
        front_ends[f"evolved {seed}"] = ModulationCepstra(random_state=seed)
    pipelines = {name: make_pipeline(step, make_classifier()) for name, step in front_ends.items()}
    summary = compare(pipelines, study.recordings, study.y, study.groups, n_jobs=n_jobs).summary
    summary[["method", "seed"]] = [name.split() for name in summary.index]
    return summary.assign(corpus=study.name, uar=100 * summary["uar"]).reset_index(drop=True)


def measure_speed(study):
    smile = opensmile.Smile(opensmile.FeatureSet.ComParE_2016, opensmile.FeatureLevel.Functionals)
    paths, model = list(map(str, study.recordings)), ModulationCepstra(random_state=0)
    ModulationCepstra(generations=1).fit(paths, study.y).transform(paths[:1])  # loads the kernels
    jobs = {
        "opensmile, ComParE": time_job(lambda: smile.process_files(paths)),
        "fit": time_job(lambda: model.fit(paths, study.y, study.groups)),
        "transform": time_job(lambda: model.transform(paths), 3),
    }
    seconds = pd.Series({name: timing.cpu for name, timing in jobs.items()})
    return pd.DataFrame({"CPU s": seconds, "speedup over ComParE": seconds.iloc[0] / seconds})


def main():
    parser = build_parser(__doc__)
    parser.add_argument("--corpora", nargs="+", default=["emodb", "ravdess", "nemo"])
    parser.add_argument("--seeds", type=int, default=3, help="0 measures only the speed")
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    studies = [prepare(load_corpus(args.data / "corpora" / name)) for name in args.corpora]
    with limit_blas_threads():
        print_table(f"One core, {studies[0].name}", measure_speed(studies[0]))
    if not args.seeds:
        return
    results = pd.concat(measure_accuracy(study, args.seeds, args.jobs) for study in studies)
    by_seed = results.pivot_table("uar", ["method", "seed"], "corpus", sort=False)
    by_seed["mean"] = by_seed.mean(axis=1)
    print_table("UAR on unheard speakers, by seed", by_seed.round(1))
    means = by_seed.groupby("method", sort=False).mean()
    means["evolved minus this"] = means.loc["evolved", "mean"] - means["mean"]
    features = results.groupby("method")["features"].mean()
    print_table("Means", means.round(1).assign(features=features))


if __name__ == "__main__":
    main()
