import numpy as np
import pytest


@pytest.fixture(scope="module")
def linear_table():
    """Three classes, whose centres differ in the first 4 of 40 columns."""
    y = np.arange(240) % 3
    X = np.random.default_rng(0).normal(size=(240, 40))
    X[:, :4] += 2 * np.array([[1, 0, 0, 1], [0, 1, 0, -1], [0, 0, 1, 0]])[y]
    return X, y
