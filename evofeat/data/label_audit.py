"""Checks that the class and group sizes allow an evaluation."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evofeat.formatting import format_items


def audit_labels(
    y: pd.Series, groups: pd.Series | None, n_folds: int = 5, test: NDArray[np.bool_] | None = None
) -> Iterator[str]:
    """Yield a note for the classes and groups that are too small for `n_folds` or for `test`."""
    counts = y.value_counts().sort_index()
    if len(counts) == 1:
        yield f"There is only one class, {format_items(counts.index)}; at least two are required."
    if test is None and (small := counts[counts < n_folds]).size:
        yield f"Classes too small to evaluate in {n_folds} folds: {format_items(small.index)}."
    if "NA" in counts.index:
        yield "'NA' is read as a class. If it marks a missing label, leave those cells empty."
    if test is not None and (unseen := sorted(set(y[test]) - set(y[~test]))):
        yield f"Classes in the test set that training lacks: {format_items(unseen)}."
    if groups is None:
        return
    yield from audit_groups(groups, n_folds, test)
    name = groups.name
    group_counts = groups.groupby(y).nunique()
    if groups.nunique() > 1 and (single_group := group_counts.index[group_counts == 1]).size:
        yield (
            f"Classes that only one {name} has, and that cannot be learnt while that {name} is "
            f"held out: {format_items(single_group)}."
        )
    # With many groups per class, every fold gets each class although no group has two.
    is_single_class = y.groupby(groups).nunique() == 1
    if len(counts) > 1 and is_single_class.mean() > 0.5 and group_counts.min() < n_folds:
        yield f"Most values of {name!r} have a single class, so some folds may lack classes."


def audit_groups(
    groups: pd.Series | None, n_folds: int = 5, test: NDArray[np.bool_] | None = None
) -> Iterator[str]:
    """Yield a note if there are too few groups, and for names that differ only in zero padding."""
    if groups is None:
        return
    name = groups.name
    if test is None and groups.nunique() < n_folds:
        yield f"Too few values of {name!r} for {n_folds} folds: there are {groups.nunique()}."
    unpadded = Counter(str(group).lstrip("0") for group in groups.unique())
    if ambiguous := sorted(g for g in groups.unique() if unpadded[str(g).lstrip("0")] > 1):
        yield (
            f"These count as different values of {name!r}, but may be the same: "
            f"{format_items(ambiguous)}."
        )
