import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from evofeat import InputError
from evofeat.evaluation.repetition import Repetition
from evofeat.plots.attainment import plot_attainment

HISTORIES = pd.DataFrame({"variant": ["$a"], "seed": [0], "hypervolume": [1.0]})


def test_draws_median_steps_and_true_front():
    # Each seed shifts the same two points. The first objective is minimised, the second maximised.
    rows = [("$a", seed, x + seed, y - seed) for seed in range(3) for x, y in [(0, 5), (10, 15)]]
    fronts = pd.DataFrame(rows, columns=["variant", "seed", "objective_1", "objective_2"])
    repetition = Repetition(
        HISTORIES, "hypervolume", weights=(-1, 1), fronts=fronts, true_front=np.array([[0, 20]])
    )
    ax = plot_attainment(repetition, Figure().subplots())
    assert ax.lines[0].get_xydata().tolist() == [[1, 3], [1, 4], [11, 4], [11, 14], [12, 14]]
    assert ax.lines[1].get_xydata().tolist() == [[0, 20]]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [r"\$a", "Pareto front"]
    assert ax.get_ylabel() == "Objective 2 (maximised)"


def test_rejects_other_objective_counts():
    with pytest.raises(InputError, match="two objectives"):
        plot_attainment(Repetition(HISTORIES, "hypervolume", weights=(1, 1, 1)))
