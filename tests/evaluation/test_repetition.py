import random
import threading
from functools import partial

import moocore
import numpy as np
import pytest
from deap import base, benchmarks, tools
from joblib import parallel_config
from sklearn.datasets import load_wine

from evofeat import InputError, SPEASelector, repeat
from evofeat.algorithms import ClusteredArchive, Individual, ea_spea, joblib_map, seeded


def make_logbook(costs, values):
    log = tools.Logbook()
    for gen, (nevals, best) in enumerate(zip(costs, values, strict=True)):
        log.record(gen=gen, nevals=nevals, best=best, size={"mean": -best})
    return log


def test_tests_pair_final_values_by_seed():
    def make_variant(offset):
        return lambda seed: ([], make_logbook([5, 5], [0, 100 * seed + offset * (seed + 1)]))

    runs = repeat(
        {"plain": make_variant(0), "better": make_variant(1), "same": make_variant(0)}, seeds=7
    )
    assert list(runs.finals) == ["plain", "better", "same"]
    assert runs.summary.loc["plain"].tolist() == [300, 150, 450]
    # Seven wins out of seven have a two-sided probability of 2 / 2**7, and there are three pairs.
    assert runs.tests.to_numpy().tolist() == [
        ["plain", "better", -4, 0, 7, 2 / 128, 6 / 128, 21 / 49],
        ["plain", "same", 0, 0, 0, 1, 1, 0.5],
        ["better", "same", 4, 7, 0, 2 / 128, 6 / 128, 28 / 49],
    ]


def test_curves_use_evaluations_and_include_stopped_runs():
    logs = [
        make_logbook([2, 2, 2], [1, 2, 3]),
        make_logbook([2, 3], [5, 7]),
        make_logbook([2], [4]),
    ]
    runs = repeat({"only": logs.__getitem__}, seeds=3)
    assert runs.curves["evaluations"].tolist() == [2, 4, 5, 6]
    assert runs.curves["median"].tolist() == [4, 4, 4, 4]
    assert runs.curves["lower"].tolist() == [2.5, 3, 3, 3.5]
    assert runs.curves["upper"].tolist() == [4.5, 4.5, 5.5, 5.5]
    assert runs.histories["size_mean"].tolist() == [-1, -2, -3, -5, -7, -4]
    assert runs.tests.empty


def test_function_result_does_not_depend_on_workers():
    variants = {"noise": lambda seed: [{"nevals": 1, "best": random.random()}]}
    serial, parallel = (repeat(variants, seeds=[3, 8, 9], n_jobs=n).finals for n in (1, 2))
    assert serial.equals(parallel)
    assert serial["noise"].nunique() == 3


def test_fits_estimator_with_each_seed():
    X, y = load_wine(return_X_y=True)
    selector = SPEASelector(population_size=6, generations=2, init="uniform")
    runs = repeat({"spea": selector}, X, y, seeds=np.array([4, 5]))
    history = selector.set_params(random_state=5).fit(X, y).history_
    assert runs.metric == "hypervolume"
    assert runs.finals.loc[5, "spea"] == history[-1]["hypervolume"] != runs.finals.loc[4, "spea"]


@pytest.mark.parametrize(
    ("variant", "options", "message"),
    [
        (SPEASelector(), {}, "needs X and y"),
        (lambda seed: 0.5, {}, "returned no logbook"),
        (lambda seed: make_logbook([1], [1]), {"metric": "loss"}, "not every variant logs 'loss'"),
        (lambda seed: make_logbook([1], [1]), {"seeds": [1, 1]}, "distinct integers"),
    ],
)
def test_rejects_invalid_arguments(variant, options, message):
    with pytest.raises(InputError, match=message):
        repeat({"mine": variant}, **options)


class TwoCosts(base.Fitness):
    weights = (-1.0, -1.0)


def solve_zdt1(max_gene, seed, **options):
    """Start near the front for a small `max_gene`, and far from it for a large one."""
    toolbox = base.Toolbox()
    toolbox.register("evaluate", benchmarks.zdt1)
    toolbox.register("select", tools.selTournament, tournsize=2)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutPolynomialBounded, eta=20, low=0, up=1)
    population = [
        Individual([random.random(), *(random.uniform(0, max_gene) for _ in range(9))], TwoCosts())
        for _ in range(20)
    ]
    return ea_spea(population, toolbox, 5, seed=seed, **options)


NEAR_AND_FAR = {"near": partial(solve_zdt1, 0.02), "far": partial(solve_zdt1, 1.0)}


@pytest.mark.parametrize("reference", [None, (1.1, 8.0)])
def test_all_runs_share_one_reference_point(reference):
    runs = repeat(NEAR_AND_FAR, seeds=6, reference=reference)
    assert (runs.finals["near"] > runs.finals["far"]).all()
    assert reference in (None, runs.reference)
    for name, variant in NEAR_AND_FAR.items():
        archive = ClusteredArchive()
        with seeded(3):
            variant(3, archive=archive)
        front = [member.fitness.values for member in archive]
        expected = moocore.hypervolume(front, ref=runs.reference)
        assert runs.finals.loc[3, name] == pytest.approx(expected)


def test_different_reference_points_are_replaced_by_worst():
    variants = {
        "first": partial(solve_zdt1, 0.5, reference=(2, 9), ideal=(0, 0)),
        "second": partial(solve_zdt1, 0.5, reference=(3, 7), ideal=(0, 0)),
    }
    runs = repeat(variants, seeds=2)
    assert runs.reference == (3, 9)
    assert runs.finals["first"].tolist() == runs.finals["second"].tolist()
    assert runs.finals["first"].between(0.5, 1).all()


def test_runs_with_own_scales_stay_normalised():
    X, y = load_wine(return_X_y=True)
    variants = {str(flag): SPEASelector(generations=1, standardise=flag) for flag in (True, False)}
    runs = repeat(variants, X, y, seeds=1)
    assert runs.reference is None
    for name, selector in variants.items():
        history = selector.set_params(random_state=0).fit(X, y).history_
        assert runs.finals.loc[0, name] == history[-1]["hypervolume"]


def test_rejects_hypervolume_that_cannot_be_recomputed():
    variants = {**NEAR_AND_FAR, "custom": lambda seed: [{"nevals": 1, "hypervolume": 0.5}]}
    with pytest.raises(InputError, match="'custom' logs its own hypervolume"):
        repeat(variants, seeds=1)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_nested_map_on_threads_finishes_with_serial_result(n_jobs):
    def evaluate(index):
        with seeded(index):  # takes the seeding lock in a worker thread
            return random.random()

    def run_search(seed):
        scores = joblib_map(evaluate, range(4), 2) + joblib_map(random.expovariate, [1] * 4, 2)
        return [{"nevals": 8, "best": sum(scores) + random.random()}]

    def run_on_threads():
        with parallel_config(backend="threading"):
            results.append(repeat({"only": run_search}, seeds=4, n_jobs=n_jobs).finals)

    results = []
    thread = threading.Thread(target=run_on_threads, daemon=True)
    thread.start()
    thread.join(60)
    assert results, "deadlock"
    with parallel_config(backend="sequential"):
        assert results[0].equals(repeat({"only": run_search}, seeds=4).finals)
