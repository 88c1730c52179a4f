"""`EvolvedFrontEnd` on held-out groups, beside its start, random search and its peers.

All methods share scikit-learn's `GroupKFold(5)`, and every search sees only its training fold.
MiniRocket needs aeon, which caps scikit-learn's version: `pip install --no-deps aeon`.
"""

import random
from functools import partial

import numpy as np
import pandas as pd
import soxr
from deap import tools
from harness import build_parser, print_table, time_interleaved
from sklearn.linear_model import RidgeClassifierCV
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
lazy from aeon.transformations.collection.convolution_based import MiniRocket

import evofeat
from evofeat import EvolvedFrontEnd, ModulationCepstra, make_classifier, make_regressor
from evofeat.algorithms import ea_averaged, seeded
from evofeat.algorithms.parallel import limit_blas_threads
from evofeat.data.audio import read_audio
from evofeat.data.audio.cache import cache_recordings
from evofeat.data.study import prepare
from evofeat.problems.frontend import SignalScale, make_front_end_toolbox
from evofeat.problems.frontend.operators import normalise_genes

CORPORA = ["lombardgrid", "sprsound", "circor", "bonn", "emodb", "ravdess", "nemo", "fsdd"]
SEARCHES = {"evolved", "random search", "ModulationCepstra"}
METHODS = [
    "evolved",
    "start",
    "random search",
    "ModulationCepstra",
    "ComParE",
    "MiniRocket",
    "MFCC",
]
MAX_MINIROCKET_LENGTH = 16_000  # Samples. Longer clips are decimated to bound the cost.


class RandomSearchFrontEnd(EvolvedFrontEnd):
    """The best of as many independent random front ends as the evolution evaluates."""

    def _evolve(self, search, signals, target, groups):
        scale = SignalScale.measure(signals)
        toolbox = make_front_end_toolbox(signals, target, groups, task=self.task, seed=search.seed)
        with seeded(search.seed):
            population = toolbox.population(self.population_size)
        toolbox.register("mutate", redraw_front_end, list(population[0]), scale)
        ea_averaged(population, toolbox, 0, 1, self.generations, seed=search.seed)
        return dict(tools.selBest(population, 1)[0])


def redraw_front_end(start, scale, individual):
    """Replace `individual` by the start with random weights and, one time in four, a new block."""
    rng = np.random.default_rng(random.getrandbits(64))
    spread = rng.uniform(0.5, 2)
    by_family = {block.family: rng.lognormal(sigma=spread) for block, _ in start}
    genes = normalise_genes(
        (block, weight * by_family[block.family] * rng.lognormal(sigma=spread))
        for block, weight in start
    )
    if rng.random() < 0.25:
        genes.append((start[rng.integers(len(start))][0].draw(scale, rng), rng.uniform(0.05, 0.5)))
    individual[:] = genes
    return (individual,)


def compute_fixed_features(method, signals):
    """Return the features of a method that learns nothing, or the clips for MiniRocket."""
    if method == "ComParE":
        return evofeat.OpenSmileFeatures("ComParE").transform(signals)
    if method == "MFCC":
        return EvolvedFrontEnd(sample_rate=signals[0][1]).baseline().transform(signals)
    length = int(np.median([len(samples) for samples, _ in signals]))
    clips = np.array([np.resize(samples, length) for samples, _ in signals])
    if length > MAX_MINIROCKET_LENGTH:
        clips = soxr.resample(clips.T, length, MAX_MINIROCKET_LENGTH).T
    return np.ascontiguousarray(clips[:, None])


