"""CPU time, peak memory and score of the default models on large synthetic float32 tables."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from harness import build_parser, print_table

from evofeat.classifiers import make_classifier, make_regressor

TEST_ROW_COUNT = 5000
LATENT_COUNT = 12
BATCH_ROWS = 2000


def generate_table(row_count: int, column_count: int, class_count: int, seed: int) -> tuple:
    """Return noisy mixtures of latent variables and a non-linear target (0 classes: continuous)."""
    design, rng = np.random.default_rng(0), np.random.default_rng(seed)
    mixing = design.normal(size=(LATENT_COUNT, column_count)) / np.sqrt(LATENT_COUNT)
    hidden = design.normal(size=(LATENT_COUNT, 16)) / np.sqrt(LATENT_COUNT)
    latent = rng.normal(size=(row_count, LATENT_COUNT))
    X = rng.standard_normal((row_count, column_count), np.float32)
    for start in range(0, row_count, BATCH_ROWS):
        X[start : start + BATCH_ROWS] += latent[start : start + BATCH_ROWS] @ mixing
    outputs = np.sin(1.5 * latent @ hidden + 1) @ design.normal(size=(16, max(class_count, 1)))
    outputs += rng.normal(size=outputs.shape) / 2 - outputs.mean(axis=0)
    return X, outputs.argmax(axis=1) if class_count else outputs[:, 0]


def measure_fit(row_count: int, column_count: int, class_count: int, is_exact: bool) -> dict:
    model = make_classifier(calibrate=not is_exact) if class_count else make_regressor()
    if is_exact:
        (model[-1] if class_count else model[-1].regressor).set_params(max_exact_rows=row_count)
    X, y = generate_table(row_count, column_count, class_count, 1)
    start = time.process_time()
    model.fit(X, y)
    return {
        "CPU seconds": time.process_time() - start,
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
        "accuracy or R2 %": 100
        * model.score(*generate_table(TEST_ROW_COUNT, column_count, class_count, 2)),
    }


def main() -> None:
    parser = build_parser(__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[10_000, 20_000, 100_000])
    parser.add_argument("--exact-rows", type=int, nargs="*", default=[20_000])
    parser.add_argument("--columns", type=int, default=2500)
    parser.add_argument("--classes", type=int, default=4, help="0 for regression")
    arguments = parser.parse_args()
    runs = [(rows, False) for rows in arguments.rows] + [
        (rows, True) for rows in arguments.exact_rows
    ]
    results = {}
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:  # Separates the memory peaks.
        for row_count, is_exact in runs:
            task = pool.submit(
                measure_fit, row_count, arguments.columns, arguments.classes, is_exact
            )
            results[row_count, "exact, uncalibrated" if is_exact else "default"] = task.result()
    print_table(
        f"{arguments.columns} columns, {arguments.classes} classes", pd.DataFrame(results).T
    )


if __name__ == "__main__":
    main()
