from collections import Counter
from types import SimpleNamespace

import pytest
from deap import algorithms, base, tools
from hypothesis import given
from hypothesis import strategies as st

from evofeat.algorithms import (
    CROSSOVERS,
    CrossoverScheduler,
    Individual,
    clone,
    decaying_mutation_rate,
    seeded,
    uniform,
)


def make_archive(names, counts, untagged=0):
    tagged = [
        SimpleNamespace(origin=n) for n, k in zip(names, counts, strict=True) for _ in range(k)
    ]
    return tagged + [object()] * untagged


def test_mutation_rate_matches_worked_values():
    rates = [decaying_mutation_rate(t) for t in (0, 1, 2, 10, 5000)]
    expected = [0.1179166667, 0.0610416667, 0.0326041667, 0.0042777507, 1 / 240]
    assert rates == pytest.approx(expected, abs=1e-10)
    assert decaying_mutation_rate(2, floor=0.5, boost=0.4) == 0.6


@pytest.mark.parametrize(("social_card", "quotas"), [(3, [6, 10, 14]), (7, [7, 9, 14])])
def test_reallocation_matches_worked_values(social_card, quotas):
    scheduler = CrossoverScheduler(size=30, period=3, penalty=2, social_card=social_card)
    for counts in (3, 1, 1), (2, 2, 4), (1, 3, 6):
        assert list(scheduler.quotas.values()) == [10, 10, 10]
        scheduler.update(make_archive(CROSSOVERS, counts))
    assert list(scheduler.scores.values()) == pytest.approx([2.25, 3.65, 7.10])
    assert list(scheduler.quotas.values()) == quotas


def test_untagged_members_count_in_archive_size_and_ties_keep_quotas():
    scheduler = CrossoverScheduler(size=30, period=1)
    scheduler.update(make_archive(CROSSOVERS, (1, 1, 1), untagged=3))
    assert list(scheduler.scores.values()) == pytest.approx([0.5] * 3)
    assert list(scheduler.quotas.values()) == [10, 10, 10]


def test_default_penalty_and_social_card():
    scheduler = CrossoverScheduler()
    assert list(scheduler.quotas.values()) == [34, 33, 33]
    for generation in range(1, 31):
        scheduler.update(make_archive(CROSSOVERS, (0, 0, 5)))
        if generation == 5:
            assert list(scheduler.quotas.values()) == [29, 28, 43]
    assert list(scheduler.quotas.values()) == [10, 10, 80]


@given(st.data(), st.integers(1, 5), st.integers(1, 60), st.integers(0, 9))
def test_quotas_sum_to_size_respect_social_card_and_match_offspring(
    data, operator_count, size, penalty
):
    social_card = data.draw(st.integers(0, size // operator_count))
    scheduler = CrossoverScheduler(
        [uniform] * operator_count, size, period=1, penalty=penalty, social_card=social_card
    )
    counts = st.lists(st.integers(0, 6), min_size=operator_count, max_size=operator_count)
    for _ in range(6):
        scheduler.update(make_archive(scheduler.quotas, data.draw(counts)))
        assert sum(scheduler.quotas.values()) == size
        assert min(scheduler.quotas.values()) >= social_card
    offspring = scheduler.breed([Individual([i] * 3) for i in range(size)], clone)
    assert Counter(child.origin for child in offspring) == Counter(scheduler.quotas)
    assert all(set(child) <= {i, (i ^ 1) % size} for i, child in enumerate(offspring))


def test_works_as_crossover_in_deap_loop():
    scheduler = CrossoverScheduler([tools.cxOnePoint, tools.cxTwoPoint], penalty=30, period=1)
    scheduler.update(make_archive(scheduler.quotas, (0, 1)))
    toolbox = base.Toolbox()
    toolbox.register("mate", scheduler)
    with seeded(0):
        offspring = algorithms.varAnd([Individual([0] * 3) for _ in range(600)], toolbox, 1, 0)
    share = Counter(child.origin for child in offspring)["cxTwoPoint"] / 600
    assert share == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"crossovers": []}, "at least one"),
        ({"period": 0}, "period"),
        ({"penalty": 0.05}, "penalty must be an integer >= 0"),
        ({"social_card": 34}, "social_card must be <= 33"),
    ],
)
def test_rejects_invalid_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        CrossoverScheduler(**settings)
