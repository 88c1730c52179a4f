"""Non-parametric statistics of tables with a row per seed or problem and a column per variant."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import chi2, studentized_range, wilcoxon

SIGNIFICANCE_LEVEL = 0.05


def compute_quartiles(values: np.ndarray) -> pd.DataFrame:
    """Return one row of quartiles for each column of `values`, whose rows are the seeds."""
    quartiles = np.quantile(values, [0.5, 0.25, 0.75], axis=0)
    return pd.DataFrame(quartiles.T, columns=["median", "lower", "upper"])


def compute_pairwise_tests(finals: pd.DataFrame) -> pd.DataFrame:
    """Return the table of `Repetition.tests`."""
    rows = []
    for first, second in combinations(finals.columns, 2):
        differences = finals[first] - finals[second]
        p_value = wilcoxon(differences).pvalue if differences.ne(0).any() else 1.0
        counts = differences.gt(0).sum(), differences.lt(0).sum()
        rows.append((first, second, differences.median(), *counts, p_value))
    table = pd.DataFrame(rows, columns=["first", "second", "difference", "higher", "lower", "p"])
    p_values = table["p"].astype(float).sort_values()
    return table.assign(
        p_holm=(p_values * np.arange(len(table), 0, -1)).cummax().clip(upper=1),
        a12=[compute_a12(finals[first], finals[second]) for first, second, *_ in rows],
    )


def compute_a12(first: pd.Series, second: pd.Series) -> float:
    """Return the probability that a value of `first` exceeds one of `second`; a tie counts half."""
    column, row = first.to_numpy()[:, None], second.to_numpy()
    return float(np.mean((column > row) + (column == row) / 2))


def compute_friedman_test(ranks: pd.DataFrame) -> pd.Series:
    """Return Friedman's tie-corrected `statistic` and `p`, and Nemenyi's `critical_difference`.

    Unlike SciPy's `friedmanchisquare`, it accepts two variants, and rows that are all ties.
    """
    block_count, variant_count = ranks.shape
    statistic, p_value, critical_difference = 0.0, 1.0, np.nan
    deviations = ranks.to_numpy() - (variant_count + 1) / 2
    if deviations.any():
        statistic = (variant_count - 1) * np.sum(deviations.sum(0) ** 2) / np.sum(deviations**2)
        p_value = chi2.sf(statistic, variant_count - 1)
    if variant_count > 1:
        quantile = studentized_range.isf(SIGNIFICANCE_LEVEL, variant_count, np.inf)
        critical_difference = quantile * np.sqrt(
            variant_count * (variant_count + 1) / (12 * block_count)
        )
    return pd.Series(
        {"statistic": statistic, "p": p_value, "critical_difference": critical_difference}
    )
