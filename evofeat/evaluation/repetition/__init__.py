"""Comparison of the variants of a search over many seeds and problems."""

from evofeat.evaluation.repetition.result_set import RepetitionSet
from evofeat.evaluation.repetition.results import Repetition
from evofeat.evaluation.repetition.runs import repeat

__all__ = ["Repetition", "RepetitionSet", "repeat"]
