"""Feature selection as DEAP toolboxes: masks, the filter criteria and the wrapper objectives."""

from evofeat.problems.selection.filter.criteria import Criteria
from evofeat.problems.selection.masks import (
    CriteriaFitness,
    as_masks,
    ranked_masks,
    repair_mask,
    uniform_mask,
)
from evofeat.problems.selection.toolbox import make_toolbox, mask_toolbox

__all__ = [
    "Criteria",
    "CriteriaFitness",
    "as_masks",
    "make_toolbox",
    "mask_toolbox",
    "ranked_masks",
    "repair_mask",
    "uniform_mask",
]
