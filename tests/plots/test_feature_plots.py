import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from evofeat import InputError, plots
from evofeat.features.evolved import EvolvedFrontEnd
from evofeat.plots.features import compute_block_weights


def get_bar_widths(ax):
    names = [label.get_text() for label in ax.get_yticklabels()]
    return dict(zip(names, [bar.get_width() for bar in ax.patches], strict=False))


def test_importance_bars_are_percentages_of_one_dimension():
    keys = [("family", "pitch"), ("band", "0 to 125 Hz"), ("band", "no single band")]
    index = pd.MultiIndex.from_tuples(keys, names=["dimension", "name"])
    table = pd.DataFrame({"low": [np.nan, 0, np.nan], "margin_drop": [1, 0.75, 0.25]}, index)
    ax = plots.plot_importance(table, Figure().add_subplot(), by="band")
    assert get_bar_widths(ax) == {"0 to 125 Hz": 75, "no single band": 25}
    with pytest.raises(InputError, match="by must be one of"):
        plots.plot_importance(table, ax, by="time_scale")


def test_block_weights_sum_to_family_weights_in_every_dimension():
    recordings = [(row, 8000) for row in np.random.default_rng(0).normal(0, 0.1, (8, 2000))]
    front_end = EvolvedFrontEnd(generations=0).fit(recordings, np.arange(8) % 2)
    families = [block.family.replace("_", " ") for block in front_end.blocks_]
    expected = pd.Series(front_end.weights_).groupby(families).sum().to_dict()
    tables = compute_block_weights(front_end)
    assert list(tables) == ["family", "band", "time_scale"]
    for table in tables.values():
        assert table.sum().to_dict() == pytest.approx(expected)
    ax = plots.plot_block_weights(front_end, Figure().add_subplot(), by="band")
    drawn = sum(bar.get_width() for bar in ax.patches)
    assert f"{100 - drawn:.0f}% has no single band" in ax.get_xlabel()
