"""How often the default selectors find the true columns, and how often they find noise.

A run succeeds if it selects every true column and at most two others. On a table of pure noise it
succeeds if it selects one column and `signal_found_` is false. Each seed draws a new generated
table, or a new four fifths of the rows of a file.
"""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import build_parser, print_table, time_job
from wrapper_peers import PEERS, run_peer
from wrapper_tables import load_benchmark_table

from evofeat import SPEASelector, WrapperSelector
from evofeat.algorithms.parallel import limit_blas_threads
from evofeat.selectors.base import NoSignalWarning

TRUE_FILE_COLUMNS = {
    "GAMETES 2-way": [998, 999],
    "GAMETES heterogeneity": [16, 17, 18, 19],
    "parity": [1, 2, 3, 5, 7],
}


def draw_normal(rng, shape):
    return rng.normal(size=shape)


def draw_uniform(rng, shape):
    return rng.random(shape)


def draw_bits(rng, shape):
    return rng.integers(2, size=shape)


def draw_genotypes(rng, shape):
    return rng.binomial(2, rng.uniform(0.2, 0.5, shape[1]), shape)


def draw_categories(rng, shape):
    return rng.integers(5, size=shape)


def draw_correlated(rng, shape):
    return rng.normal(size=shape) + rng.normal(size=(shape[0], 5)) @ rng.normal(
        0, 0.4, (5, shape[1])
    )


def flip_labels(rng, labels, probability):
    return labels ^ (rng.random(len(labels)) < probability)


def make_parity(rng, X, probability=0.1):
    return flip_labels(rng, (X > 0).sum(axis=1) % 2 == 1, probability)


def make_mixture(rng, X):
    """Half of the rows follow one pair, and half the other."""
    pairs = np.where(rng.random((len(X), 1)) < 0.5, X[:, :2], X[:, 2:])
    return make_parity(rng, pairs, 0.15)


def make_friedman(rng, X):
    a, b, c, d, e = X.T
    return (
        10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e + rng.normal(size=len(X))
    )


def make_logistic(rng, logits):
    return logits > rng.logistic(size=len(logits))


def make_epistasis(rng, X, probability=0.3):
    return make_parity(rng, X == 1, probability)


def make_rare_class(rng, X):
    return make_logistic(rng, 1.5 * X.prod(axis=1) - 3.5)


def make_pair_and_main_effects(rng, X):
    return make_logistic(rng, 1.5 * X[:, 0] * X[:, 1] + X[:, 2:].sum(axis=1))


def make_modular_sum(rng, X):
    return (X.sum(axis=1) + (rng.random(len(X)) < 0.2)) % 5 % 4


def make_product(rng, X, deviation=1):
    return X.prod(axis=1) + rng.normal(0, deviation, len(X))


# name: (rows, columns, true columns, distribution, target as a function of the true columns)
GENERATORS = {
    "2-way XOR, continuous": (1000, 3000, 2, draw_normal, make_parity),
    "2-way, genotypes": (1600, 2000, 2, draw_genotypes, make_epistasis),
    "2-way, rare class": (2000, 500, 2, draw_normal, make_rare_class),
    "2-way, four classes": (1000, 500, 2, draw_categories, make_modular_sum),
    "2-way product, regression": (1000, 2000, 2, draw_normal, partial(make_product, deviation=2)),
    "2-way and 4 main effects": (1500, 1000, 6, draw_normal, make_pair_and_main_effects),
    "two pairs, heterogeneous": (1600, 500, 4, draw_bits, make_mixture),
    "3-way XOR, continuous": (1000, 100, 3, draw_normal, make_parity),
    "3-way, genotypes": (1600, 100, 3, draw_genotypes, partial(make_epistasis, probability=0.25)),
    "3-way product, regression": (1000, 100, 3, draw_normal, make_product),
    "4-way XOR, continuous": (1500, 40, 4, draw_normal, make_parity),
    "6-way parity": (1500, 36, 6, draw_bits, make_parity),
    "Friedman 1, regression": (600, 200, 5, draw_uniform, make_friedman),
    "linear, 10 of 2,000": (
        1000,
        2000,
        10,
        draw_normal,
        lambda rng, X: make_logistic(rng, X.sum(1)),
    ),
    "noise, wide": (100, 2000, 0, draw_normal, lambda rng, X: rng.random(len(X)) < 0.5),
    "noise, correlated": (
        400,
        200,
        0,
        draw_correlated,
        lambda rng, X: rng.integers(3, size=len(X)),
    ),
    "noise, regression": (500, 30, 0, draw_genotypes, lambda rng, X: rng.lognormal(size=len(X))),
}


