"""Coverage of the 95% interval of a difference between two cross-validated methods.

The data are those of `intervals.py`. The baseline is the same SVM on other columns, which have
half the effect. The interval should contain the difference of the two final models on new subjects.
"""

import argparse

import numpy as np
import pandas as pd
from harness import print_table
from intervals import FEATURE_COUNT, NEW_SUBJECT_COUNT, SCENARIOS, Scenario, draw_data, make_model
from sklearn import config_context

from evofeat.evaluation.folds import make_folds
from evofeat.evaluation.intervals import (
    CROSS_VALIDATION_VARIANCE_FACTOR,
    compute_difference_interval,
)
from evofeat.evaluation.metrics import compute_weighted_r2, compute_weighted_uar

RESAMPLE_COUNT = 400
DEFAULT_SCENARIOS = [
    "24 subjects, no effect",
    "24 subjects, strong",
    "200 single rows, no effect",
    "200 single rows",
    "40 subjects, regression",
]


def draw_tables(scenario: Scenario, subject_count: int, row_count: int, rng: np.random.Generator):
    X, y, subjects = draw_data(scenario, subject_count, row_count, rng)
    baseline = rng.normal(size=(subject_count, FEATURE_COUNT))[subjects] + rng.normal(size=X.shape)
    baseline[:, 0] += scenario.effect / 2 * y
    return (X, baseline), y, subjects


def simulate_run(scenario: Scenario, seed: int) -> dict[str, float]:
    rng, is_classification = np.random.default_rng(seed), scenario.class_count > 0
    tables, y, subjects = draw_tables(
        scenario, scenario.subject_count, scenario.rows_per_subject, rng
    )
    new_tables, new_y, _ = draw_tables(scenario, NEW_SUBJECT_COUNT, 1, rng)
    folds = make_folds(y, subjects, is_classification=is_classification, seed=seed).folds
    model, row_scores, new_scores = make_model(scenario), [], []
    compute_score = compute_weighted_uar if is_classification else compute_weighted_r2

    def score_rows(true, predicted):
        return (true == predicted) * 1.0 if is_classification else (true - predicted) ** 2

    for X, new_X in zip(tables, new_tables, strict=True):
        predicted = np.zeros(len(y))
        for fold in folds:
            predicted[fold.test] = model.fit(X[fold.train], y[fold.train]).predict(X[fold.test])
        row_scores.append(score_rows(y, predicted))
        new_rows = score_rows(new_y, model.fit(X, y).predict(new_X))
        new_scores.append(compute_score(new_y, new_rows, np.ones(len(new_y))))
    value, low, high, _ = compute_difference_interval(
        y,
        np.subtract(*row_scores),
        subjects,
        is_classification=is_classification,
        resample_count=RESAMPLE_COUNT,
        seed=seed,
    )
    expected = np.subtract(*new_scores)
    # Stretching the error is equivalent to removing the variance factor from the interval.
    stretched = value + np.sqrt(CROSS_VALIDATION_VARIANCE_FACTOR) * (expected - value)
    return {
        "difference": expected,
        "covered, %": 100 * (low <= expected <= high),
        "covered without the factor, %": 100 * (low <= stretched <= high),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="simulations per scenario")
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=DEFAULT_SCENARIOS)
    arguments = parser.parse_args()
    with config_context(assume_finite=True, skip_parameter_validation=True):
        summaries = {
            name: pd.DataFrame(
                simulate_run(SCENARIOS[name], seed) for seed in range(arguments.runs)
            ).mean()
            for name in arguments.scenarios
        }
    print_table(f"{arguments.runs} runs per scenario", pd.DataFrame(summaries).T)
