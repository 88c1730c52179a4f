from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofeat import InputError
from evofeat.algorithms import BitString, Individual, seeded, uniform
from evofeat.problems.selection.wrapper.constraints import Constraints
from evofeat.problems.selection.wrapper.operators import RankGuidedOperators, cross_linked


@given(
    group_sizes=st.lists(st.integers(1, 4), min_size=1, max_size=6),
    min_size=st.integers(1, 8),
    size_range=st.integers(0, 3),
    keep_first=st.booleans(),
    individual_class=st.sampled_from([BitString, Individual]),
    seed=st.integers(0, 99),
)
def test_repair_satisfies_any_feasible_constraints(
    group_sizes, min_size, size_range, keep_first, individual_class, seed
):
    n_features, max_size = sum(group_sizes), min_size + size_range
    groups = [list(part) for part in np.split(np.arange(n_features), np.cumsum(group_sizes)[:-1])]
    feasible = [
        genes
        for genes in product([0, 1], repeat=len(group_sizes))
        if min_size <= np.dot(genes, group_sizes) <= max_size and genes[0] >= keep_first
    ]
    settings = n_features, min_size, max_size, [0] * keep_first, groups
    if not feasible:
        with pytest.raises(InputError, match="columns"):
            Constraints(*settings)
        return
    operators = RankGuidedOperators(
        Constraints(*settings), np.arange(len(group_sizes), dtype=float)
    )
    with seeded(seed):
        for genes in product([0, 1], repeat=len(group_sizes)):
            repaired = tuple(operators.repair(individual_class(genes)))
            assert repaired == genes if genes in feasible else repaired in feasible
            assert (
                tuple(operators.repair(*operators.mutate(individual_class(genes), 0.3))) in feasible
            )


def test_mutation_prefers_low_ranks_and_skips_infinite_ranks():
    operators = RankGuidedOperators(Constraints(100, 1, 10), np.r_[np.arange(99.0), np.inf])
    with seeded(0):
        added = np.sum([operators.mutate([0] * 100, 0)[0] for _ in range(3000)], axis=0)
    assert added[:10].sum() > 10 * added[89:99].sum() > added[99] == 0


def test_crossover_keeps_a_link_in_one_child_and_conserves_genes():
    with seeded(0):
        children = np.array(
            [
                cross_linked(uniform, [[0, 2, 4]], [1, 0, 1, 0, 1], [0, 1, 0, 1, 0])
                for _ in range(40)
            ]
        )
    assert (children.sum(axis=1) == 1).all()
    assert set(children[:, 0, ::2].sum(axis=1)) == {0, 3}


def test_mutation_adds_a_link_whole():
    operators = RankGuidedOperators(Constraints(50, 1, 10), np.arange(50.0), [[40, 45, 49]])
    with seeded(0):
        children = [operators.mutate([0] * 50, 0)[0] for _ in range(200)]
    assert 15 < sum(np.flatnonzero(child).tolist() == [40, 45, 49] for child in children) < 50