def make_table(data, name, seed):
    """Return X, y and the indices of the true columns."""
    rng = np.random.default_rng(seed)
    if name in TRUE_FILE_COLUMNS:
        X, y, _ = load_benchmark_table(data, name)
        rows = rng.permutation(len(y))[: len(y) * 4 // 5]
        return X[rows], y[rows], set(TRUE_FILE_COLUMNS[name])
    n_rows, n_columns, n_true, draw_columns, make_target = GENERATORS[name]
    X, true_columns = draw_columns(rng, (n_rows, n_columns)), rng.permutation(n_columns)[:n_true]
    return X.astype(float), make_target(rng, X[:, true_columns]), set(true_columns.tolist())


def run_selector(selector, X, y, true_columns):
    timing = time_job(partial(selector.fit, X, y))
    selected = set(selector.get_support(indices=True).tolist())
    n_others = len(selected - true_columns)
    is_found = true_columns <= selected and n_others <= 2
    return {
        "successes": is_found if true_columns else n_others == 1 and not selector.signal_found_,
        "other columns": n_others,
        "interactions": len(getattr(selector, "interactions_", ())),
        "CPU s": timing.cpu,
    }


def main() -> None:
    names = [*TRUE_FILE_COLUMNS, *GENERATORS]
    parser = build_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--tables", nargs="+", choices=names, default=names)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--peer-seeds", type=int, default=1)
    parser.add_argument("--cache", type=Path, help="a directory for the peers' selections")
    args = parser.parse_args()
    WrapperSelector().fit(*make_table(None, "4-way XOR, continuous", 0)[:2])  # Load the kernels.
    runs, peer_runs = [], []
    for name in args.tables:
        for seed in range(args.seeds):
            X, y, true_columns = make_table(args.data, name, seed)
            is_classification = "regression" not in name
            task = "classification" if is_classification else "regression"
            selectors = {name: WrapperSelector(task=task, random_state=seed)}
            if is_classification and name.startswith(("linear", "noise")):
                selectors[f"{name} (SPEA)"] = SPEASelector(random_state=seed)
            for label, selector in selectors.items():
                runs.append({"table": label} | run_selector(selector, X, y, true_columns))
            for peer in args.peers if seed < args.peer_seeds and true_columns else ():
                # A peer is told the size, which favours it.
                arguments = X, y, is_classification, len(true_columns) + 2, seed
                result = run_peer(
                    peer, *arguments, cache=args.cache, data_key=f"{name} seed {seed}"
                )
                peer_runs.append((name, peer, true_columns <= set(result["columns"])))
    means = dict.fromkeys(["other columns", "interactions", "CPU s"], "mean")
    table = pd.DataFrame(runs).groupby("table", sort=False).agg({"successes": "sum"} | means)
    print_table(f"Successes in {args.seeds} runs, and means", table)
    if peer_runs:
        successes = pd.DataFrame(peer_runs).groupby([0, 1], sort=False)[2].sum().unstack()
        print_table(
            f"The peers' successes in {args.peer_seeds} runs",
            successes.rename_axis(index=None, columns=None),
        )


if __name__ == "__main__":
    with limit_blas_threads(), warnings.catch_warnings(action="ignore", category=NoSignalWarning):
        main()
