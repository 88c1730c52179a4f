import numpy as np
import pytest
from deap import algorithms, base, tools
from sklearn.datasets import load_digits

from evofeat.algorithms import ClusteredArchive, ea_spea, seeded
from evofeat.problems.selection import as_masks, make_toolbox

X, y = (part[:300] for part in load_digits(return_X_y=True))
IS_CONSTANT = np.ptp(X, axis=0) == 0


def make_population(init, n=20):
    toolbox = make_toolbox(X, y, init=init)
    with seeded(0):
        return toolbox, toolbox.population(n=n)


def test_uniform_init_selects_half_the_features():
    masks = as_masks(make_population("uniform", 200)[1])
    assert masks[:, ~IS_CONSTANT].mean() == pytest.approx(0.5, abs=0.02)
    assert not masks[:, IS_CONSTANT].any()


@pytest.mark.parametrize("n", [2, 20, 100])
def test_ranked_init_spans_all_sizes(n):
    toolbox, population = make_population("ranked", n)
    ranking = toolbox.criteria.ranking
    ranked = as_masks(population)[: len(ranking)]
    sizes = ranked.sum(axis=1)
    assert len(population) == n
    assert (sizes[0], sizes[-1], len(set(sizes))) == (1, len(ranking), len(ranked))
    assert all(mask[ranking[:size]].all() for mask, size in zip(ranked, sizes, strict=True))


def test_accepts_deap_operators_in_every_slot():
    toolbox, population = make_population("ranked")
    assert type(toolbox) is base.Toolbox
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("mate", tools.cxUniform, indpb=0.5)
    toolbox.register("mutate", tools.mutFlipBit)
    toolbox.register("map", lambda function, items: [function(item) for item in items])
    archive = ClusteredArchive()
    ea_spea(population, toolbox, 5, archive=archive, seed=0)
    masks = as_masks([*population, *archive])
    assert masks.any(axis=1).all()
    assert not masks[:, IS_CONSTANT].any()
    assert all(member.fitness.values == toolbox.criteria(member) for member in archive)


def test_runs_in_a_deap_loop():
    toolbox, population = make_population("ranked")
    toolbox.register("select", tools.selNSGA2)
    with seeded(0):
        algorithms.eaMuPlusLambda(population, toolbox, 20, 20, 0.5, 0.5, 5, verbose=False)
    assert all(member.fitness.values == toolbox.criteria(member) for member in population)
    assert any(hasattr(member, "origin") for member in population)
