from io import StringIO

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot, rc_context
from matplotlib.figure import Figure

from evofeat import (
    InputError,
    MelCepstra,
    ModulationCepstra,
    SPEASelector,
    SplineCepstra,
    WrapperSelector,
    plots,
    repeat,
)

RNG = np.random.default_rng(0)
Y = np.arange(60) % 2
TABLE = RNG.normal(size=(60, 12)) + np.outer(Y, np.linspace(0, 4, 12))
TIME = np.arange(4000) / 8000
TONES = [(np.sin(2 * np.pi * (800 + 1200 * y) * TIME) + RNG.normal(0, 0.1, 4000), 8000) for y in Y]


@pytest.fixture
def ax():
    return Figure().add_subplot()


def make_spline(gain, gains=(1, 0.2, 0.2, 0.8)):
    front_end = SplineCepstra(gain=gain)
    front_end.genes_ = np.array([0.2, 0.3, 0.5, 2, *gains])
    return front_end


def get_heights(ax):
    return [line.get_ydata().max() for line in ax.lines if line.get_ydata().max(initial=0) > 0]


def get_legend_labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_bank_heights_are_band_weights_above_mel(ax):
    front_end = make_spline("log")
    assert plots.plot_bank(front_end, ax) is ax
    assert get_heights(ax) == pytest.approx(front_end.band_weights_)
    mel_peaks = [line.get_xdata()[line.get_ydata().argmin()] for line in ax.lines[-26:]]
    assert mel_peaks == pytest.approx(MelCepstra().peaks_, abs=8000 / 256)


def test_bank_ignores_energy_gains_except_zero(ax):
    assert get_heights(plots.plot_bank(make_spline("energy", (1, 0, 0, 1)), ax)) == pytest.approx(
        [1] * 16
    )
    assert ax.get_ylabel() == ""


@pytest.mark.parametrize("gain", ["log", "energy"])
def test_splines_show_only_log_gains(ax, gain):
    plots.plot_splines(make_spline(gain), ax)
    assert ax.lines[0].get_ydata()[8] == pytest.approx(800 / 4000)
    assert ("weight" in get_legend_labels(ax)) == (gain == "log")


def test_creates_figure_when_ax_is_none():
    ax = plots.plot_bank(MelCepstra())
    pyplot.close(ax.figure)
    assert len(ax.lines) == 26


def test_plots_each_committee_member():
    front_end = ModulationCepstra(n_banks=2, generations=2, random_state=0).fit(TONES[:20], Y[:20])
    first, second = Figure().subplots(2)
    bank = front_end.banks_[0]
    assert len(plots.plot_modulation_filters(bank, first).lines) == len(bank.modulation_matrix)
    assert len(plots.plot_convergence(front_end, second).lines) == 4


def test_class_spectra_peak_at_tone_frequencies():
    level, difference, contrast = (
        np.array([line.get_ydata() for line in result.lines])
        for ax, show in zip(Figure().subplots(3), ["level", "difference", "contrast"], strict=True)
        for result in [plots.plot_class_spectra(TONES[:4], Y[:4], ax, show=show)]
    )
    assert (40 * level.argmax(axis=1)).tolist() == [800, 2000]
    assert difference[:, 1:] == pytest.approx(np.diff(level))
    assert contrast == pytest.approx(level - level.mean(axis=0))


def test_som_of_separable_classes_has_pure_cells(ax):
    plots.plot_som(TABLE + 9 * Y[:, None], np.array(["low", "high"])[Y], ax, size=3)
    cells = [text.get_text().replace("/", " ").split() for text in ax.texts]
    assert all(majority == total for _, majority, total in cells)
    assert sum(int(total) for label, _, total in cells if label == "low") == 30


def test_confusion_shows_row_percentages(ax):
    plots.plot_confusion(pd.DataFrame([[3, 1], [0, 2]]), ax)
    assert [text.get_text() for text in ax.texts] == ["75", "25", "100"]


def test_escapes_mathtext_in_labels(ax):
    labels = ["$5 to $6", r"$\nonsense$", "_hidden"]
    plots.plot_dots(pd.DataFrame(np.eye(3), labels, labels), ax)
    drawing = StringIO()
    with rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(drawing, format="svg")
    assert [drawing.getvalue().count(f">{label}<") for label in labels] == [2, 2, 2]


@pytest.mark.parametrize("selector_type", [SPEASelector, WrapperSelector])
def test_plots_front_convergence_and_quotas_of_selector(selector_type):
    selector = selector_type(population_size=12, generations=3, random_state=0).fit(TABLE, Y)
    front, progress, quotas = Figure().subplots(3)
    assert get_legend_labels(plots.plot_front(selector, front)) == [
        f"selected ({selector.support_.sum()})"
    ]
    (curve,) = plots.plot_convergence(selector, progress).lines
    assert curve.get_ydata().tolist() == selector.history_.select("hypervolume")
    assert len(get_legend_labels(plots.plot_quotas(selector.history_, quotas))) >= 3


def test_rejects_history_without_quotas(ax):
    with pytest.raises(InputError, match="no quotas"):
        plots.plot_quotas([{"gen": 0, "best": 1}], ax)


def test_curves_end_at_median_of_each_variant(ax):
    variants = {f"{n} masks": SPEASelector(population_size=n, generations=2) for n in (6, 10)}
    repetition = repeat(variants, TABLE, Y, seeds=3)
    assert get_legend_labels(plots.plot_curves(repetition, ax)) == list(variants)
    last = repetition.curves.groupby("variant", sort=False)["median"].last()
    assert [line.get_ydata()[-1] for line in ax.lines] == last.tolist()


@pytest.mark.parametrize("rate", [50, 16_000, 500_000])
def test_unevolved_bank_is_mirror_image_of_mel(rate):
    front_end = ModulationCepstra(rate, generations=0).fit(TONES[:4], Y[:4])
    for bank in front_end.banks_:
        ax = plots.plot_bank(bank, Figure().add_subplot())
        assert get_legend_labels(ax) == ["unchanged", "mel"]
        count = len(bank.matrix)
        for upper, lower in zip(ax.lines[:count], ax.lines[count:], strict=True):
            assert upper.get_xydata() == pytest.approx(lower.get_xydata() * [1, -1])
            assert np.count_nonzero(upper.get_ydata() == upper.get_ydata().max()) <= 2


@pytest.mark.parametrize("rate", [50, 999, 44_100, 500_000])
def test_class_spectra_resolve_tones_at_any_rate(ax, rate):
    cycles_per_sample = np.array([0.1, 0.3])
    tones = [(np.sin(2 * np.pi * step * np.arange(9000)), rate) for step in cycles_per_sample]
    plots.plot_class_spectra(tones, [0, 1], ax)
    peaks = [line.get_xdata()[line.get_ydata().argmax()] for line in ax.lines]
    assert peaks == pytest.approx(cycles_per_sample * rate, abs=rate / 100)
