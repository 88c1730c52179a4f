"""Benchmark problems with known fronts or optima, as toolboxes for comparing operators."""

from evofeat.problems.benchmarks.continuous import make_dtlz_toolbox, make_zdt_toolbox
from evofeat.problems.benchmarks.knapsack import make_knapsack_toolbox
from evofeat.problems.benchmarks.onemax import make_onemax_toolbox

__all__ = ["make_dtlz_toolbox", "make_knapsack_toolbox", "make_onemax_toolbox", "make_zdt_toolbox"]
