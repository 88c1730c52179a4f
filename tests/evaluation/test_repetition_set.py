from functools import partial

import moocore
import numpy as np
import pandas as pd
import pytest
from deap import tools
from scipy.stats import friedmanchisquare, mannwhitneyu
from sklearn.datasets import load_iris, load_wine

from evofeat import InputError, SPEASelector, repeat
from evofeat.algorithms import ea_averaged, ea_nsga2
from evofeat.evaluation.repetition.statistics import compute_a12, compute_friedman_test
from evofeat.problems import make_knapsack_toolbox, make_onemax_toolbox, make_zdt_toolbox


def run_nsga2(generations, toolbox, seed):
    assert not hasattr(toolbox, "was_used")
    toolbox.was_used = True
    return ea_nsga2(toolbox.population(12), toolbox, generations, seed=seed)


PROBLEMS = {"zdt1": make_zdt_toolbox(1, 3), "knapsack": make_knapsack_toolbox(30)}
VARIANTS = {"short": partial(run_nsga2, 0), "long": partial(run_nsga2, 15)}


@pytest.fixture(scope="module")
def runs():
    return repeat(VARIANTS, problems=PROBLEMS, seeds=6)


@pytest.mark.parametrize(("name", "maximise"), [("zdt1", False), ("knapsack", True)])
def test_indicators_use_known_front_and_bounds(runs, name, maximise):
    toolbox, fronts = PROBLEMS[name], runs[name].fronts
    points = fronts.query("variant == 'long' and seed == 2").filter(like="objective").to_numpy()
    volume = moocore.hypervolume(points, toolbox.reference, maximise=maximise)
    box_volume = abs(np.prod(np.subtract(toolbox.reference, toolbox.ideal)))
    assert runs.finals.loc[(name, 2), "long"] == pytest.approx(volume / box_volume)
    expected = moocore.igd_plus(points, toolbox.front, maximise=maximise)
    assert runs.with_metric("igd_plus").finals.loc[(name, 2), "long"] == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["hypervolume", "igd_plus"])
def test_ranks_follow_direction_of_metric(runs, metric):
    runs = runs.with_metric(metric)
    assert runs.ranks.to_dict("list") == {"short": [2, 2], "long": [1, 1]}
    assert runs["zdt1"].ranks.mean().tolist() == [2, 1]
    assert (runs.friedman["statistic"], runs["zdt1"].friedman["statistic"]) == (2, 6)
    assert runs.indicators[metric].equals(runs.summary["median"])
    assert runs.to_latex().count("^{+}") == 2
    assert runs.tests["problem"].tolist() == runs.histories["problem"].unique().tolist()


def test_workers_give_same_result(runs):
    # Workers cannot import this module, so the variant must be pickled by value.
    variants = {
        "long": lambda toolbox, seed: ea_nsga2(toolbox.population(12), toolbox, 15, seed=seed)
    }
    parallel = repeat(variants, problems=PROBLEMS, seeds=2, n_jobs=2)
    assert parallel.finals.equals(runs.finals.query("seed < 2")[["long"]])


def test_pooled_front_replaces_unknown_front():
    runs = repeat({"only": lambda seed: run_nsga2(3, make_zdt_toolbox(1, 3), seed)}, seeds=3)
    points = runs.fronts.set_index("seed").filter(like="objective")
    expected = moocore.igd_plus(points.loc[1], moocore.filter_dominated(points.to_numpy()))
    assert runs.with_metric("igd_plus").finals.loc[1, "only"] == pytest.approx(expected)


def test_estimators_run_on_several_tables():
    problems = {"iris": load_iris(return_X_y=True), "wine": load_wine(return_X_y=True)}
    variants = {"spea": SPEASelector(population_size=6, generations=1)}
    runs = repeat(variants, problems=problems, seeds=1)
    assert runs["wine"].finals.equals(repeat(variants, *problems["wine"], seeds=1).finals)


def test_chapter_keeps_column_named_like_loop_column():
    def run_onemax(toolbox, seed):
        stats = tools.MultiStatistics(size=tools.Statistics(len))
        stats.register("mean", np.mean)
        return ea_averaged(toolbox.population(4), toolbox, ngen=1, stats=stats, seed=seed)

    runs = repeat({"only": run_onemax}, problems={"onemax": make_onemax_toolbox(9)}, seeds=1)
    assert runs.histories["size_mean"].tolist() == [9, 9]
    assert "size_best" not in runs.histories
    assert runs["onemax"].is_maximised


def test_latex_table_has_expected_text():
    def make_variant(scale):
        return lambda problem, seed: [{"nevals": 1, "loss": scale * (seed + 1)}]

    variants = {"a_1": make_variant(1), "50% & \\b": make_variant(1e-6), "c": make_variant(1)}
    runs = repeat(variants, problems={"[p]": None}, seeds=7, metric="loss")
    with pytest.raises(InputError, match="pass maximise=True or False"):
        runs.to_latex()
    assert runs.with_metric("loss", maximise=False).to_latex().splitlines() == [
        r"\begin{tabular}{lrrr}",
        r"\toprule",
        r"{} & a\_1 & 50\% \& \textbackslash{}b & c \\",
        r"\midrule",
        r"{[p]} & $4.000\;(3.0)$"
        r" & $\mathbf{4.000{\times}10^{-6}}\;(3.0{\times}10^{-6})^{+}$"
        r" & $4.000\;(3.0)^{\approx}$ \\",
        r"\midrule",
        r"{Mean rank} & $2.50$ & $1.00$ & $2.50$ \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
    assert runs["[p]"].with_metric("loss", maximise=True).to_latex().count("^{-}") == 1


def test_statistics_match_scipy_and_published_values():
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 4, (14, 4)))
    result = compute_friedman_test(table.rank(axis=1))
    assert result[["statistic", "p"]].tolist() == pytest.approx(friedmanchisquare(*table.T.values))
    # Demšar (2006) gives 1.25 for four methods on 14 data sets.
    assert result["critical_difference"] == pytest.approx(1.25, abs=0.005)
    expected = mannwhitneyu(table[0], table[1]).statistic / 14**2
    assert compute_a12(table[0], table[1]) == pytest.approx(expected)
    assert compute_friedman_test(pd.DataFrame([[1.5, 1.5]]))["p"] == 1


@pytest.mark.parametrize("options", [{"problems": {}}, {"problems": PROBLEMS, "front": [[0, 0]]}])
def test_rejects_invalid_problems(options):
    with pytest.raises(InputError, match="problems must contain"):
        repeat(VARIANTS, **options)
