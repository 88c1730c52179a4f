"""The LaTeX table of repeated searches."""

import re

import pandas as pd

from evofeat.evaluation.repetition.statistics import SIGNIFICANCE_LEVEL

_NAMED_CHARACTERS = frozendict(
    {
        "\\": "backslash",
        "~": "asciitilde",
        "^": "asciicircum",
        "<": "less",
        ">": "greater",
        "|": "bar",
    }
)


def format_cells(summary: pd.DataFrame, tests: pd.DataFrame, maximise: bool) -> list[str]:
    """Return each variant's median and interquartile range, marked against the first variant."""
    medians, marks = summary["median"], {}
    best = medians.max() if maximise else medians.min()
    for test in tests[tests["first"] == summary.index[0]].itertuples():
        # The median difference is 0 if most seeds tie, so the counts then give the direction.
        is_higher = (test.difference or test.higher - test.lower) < 0
        mark = "+" if is_higher == maximise else "-"
        marks[test.second] = mark if test.p_holm < SIGNIFICANCE_LEVEL else r"\approx"
    cells = []
    for name, (median, lower, upper) in summary.iterrows():
        value = _format_number(median, 4)
        value = rf"\mathbf{{{value}}}" if median == best else value
        mark = f"^{{{marks[name]}}}" if name in marks else ""
        cells.append(rf"${value}\;({_format_number(upper - lower, 2)}){mark}$")
    return cells


def format_table(rows: dict[str, list[str]], mean_ranks: pd.Series) -> str:
    """Return a `tabular` for the booktabs package, with the variants' mean ranks in its footer."""
    lines = [
        rf"\begin{{tabular}}{{l{'r' * len(mean_ranks)}}}",
        r"\toprule",
        _format_row("", [_escape_text(name) for name in mean_ranks.index]),
        r"\midrule",
        *(_format_row(label, cells) for label, cells in rows.items()),
        r"\midrule",
        _format_row("Mean rank", [f"${rank:.2f}$" for rank in mean_ranks]),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _format_row(label: str, cells: list[str]) -> str:
    # The braces stop the previous row's `\\` from reading a leading `[` or `*` as its argument.
    return " & ".join([f"{{{_escape_text(label)}}}", *cells]) + r" \\"


def _format_number(value: float, digit_count: int) -> str:
    mantissa, _, exponent = f"{value:#.{digit_count}g}".partition("e")
    mantissa = mantissa.removesuffix(".")
    return rf"{mantissa}{{\times}}10^{{{int(exponent)}}}" if exponent else mantissa


def _escape_text(text: object) -> str:
    def escape_character(match: re.Match[str]) -> str:
        name = _NAMED_CHARACTERS.get(match[0])
        return rf"\text{name}{{}}" if name else "\\" + match[0]

    return re.sub(r"[\\~^<>|&%$#_{}]", escape_character, " ".join(str(text).split()))
