"""The decision threshold of a two-class model at a fixed sensitivity or specificity."""

from collections.abc import Hashable
from numbers import Real
from typing import NamedTuple

import numpy as np
lazy import pandas as pd

from evofeat.algorithms.errors import InputError
from evofeat.classifiers.calibration import HeldOutScores
from evofeat.formatting import format_items
from evofeat.problems.numerics.array_types import Array, IndexArray
lazy from evofeat.data.group_targets import find_group_targets
lazy from evofeat.data.positive_class import choose_positive_class


class OperatingPoint(NamedTuple):
    """The required recall of the class `positive`, or of the other class, if either is set."""

    sensitivity: float | None
    specificity: float | None
    positive: Hashable

    @property
    def is_fixed(self) -> bool:
        """Whether a sensitivity or a specificity is set."""
        return self.sensitivity is not None or self.specificity is not None

    def validate(self, calibrate: bool) -> None:
        """Raise `InputError` if the settings are out of range or incompatible."""
        if self.sensitivity is not None and self.specificity is not None:
            raise InputError("set either sensitivity or specificity: one determines the other")
        for name, value in (("sensitivity", self.sensitivity), ("specificity", self.specificity)):
            if value is not None and not (isinstance(value, Real) and 0 < float(value) < 1):
                raise InputError(f"{name} must be a fraction > 0 and < 1, got {value!r}")
        if self.is_fixed and not calibrate:
            raise InputError("sensitivity and specificity require calibrate=True")

    def find_target_class(self, classes: Array) -> int:
        """Return the index of the class whose recall is fixed."""
        if len(classes) != 2:
            raise InputError(
                f"sensitivity and specificity require 2 classes, got {len(classes)}: "
                f"{format_items(classes.tolist())}"
            )
        positive_index = classes.tolist().index(choose_positive_class(classes, self.positive))
        return int(positive_index if self.specificity is None else 1 - positive_index)

    def choose_threshold(self, held_out: HeldOutScores, classes: Array) -> float:
        """Return the score difference above which the second class is predicted."""
        target = self.find_target_class(classes)
        is_target = held_out.labels == target
        if not is_target.any():
            raise InputError(
                f"fixing the recall of class {classes[target]} requires at least 2 rows of it"
            )
        scores, weights = held_out.scores[is_target], held_out.weights[is_target]
        margins = scores[:, target] - scores[:, 1 - target]
        order = np.argsort(margins)
        # A new row falls below the k-th lowest of n with probability k / (n + 1).
        miss_rates = np.cumsum(weights[order]) / (weights.sum() + weights.mean())
        recall = self.sensitivity or self.specificity or 0.0
        lowest = float(np.interp(1 - recall, miss_rates, margins[order]))
        return float(np.nextafter(lowest, -np.inf)) if target else -lowest


def average_by_group(
    held_out: HeldOutScores, rows: IndexArray, labels: IndexArray, groups: IndexArray | None
) -> HeldOutScores:
    """Return each group's mean scores if the class belongs to the group, and else `held_out`.

    A group is then classified by its mean score, which varies less than the scores of its rows.
    `rows` index the training `labels` and `groups` of `held_out`. Each class needs two held-out
    groups.
    """
    if groups is None:
        return held_out
    targets = find_group_targets(pd.DataFrame({"true": labels, "group": groups}), True)
    if targets is None:
        return held_out
    values = pd.DataFrame(np.column_stack([held_out.scores, held_out.weights]))
    means, classes = values.groupby(groups[rows]).mean().align(targets.values, "inner", axis=0)
    if np.bincount(classes, minlength=2).min() < 2:
        return held_out
    return HeldOutScores(means.to_numpy()[:, :-1], classes.to_numpy(), means.to_numpy()[:, -1])
