"""The sections of a report on the model that was fitted on all the data."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from sklearn.base import BaseEstimator

from evofeat import plots
from evofeat.evaluation.feature_groups import format_band, format_time_scales
from evofeat.pipelines import flatten_pipeline
from evofeat.plots.features import compute_block_weights
from evofeat.report.sections import DIMENSION_TITLES, Section, size_bar_plots
from evofeat.report.svg import FULL_WIDTH, Plot

_STOP_REASONS = frozendict(
    generations="The search ran all its generations.",
    patience="The search stopped when it no longer improved.",
    time="The search stopped at its time limit.",
    interrupted="The search was interrupted.",
)
_FITNESS_CAVEAT = "It optimised these values, so they are not estimates of performance."


def build_model_sections(model: BaseEstimator | None) -> Iterator[Section]:
    """Yield the result and the history of each search in a fitted pipeline."""
    for step in flatten_pipeline(model):
        search = getattr(step, "selector_", step)
        if not hasattr(search, "history_"):
            continue
        convergence = Plot(partial(plots.plot_convergence, search), "Convergence")
        figures = [convergence] if search.history_ else []
        text = f"{_STOP_REASONS.get(search.stop_reason_, '')} {_FITNESS_CAVEAT}"
        if hasattr(search, "masks_"):
            front = Plot(partial(plots.plot_front, search), "Pareto front", (FULL_WIDTH, 3.4))
            if any(key.startswith("quota_") for row in search.history_[:1] for key in row):
                figures.append(Plot(partial(plots.plot_quotas, search), "Crossover quotas"))
            text = f"Each point of the front is a non-dominated feature subset. {text}"
            yield Section("The search for features", text, [front, *figures])
        elif hasattr(search, "blocks_"):
            yield _build_block_section(search)
            if figures:
                yield Section("The search for a front end", text, figures)
        elif hasattr(search, "genes_"):
            yield _build_bank_section(search)
            if figures:
                yield Section("The search for banks", text, figures)


def _build_bank_section(front_end: BaseEstimator) -> Section:
    text = "Fitted on all the data. The mel bank is mirrored below."
    if not hasattr(front_end, "banks_"):
        if front_end.band_weights_ is None:
            text += " Gains are not drawn, because standardisation cancels them."
        figures = [
            Plot(partial(plots.plot_bank, front_end), "Filters"),
            Plot(partial(plots.plot_splines, front_end), "Splines"),
        ]
        return Section("The evolved bank", text, figures)
    figures = []
    for position, bank in enumerate(front_end.banks_, 1):
        title = f"Bank {position}, {1000 * bank.window:g} ms frames"
        figures += [
            Plot(partial(plots.plot_bank, bank), f"{title}: spectral filters", (5.9, 2.2)),
            Plot(partial(plots.plot_modulation_filters, bank), "Modulation filters", (2.9, 2.2)),
        ]
    return Section("The evolved banks", text, figures)


def _build_block_section(front_end: BaseEstimator) -> Section:
    text = (
        f"Fitted on all the data, it has {len(front_end.blocks_)} feature blocks. A block's weight "
        "is its share of the variance that the model receives."
    )
    if not front_end.history_:
        text += " This is the fixed starting design: no search was run."
    elif getattr(front_end, "kept_start_", False):
        text += " The search kept its start, because no change was clearly better on held-out data."
    weights = compute_block_weights(front_end)
    size = size_bar_plots(len(weights), max(map(len, weights.values()), default=0))
    figures = [
        Plot(
            partial(plots.plot_block_weights, front_end, by=name, legend=False),
            DIMENSION_TITLES[name],
            size,
        )
        for name in weights
    ]
    rows = [
        {
            "Block": index + 1,
            "Family": columns["family"].iloc[0].replace("_", " "),
            "Weight %": f"{100 * front_end.weights_[index]:.1f}",
            "Features": len(columns),
            "Band": format_band(columns["low_frequency"].min(), columns["high_frequency"].max()),
            "Time scale": format_time_scales(*columns["time_scale"].agg(["min", "max"])),
        }
        for index, columns in front_end.describe_features().groupby("block")
    ]
    return Section("The front end", text, figures, pd.DataFrame(rows), is_table_collapsed=True)
