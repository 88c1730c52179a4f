"""Formatting of score tables as rounded text, Markdown and LaTeX."""

import re
from collections.abc import Hashable

import pandas as pd

# Column name: (heading, scale factor, format specification).
_COLUMN_FORMATS = frozendict(
    uar=("UAR %", 100, ".1f"),
    uar_sd=("SD", 100, ".1f"),
    macro_f1=("Macro F1 %", 100, ".1f"),
    accuracy=("Accuracy %", 100, ".1f"),
    sensitivity=("Sensitivity % ({positive})", 100, ".1f"),
    specificity=("Specificity %", 100, ".1f"),
    auc=("AUC", 1, ".3f"),
    ece=("Calibration error", 1, ".3f"),
    r2=("R²", 1, "z.3f"),
    r2_sd=("SD", 1, ".3f"),
    ccc=("CCC", 1, "z.3f"),
    rmse=("RMSE", 1, ".4g"),
    mae=("MAE", 1, ".4g"),
    features=("Features", 1, ".0f"),
    seconds=("Seconds", 1, ".1f"),
)
# These columns come first, so that the difference is adjacent to the score that it refers to.
PRIMARY_HEADINGS = (
    "UAR %",
    "R²",
    "95% CI",
    "SD",
    "Against",
    "Difference",
    "95% interval",
    "Features",
)
_LATEX_ESCAPES = str.maketrans(
    {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "²": r"\textsuperscript{2}",
        "[": "{[}",  # After `\\`, LaTeX parses "[" and "*" as its arguments.
        "*": "{*}",
        **{character: "\\" + character for character in "&%$#_{}"},
    }
)
_MARKDOWN_SPECIAL_PATTERN = re.compile(r"[\\`*_\[\]<>|&$~]")


def format_number(value: float, factor: float = 1, specification: str = ".1f") -> str:
    """Format `value * factor`; NaN gives an empty string."""
    return "" if pd.isna(value) else format(value * factor, specification)


def format_difference(value: float, is_classification: bool) -> str:
    """Format a signed difference of UAR, in percentage points, or of R²."""
    if is_classification:
        return format_number(value, 100, "+z.1f")
    return format_number(value, 1, "+z.3f")


def format_interval(low: float, high: float, is_classification: bool) -> str:
    """Format the interval of a difference; NaN bounds give an empty string."""
    bounds = (format_difference(bound, is_classification) for bound in (low, high))
    return "" if pd.isna(low) else " to ".join(bounds)


def format_score(name: str, value: float) -> str:
    """Format `value` as the column `name` of a table of scores."""
    return format_number(value, *_COLUMN_FORMATS[name][1:])


def format_bounds(name: str, low: float, high: float) -> str:
    """Format the interval of the score `name`; NaN bounds give an empty string."""
    return "" if pd.isna(low) else f"{format_score(name, low)} to {format_score(name, high)}"


def format_p_value(value: float) -> str:
    """Format a p-value, as "<0.001" if it is that small; NaN gives an empty string."""
    return "<0.001" if value < 0.001 else format_number(value, 1, ".3f")


def format_heading(name: str, positive: Hashable) -> str:
    """Return the heading of the score `name`. That of the sensitivity names `positive`."""
    return _COLUMN_FORMATS[name][0].format(positive=positive)


def format_scores(table: pd.DataFrame, positive: Hashable) -> pd.DataFrame:
    """Return a table of scores as rounded text. The sensitivity heading names `positive`."""
    columns = {
        format_heading(name, positive): [format_score(name, value) for value in table[name]]
        for name in _COLUMN_FORMATS
        if name in table
    }
    metric = "uar" if "uar" in table else "r2"
    if f"{metric}_low" in table:
        bounds = zip(table[f"{metric}_low"], table[f"{metric}_high"], strict=True)
        columns["95% CI"] = [format_bounds(metric, low, high) for low, high in bounds]
    if "difference" in table:
        is_classification = metric == "uar"
        if table["baseline"].nunique() > 1:
            columns["Against"] = table["baseline"].fillna("").tolist()
        columns["Difference"] = [
            format_difference(value, is_classification) for value in table["difference"]
        ]
        columns["95% interval"] = [
            format_interval(low, high, is_classification)
            for low, high in zip(table["low"], table["high"], strict=True)
        ]
    if "pr_better" in table:
        columns["Pr(better)"] = [format_number(value, 1, ".4f") for value in table["pr_better"]]
    headings = [name for name in dict.fromkeys([*PRIMARY_HEADINGS, *columns]) if name in columns]
    formatted = pd.DataFrame(columns, table.index, headings)
    return formatted.rename_axis(index=lambda name: str(name).capitalize())


def format_markdown(table: pd.DataFrame) -> str:
    """Return `table` and its index as a Markdown table, with special characters escaped."""
    rows = [
        [_MARKDOWN_SPECIAL_PATTERN.sub(r"\\\g<0>", cell) for cell in row]
        for row in list_text_rows(table)
    ]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = (
        [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)] for row in rows
    )
    return "".join(f"| {' | '.join(row)} |\n" for row in padded)


def format_latex(table: pd.DataFrame) -> str:
    """Return `table` and its index as a booktabs tabular, with special characters escaped."""
    header, *body = (
        " & ".join(cell.translate(_LATEX_ESCAPES) for cell in row) + r" \\"
        for row in list_text_rows(table)
    )
    alignment = "l" * table.index.nlevels + "r" * table.shape[1]
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def list_text_rows(table: pd.DataFrame) -> list[list[str]]:
    """Return the header and the rows, index included, as single-line strings."""
    keys = table.index.to_frame().to_numpy().tolist()
    header = [*(name or "" for name in table.index.names), *table.columns]
    body = [[*key, *row] for key, row in zip(keys, table.to_numpy().tolist(), strict=True)]
    return [[" ".join(str(cell).split()) for cell in row] for row in [header, *body]]
