"""Rendering of a report as one self-contained HTML file."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from evofeat.evaluation import export
from evofeat.evaluation.results import Comparison
from evofeat.outputs import StrPath, write_text
from evofeat.pipelines import flatten_pipeline
from evofeat.report.answer import collect_notes, collect_warnings, list_answer_paragraphs
from evofeat.report.explanation_sections import build_explanation_sections
from evofeat.report.methods_text import format_methods, list_references
from evofeat.report.model_sections import build_model_sections
from evofeat.report.record import get_versions
from evofeat.report.score_sections import build_score_sections
from evofeat.report.sections import (
    Section,
    build_data_sections,
    count_classes,
)
from evofeat.report.subject import Subject
from evofeat.report.svg import render_plot

_NUMERIC_CELL_PATTERN = re.compile(r"<?[-+.,%\de]*( to [-+.\d]*| \(.*\))?")


def write_report(
    path: StrPath,
    comparison: Comparison,
    subject: Subject | None = None,
    *,
    sections: Sequence[Section] = (),
    settings: Mapping[str, object] | None = None,
    warning: str = "",
    overwrite: bool = False,
) -> None:
    """Write an HTML report: warnings, scores, plots, data, settings and a methods paragraph.

    Parameters
    ----------
    path : path
    comparison : Comparison
        If it has a `final` model, the report also plots that model's banks and searches.
    subject : Subject, optional
        The description of the data.
    sections : sequence of Section, default=()
        Additional sections, shown after the scores.
    settings : mapping, optional
        Listed before the seed and the pipelines.
    warning : str, default=""
        A banner at the top, above the warnings of `subject` and `comparison`.
    overwrite : bool, default=False
        Replace an existing file.
    """
    subject = subject or Subject()
    has_scores = bool(comparison.protocol.folds)
    environment = Environment(
        loader=PackageLoader("evofeat.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"render_plot": render_plot, "format_cells": _format_cells}
    scores = None
    if has_scores:
        scores = comparison.stack_tables(subject.unit, subject.group_noun)
        scores = export.format_scores(scores, comparison.positive).filter(export.PRIMARY_HEADINGS)
    methods = format_methods(comparison, subject)
    page = environment.get_template("report.html").render(
        subject=subject,
        warnings=filter(None, [warning, *collect_warnings(comparison, subject)]),
        answer=list_answer_paragraphs(comparison, subject),
        scores=scores,
        protocol=comparison.protocol.describe(subject.group_noun) if has_scores else "",
        notes=collect_notes(comparison, subject),
        sections=[
            *(build_score_sections(comparison, subject) if has_scores else ()),
            *sections,
            *build_explanation_sections(comparison, subject),
            *build_model_sections(comparison.final),
            *build_data_sections(comparison, subject),
        ],
        facts={"Target": subject.target, "Labels from": subject.origin, **subject.facts},
        classes=count_classes(comparison, subject) if comparison.is_classification else None,
        settings={**(settings or {}), "seed": comparison.seed},
        pipelines={
            name: "\n".join(" ".join(repr(step).split()) for step in flatten_pipeline(pipeline))
            for name, pipeline in comparison.pipelines.items()
        },
        versions=get_versions(),
        methods=methods,
        references=list_references(methods),
    )
    write_text(path, page, overwrite=overwrite)


def _format_cells(table: pd.DataFrame) -> list[list[tuple[str, bool]]]:
    """Return the header and rows as (text, is_numeric) pairs. An unnamed index is omitted."""

    def format_float(value: object) -> object:
        return export.format_number(value, 1, ".4g") if isinstance(value, float) else value

    rows = export.list_text_rows(table.map(format_float))
    if not any(table.index.names):
        rows = [row[table.index.nlevels :] for row in rows]
    is_numeric = [
        all(map(_NUMERIC_CELL_PATTERN.fullmatch, column[1:])) for column in zip(*rows, strict=True)
    ]
    return [list(zip(row, [False, *is_numeric[1:]], strict=True)) for row in rows]
