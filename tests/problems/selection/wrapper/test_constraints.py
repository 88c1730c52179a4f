import numpy as np

from evofeat.problems.selection.wrapper.constraints import Constraints


def test_top_ranked_mask_skips_a_group_that_does_not_fit():
    constraints = Constraints(6, 1, 6, groups=[[0, 5], [1, 2, 3]])
    genes = constraints.build_top_ranked_mask(
        constraints.rank_genes(np.array([5, 2, 4, 0, 1, 3])), 3
    )
    assert np.flatnonzero(constraints.decode_masks([genes])).tolist() == [0, 4, 5]
