import numpy as np
import pandas as pd
import pytest

from evofeat.data.leakage import audit_leakage


def count_clusters(X, y):
    return len(set(audit_leakage(X, y).duplicates))


@pytest.mark.parametrize(("level_count", "column_count"), [(5, 6), (5, 4), (2, 8), (10**6, 2)])
def test_copied_rows_share_an_id_despite_a_counter(level_count, column_count):
    generator = np.random.default_rng(0)
    rows = np.unique(generator.integers(0, level_count, (60, column_count)), axis=0)
    source = generator.permutation(np.tile(np.arange(len(rows)), 3))
    X = np.column_stack([rows[source], 1001 + np.arange(len(source))])
    audit = audit_leakage(X, generator.integers(0, 2, len(rows))[source])
    assert list(audit.duplicates) == list(pd.factorize(source)[0])
    assert f"chance explains: {2 * len(rows)}." in audit.notes[0]


@pytest.mark.parametrize(("level_count", "column_count"), [(2, 3), (2, 10), (5, 4), (5, 6)])
def test_chance_repeats_are_not_copies(level_count, column_count):
    X = np.random.default_rng(0).integers(0, level_count, (500, column_count))
    assert count_clusters(X, X[:, :3].sum(axis=1) % 2) == 500


def test_one_hot_categories_are_not_copies():
    generator = np.random.default_rng(0)
    X = pd.get_dummies(pd.DataFrame(generator.choice(list("abc"), (1000, 3))))
    assert count_clusters(X, generator.integers(0, 2, 1000)) == 1000


def test_a_frequent_row_is_not_a_cluster():
    X = np.random.default_rng(0).normal(size=(100, 5))
    X[:40], X[99] = 0, X[98]
    assert count_clusters(X, np.arange(100) % 2) == 99


def test_compares_text_and_missing_values():
    numbers = np.random.default_rng(0).normal(size=(30, 3))
    numbers[:3] = numbers[0]
    X = pd.DataFrame(numbers).assign(missing=np.nan, text=["x", "x", "y"] * 10)
    assert list(audit_leakage(X).duplicates[:3]) == [0, 0, 1]
