"""The target in the form that the leakage checks share."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

_MIN_AGREEMENT = 0.3
_MIN_Z_SCORE = 4.0


@dataclass(frozen=True)
class Target:
    """Each row's class index or, for regression, the dense rank of its value."""

    values: pd.Series
    codes: NDArray[np.intp]
    is_continuous: bool

    @classmethod
    def from_values(cls, y: ArrayLike, regression: bool) -> Self:
        """Encode `y`, which has no missing values."""
        values = pd.Series(np.asarray(y), name=getattr(y, "name", None))
        return cls(values, pd.factorize(values, sort=True)[0], regression)

    def measure_agreement(self, group_codes: NDArray[np.intp]) -> float:
        """Return the chance-corrected agreement of the target over pairs of rows in one group.

        It is 1 if the target is constant within groups, and 0 if it is independent of them or
        the agreement is not statistically significant.
        """
        pair_count = _count_pairs(group_codes)
        if not pair_count or not self.codes.any():
            return 0.0
        if self.is_continuous:  # intraclass correlation of the ranks
            scores = (self.codes - self.codes.mean()) / self.codes.std()
            products = (np.bincount(group_codes, scores) ** 2).sum() - len(scores)
            agreement = products / (2 * pair_count)
        else:  # Fleiss' kappa
            chance = ((np.bincount(self.codes) / len(self.codes)) ** 2).sum()
            observed = _count_pairs(self._combine_codes(group_codes)) / pair_count
            agreement = (observed - chance) / (1 - chance)
        is_significant = agreement >= max(_MIN_AGREEMENT, _MIN_Z_SCORE / np.sqrt(pair_count))
        return float(agreement) if is_significant else 0.0

    def can_hold_out(self, group_codes: NDArray[np.intp]) -> bool:
        """Return whether most rows' classes remain in training when their group is held out."""
        if self.is_continuous:
            return bool(group_codes.any())
        class_count = self.codes.max() + 1
        spans_groups = np.bincount(np.unique(self._combine_codes(group_codes)) % class_count) > 1
        return bool(spans_groups.sum() > 1 and spans_groups[self.codes].mean() > 0.5)

    def _combine_codes(self, group_codes: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.asarray(group_codes * (self.codes.max() + 1) + self.codes)


def _count_pairs(codes: NDArray[np.intp]) -> int:
    counts = np.unique(codes, return_counts=True)[1]
    return int((counts * (counts - 1)).sum() // 2)
