import numpy as np
import pytest

from evofeat.algorithms import BitString, seeded
from evofeat.problems.selection import as_masks, ranked_masks, repair_mask


def test_ranked_masks_are_capped_at_the_feature_count():
    assert as_masks(ranked_masks(np.array([0]), 1, 5)).tolist() == [[True]]


@pytest.mark.parametrize("mask_class", [list, BitString, np.array])
def test_repair_sets_one_allowed_bit_of_an_empty_mask(mask_class):
    with seeded(0):
        repaired = {tuple(repair_mask(mask_class([1, 0, 0, 0]), [0, 3])) for _ in range(30)}
    assert repaired == {(0, 1, 0, 0), (0, 0, 1, 0)}
    assert list(repair_mask(mask_class([1, 0, 1, 0]))) == [1, 0, 1, 0]
