"""Detection of a target that belongs to the group, such as a subject's diagnosis."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

_MAX_MIXED_GROUP_FRACTION = 0.25
_MAX_NEGLIGIBLE_DISAGREEMENT = 0.05
# A rare class leaves most groups unmixed by chance, so disagreement must also be well below chance.
_MAX_DISAGREEMENT_TO_CHANCE = 0.5


@dataclass(frozen=True)
class GroupTargets:
    """The target of each group.

    Attributes
    ----------
    values : Series
        By group: the most frequent class of its examples, or their mean value.
    mixed : list
        The groups whose examples have different targets.
    tied : list
        The mixed groups without one most frequent class, which are not in `values`.
    """

    values: pd.Series
    mixed: list[object]
    tied: list[object]


def find_group_targets(examples: pd.DataFrame, is_classification: bool) -> GroupTargets | None:
    """Return the groups' targets, or None if the target is not a property of the group.

    `examples` has the columns `true` and, optionally, `group`. The result is also None if every
    group has only one example.
    """
    if "group" not in examples or examples["group"].is_unique:
        return None
    true, groups = examples["true"], examples["group"]
    by_group = true.groupby(groups)
    is_mixed = by_group.nunique() > 1
    if is_mixed.any():
        shuffled = pd.Series(np.random.default_rng(0).permutation(true.to_numpy()), true.index)
        observed = _measure_disagreement(true, groups, is_classification)
        by_chance = _measure_disagreement(shuffled, groups, is_classification)
        are_few_mixed = is_mixed[by_group.size() > 1].mean() <= _MAX_MIXED_GROUP_FRACTION
        is_small = are_few_mixed or observed <= _MAX_NEGLIGIBLE_DISAGREEMENT
        if not is_small or observed > _MAX_DISAGREEMENT_TO_CHANCE * by_chance:
            return None
    mixed = is_mixed.index[is_mixed].tolist()
    if not is_classification:
        return GroupTargets(by_group.mean(), mixed, [])
    counts = true.groupby([groups, true]).size().unstack(fill_value=0)
    is_tied = counts.eq(counts.max(axis=1), axis=0).sum(axis=1) > 1
    return GroupTargets(counts[~is_tied].idxmax(axis=1), mixed, counts.index[is_tied].tolist())


def _measure_disagreement(true: pd.Series, groups: pd.Series, is_classification: bool) -> float:
    """Return the fraction outside their group's majority, or of the variance within groups."""
    if is_classification:
        majority_counts = true.groupby([groups, true]).size().groupby(level=0).max()
        return float(1 - majority_counts.sum() / len(true))
    return float((true - true.groupby(groups).transform("mean")).var() / true.var())
