"""Calibration error, threshold effect and fit time of the default classifier on held-out groups."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import build_parser, print_table
from sklearn.datasets import make_classification
from sklearn.metrics import balanced_accuracy_score, recall_score
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC

import evofeat
from evofeat.preprocessing import ClippedScaler

CORPORA = ["bonn", "circor", "emodb", "fsdd", "lombardgrid", "nemo", "ravdess", "sprsound"]
TARGET_COLUMNS = ["label", "emotion", "digit"]
GROUP_COLUMNS = ["speaker", "actor", "subject", "segment"]
BIN_COUNT = 10


def compute_calibration_error(confidences: np.ndarray, is_correct: np.ndarray) -> float:
    """Return the expected calibration error over equal-width bins of confidence."""
    bins = np.minimum((confidences * BIN_COUNT).astype(int), BIN_COUNT - 1)
    return float(np.abs(np.bincount(bins, confidences - is_correct)).sum() / len(confidences))


def extract_features(directory: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the features, labels and groups. No search is run."""
    corpus = evofeat.load_corpus(directory)
    target, groups = (
        corpus.labels[next(name for name in names if name in corpus.labels)].to_numpy(str)
        for names in (TARGET_COLUMNS, GROUP_COLUMNS)
    )
    front_end = evofeat.ModulationCepstra(generations=0)
    return front_end.fit(corpus.recordings, target).transform(corpus.recordings), target, groups


def predict_held_out_groups(
    X: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int
) -> pd.DataFrame:
    """Return one row for each example, with the outputs of the default classifier and of `SVC`."""
    folds = []
    for train, test in GroupKFold(5, shuffle=True, random_state=seed).split(X, y, groups):
        model = evofeat.make_classifier(random_state=seed)
        model.fit(X[train], y[train], svc__groups=groups[train])
        probabilities = model.predict_proba(X[test])
        columns = {
            "true": y[test],
            "label": model.predict(X[test]),
            "svc_label": make_svc().fit(X[train], y[train]).predict(X[test]),
            "confidence": probabilities.max(axis=1),
            "is_correct": model.classes_[probabilities.argmax(axis=1)] == y[test],
        }
        folds.append(pd.DataFrame(columns))
    return pd.concat(folds)


def make_svc() -> Pipeline:
    svm = SVC(C=5, gamma="auto", class_weight="balanced")
    return make_pipeline(ClippedScaler(deviation=0.5**0.5), svm)


def summarise_predictions(rows: pd.DataFrame) -> dict[str, float]:
    return {
        "calibration error": compute_calibration_error(rows.confidence, rows.is_correct),
        "UAR": 100 * balanced_accuracy_score(rows.true, rows.label),
        "UAR of SVC": 100 * balanced_accuracy_score(rows.true, rows.svc_label),
    }


def measure_corpora(directories: list[Path], seed_count: int) -> None:
    predictions, summaries = [], {}
    for directory in directories:
        data = extract_features(directory)
        for seed in range(seed_count):
            rows = predict_held_out_groups(*data, seed)
            summaries[directory.name, seed] = summarise_predictions(rows)
            predictions.append(rows.assign(seed=seed))
    print_table("Five folds by group", pd.DataFrame(summaries).T.groupby(level=0).mean())
    errors = [
        compute_calibration_error(rows.confidence, rows.is_correct)
        for _, rows in pd.concat(predictions).groupby("seed")
    ]
    print(f"Pooled calibration error: {np.mean(errors):.3f}")


def measure_thresholds(seed_count: int) -> None:
    results = {}
    for seed in range(seed_count):
        X, y = make_classification(
            5600, 100, n_informative=8, weights=[0.9], class_sep=0.8, random_state=seed
        )
        models = {
            "SVC": make_svc(),
            "default": evofeat.make_classifier(),
            "sensitivity=0.9": evofeat.make_classifier(sensitivity=0.9),
            "specificity=0.9": evofeat.make_classifier(specificity=0.9),
        }
        for name, model in models.items():
            predicted = model.fit(X[:600], y[:600]).predict(X[600:])
            recalls = 100 * recall_score(y[600:], predicted, average=None)
            results[name, seed] = {
                "sensitivity": recalls[1], "specificity": recalls[0], "UAR": recalls.mean()
            }  # fmt: skip
    table = pd.DataFrame(results).T.groupby(level=0, sort=False).mean()
    print_table("600 x 100 training tables with 10% positives", table)


def measure_fit_times() -> None:
    results = {}
    for row_count, column_count, class_count in [(150, 10, 3), (1150, 561, 8), (1150, 2500, 8)]:
        X, y = make_classification(
            row_count, column_count, n_informative=6, n_classes=class_count, random_state=0
        )
        models = {
            "SVC": make_svc(),
            "default": evofeat.make_classifier(),
            "calibrate=False": evofeat.make_classifier(calibrate=False),
        }
        seconds = {name: [] for name in models}
        for _ in range(3):
            for name, model in models.items():
                start = time.process_time()
                model.fit(X, y).predict(X[: row_count // 4])
                seconds[name].append(time.process_time() - start)
        results[f"{row_count} x {column_count}"] = pd.DataFrame(seconds).median()
    print_table(
        "Median CPU seconds to fit, and to predict a quarter as many rows", pd.DataFrame(results).T
    )


def main() -> None:
    parser = build_parser(__doc__)
    parser.add_argument("--corpora", nargs="*", default=CORPORA, choices=CORPORA)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.corpora:
        directories = [arguments.data / "corpora" / name for name in arguments.corpora]
        measure_corpora(directories, arguments.seeds)
    measure_thresholds(5 * arguments.seeds)
    measure_fit_times()


if __name__ == "__main__":
    main()
