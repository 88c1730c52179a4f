"""Coverage of the 95% intervals, and the false-positive rate of the test against chance.

Each run draws subjects with a shared random effect, cross-validates an SVM on subject-disjoint
folds, and checks whether each interval contains the score that the SVM fitted on all of those
subjects has on many new ones. Without an effect, that score is chance.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd
from harness import print_table
from sklearn import config_context
from sklearn.svm import SVC, SVR

from evofeat.evaluation import metrics
from evofeat.evaluation.folds import make_folds
from evofeat.evaluation.intervals import Interval, compute_intervals

FEATURE_COUNT, NEW_SUBJECT_COUNT = 10, 1500


@dataclass(frozen=True)
class Scenario:
    subject_count: int
    rows_per_subject: int
    effect: float
    class_count: int = 2  # 0 is regression; with more than 2, the class varies within a subject
    prevalence: float = 0.5


SCENARIOS = {
    "24 subjects, no effect": Scenario(24, 6, 0),
    "24 subjects, weak": Scenario(24, 6, 1.5),
    "24 subjects, strong": Scenario(24, 6, 3.5),
    "100 subjects, 20% positive, no effect": Scenario(100, 3, 0, prevalence=0.2),
    "100 subjects, 20% positive": Scenario(100, 3, 2, prevalence=0.2),
    "200 single rows, no effect": Scenario(200, 1, 0),
    "200 single rows": Scenario(200, 1, 1.5),
    "10 speakers, 4 classes, no effect": Scenario(10, 20, 0, class_count=4),
    "10 speakers, 4 classes": Scenario(10, 20, 2.5, class_count=4),
    "40 subjects, regression, no effect": Scenario(40, 4, 0, class_count=0),
    "40 subjects, regression": Scenario(40, 4, 2, class_count=0),
}


def draw_data(scenario: Scenario, subject_count: int, row_count: int, rng: np.random.Generator):
    subjects = np.repeat(np.arange(subject_count), row_count)
    X = rng.normal(size=(subject_count, FEATURE_COUNT))[subjects]
    X += rng.normal(size=X.shape)
    if scenario.class_count > 2:
        y = rng.permutation(len(X)) % scenario.class_count
        X[np.arange(len(X)), y] += scenario.effect
        return X, y, subjects
    if scenario.class_count:
        y = (rng.permutation(subject_count) < scenario.prevalence * subject_count).astype(int)
    else:
        y = rng.normal(size=subject_count)
    X[:, 0] += scenario.effect * y[subjects]
    return X, y[subjects], subjects


def make_model(scenario: Scenario) -> SVC | SVR:
    gamma = 0.25 / FEATURE_COUNT  # The default classifier's, for features of variance 2.
    if scenario.class_count:
        return SVC(C=5, gamma=gamma, class_weight="balanced")
    return SVR(gamma=gamma)


def simulate_run(scenario: Scenario, seed: int) -> dict[str, tuple[Interval, float]]:
    """Return each score's interval and its value on new subjects."""
    rng, is_classification = np.random.default_rng(seed), scenario.class_count > 0
    positive = 1 if scenario.class_count == 2 else None
    model = make_model(scenario)
    X, y, subjects = draw_data(scenario, scenario.subject_count, scenario.rows_per_subject, rng)
    predicted, score = np.zeros((2, len(y)))
    for fold in make_folds(y, subjects, is_classification=is_classification, seed=seed).folds:
        predicted[fold.test] = model.fit(X[fold.train], y[fold.train]).predict(X[fold.test])
        if positive:
            score[fold.test] = model.decision_function(X[fold.test])
    rows = pd.DataFrame({"true": y, "predicted": predicted, "score": score})
    intervals = compute_intervals(
        [rows], subjects, is_classification=is_classification, positive=positive, seed=seed
    )
    model.fit(X, y)
    X, y, _ = draw_data(scenario, NEW_SUBJECT_COUNT, 1, rng)
    if positive:
        margins = model.decision_function(X)
        expected = metrics.compute_classification_scores(y, (margins > 0) * 1, positive, margins)
    elif is_classification:
        expected = metrics.compute_classification_scores(y, model.predict(X))
    else:
        expected = metrics.compute_regression_scores(y, model.predict(X))
    return {name: (interval, expected[name]) for name, interval in intervals.items()}


def summarise_runs(runs: list[dict[str, tuple[Interval, float]]]) -> dict[str, float]:
    primary = next(iter(runs[0]))
    summary = {
        "score": np.mean([run[primary][1] for run in runs]),
        "width": np.mean([run[primary][0].high - run[primary][0].low for run in runs]),
        "p < 0.05, %": 100 * np.mean([run[primary][0].p_value < 0.05 for run in runs]),
    }
    for name in runs[0]:
        is_covered = [i.low <= expected <= i.high for i, expected in (run[name] for run in runs)]
        summary[f"{name} covered, %"] = 100 * np.mean(is_covered)
    return summary


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="simulations per scenario")
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first run")
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.runs)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        summaries = {
            name: summarise_runs([simulate_run(SCENARIOS[name], seed) for seed in seeds])
            for name in arguments.scenarios
        }
    print_table(f"{arguments.runs} runs per scenario", pd.DataFrame(summaries).T)
