"""Both default selectors on a tall, a wide and a sparse table: CPU time and peak memory.

The tables are noise, except for 20 columns in which the centres of four classes differ. In the
sparse table, of density 0.1%, each of those is non-zero mostly in one class.
"""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
from harness import build_parser, print_table, time_job
from scipy import sparse

from evofeat import SPEASelector, WrapperSelector
from evofeat.algorithms.parallel import limit_blas_threads

N_INFORMATIVE = 20


def make_table(n_rows, n_features):
    generator = np.random.default_rng(0)
    X, y = generator.normal(size=(n_rows, n_features)), np.arange(n_rows) % 4
    X[:, :N_INFORMATIVE] += generator.normal(0, 0.7, (4, N_INFORMATIVE))[y]
    return X, y


def make_sparse_table(n_rows, n_features):
    generator, y = np.random.default_rng(0), np.arange(n_rows) % 4
    rates = np.where(y[:, None] == np.arange(N_INFORMATIVE) % 4, 0.1, 0.01)
    informative = generator.random(rates.shape) < rates
    noise = sparse.random_array((n_rows, n_features - N_INFORMATIVE), density=0.001, rng=generator)
    return sparse.hstack([informative, noise], "csr"), y


TABLES = {
    "tall": partial(make_table, 50_000, 1_000),
    "wide": partial(make_table, 200, 50_000),
    "sparse": partial(make_sparse_table, 20_000, 100_000),
}


def measure_fit(selector, X, y):
    tracemalloc.start()  # Tracing slows Python, so time is measured in a second fit.
    selector.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "CPU s": time_job(lambda: selector.fit(X, y)).cpu,
        "peak MiB": peak / 2**20,
        "chosen": selector.support_.sum(),
        "informative": selector.support_[:N_INFORMATIVE].sum(),
    }


def main() -> None:
    parser = build_parser(__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    args = parser.parse_args()
    rows = {}
    for selector in SPEASelector(random_state=0), WrapperSelector(random_state=0):
        selector.fit(*make_table(200, 300))  # Warm up imports and compiled kernels.
        for name in args.tables:
            X, y = TABLES[name]()
            rows[type(selector).__name__, "{:,} x {:,}".format(*X.shape)] = measure_fit(
                selector, X, y
            )
    print_table("One fit on one core", pd.DataFrame(rows).T)


if __name__ == "__main__":
    with limit_blas_threads():
        main()
