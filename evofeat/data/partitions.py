"""Comparison of the ways in which two label arrays divide the rows."""

import numpy as np
import pandas as pd

from evofeat.problems.numerics.array_types import Array


def is_same_partition(first: Array, second: Array) -> bool:
    """Return whether two label arrays are equal up to a renaming of the labels."""
    return np.array_equal(pd.factorize(first)[0], pd.factorize(second)[0])