def build_model(method, seed, task):
    """Return the front end, or None for precomputed features, and the final model."""
    make_svm = partial(make_classifier, calibrate=False)  # No fitted threshold.
    make_model = make_svm if task == "classification" else make_regressor
    match method:
        case "evolved" | "start" | "random search":
            cls = RandomSearchFrontEnd if method == "random search" else EvolvedFrontEnd
            budget = {"generations": 0} if method == "start" else {}
            return cls(task=task, random_state=seed, **budget), make_model(scale=False)
        case "ModulationCepstra":
            return ModulationCepstra(random_state=seed), make_model()
        case "MiniRocket":
            ridge = RidgeClassifierCV(np.logspace(-3, 3, 10), class_weight="balanced")
            return None, make_pipeline(StandardScaler(with_mean=False), ridge)
    return None, make_model()


def score_method(method, seed, signals, y, groups, task):
    """Return UAR in percent, or R², pooled over the folds."""
    predicted = np.empty_like(y)
    is_fixed = build_model(method, seed, task)[0] is None
    features = compute_fixed_features(method, signals) if is_fixed else None
    if method == "MiniRocket":  # Its thresholds are fitted without labels, which favours it.
        features = MiniRocket(random_state=seed).fit_transform(features)
    for train, test in GroupKFold(5).split(y, groups=groups):
        front_end, model = build_model(method, seed, task)
        if is_fixed:
            train_features, test_features = features[train], features[test]
        else:
            train_signals = [signals[row] for row in train]
            train_features = front_end.fit_transform(train_signals, y[train], groups[train])
            test_features = front_end.transform([signals[row] for row in test])
        predicted[test] = model.fit(train_features, y[train]).predict(test_features)
    if task == "regression":
        return r2_score(y, predicted)
    return 100 * balanced_accuracy_score(y, predicted)


def measure_accuracy(study, methods, seed_count, continuous_target):
    """Yield one record for each method and seed."""
    y, task, is_labelled = np.asarray(study.y), "classification", np.ones(len(study.y), bool)
    if continuous_target:
        y = pd.to_numeric(study.labels[continuous_target], errors="coerce").to_numpy(float)
        task, is_labelled = "regression", ~np.isnan(y)
    rows = np.flatnonzero(is_labelled)
    signals = [read_audio(study.recordings[row]) for row in rows]
    with cache_recordings():
        for method in methods:
            for seed in range(seed_count if method in SEARCHES else 1):
                score = score_method(method, seed, signals, y[rows], study.groups[rows], task)
                print(f"{study.name}, {method}, seed {seed}: {score:.3f}", flush=True)
                yield {"corpus": study.name, "method": method, "seed": seed, "score": score}


def measure_speed(study, round_count, with_compare):
    """Return the median CPU seconds of each job, from the files."""
    data = study.recordings, study.y, study.groups
    jobs = {}
    for front_end in (EvolvedFrontEnd(random_state=0), ModulationCepstra(random_state=0)):
        name = type(front_end).__name__
        jobs[f"{name}.fit"] = partial(front_end.fit, *data)
        jobs[f"{name}.transform"] = partial(front_end.transform, study.recordings)
    if with_compare:
        jobs["ComParE"] = partial(evofeat.OpenSmileFeatures("ComParE").transform, study.recordings)
    return pd.Series(
        {name: timing.cpu for name, timing in time_interleaved(jobs, round_count).items()}
    )


def main():
    parser = build_parser(__doc__)
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--regress", metavar="COLUMN", help="a continuous target, such as weight")
    parser.add_argument("--speed", type=int, metavar="ROUNDS", help="measure speed instead")
    args = parser.parse_args()
    studies = (prepare(evofeat.load_corpus(args.data / "corpora" / name)) for name in args.corpora)
    with limit_blas_threads():
        if args.speed:
            columns = {
                s.name: measure_speed(s, args.speed, "ComParE" in args.methods) for s in studies
            }
            print_table("CPU seconds on one core", pd.DataFrame(columns))
            return
        records = pd.DataFrame(
            [*measure_accuracy(s, args.methods, args.seeds, args.regress) for s in studies]
        )
    print_table("Mean over seeds", records.pivot_table("score", "method", "corpus", sort=False))


if __name__ == "__main__":
    main()
