"""The searches as DEAP toolboxes. They take arrays, and know nothing of files or pandas."""

lazy from evofeat.problems.benchmarks import (
    make_dtlz_toolbox,
    make_knapsack_toolbox,
    make_onemax_toolbox,
    make_zdt_toolbox,
)

__all__ = ["make_dtlz_toolbox", "make_knapsack_toolbox", "make_onemax_toolbox", "make_zdt_toolbox"]
