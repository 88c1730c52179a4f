"""A comparison as JSON values for `results.json`, and as a table for the terminal."""

import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import pandas as pd

from evofeat import __version__
from evofeat.evaluation import export
from evofeat.evaluation.results import Comparison
from evofeat.report.answer import (
    choose_primary_method,
    collect_notes,
    collect_warnings,
    format_answer,
    get_primary_level,
)
from evofeat.report.methods_text import format_methods, list_references
from evofeat.report.subject import Subject

_LIBRARIES = ("deap", "numba", "numpy", "scikit-learn", "scipy", "soundfile", "soxr")


def get_versions() -> dict[str, str]:
    """Return the versions of evofeat, Python and the libraries that affect results."""
    libraries = {name: version(name) for name in _LIBRARIES}
    return {"evofeat": __version__, "python": platform.python_version(), **libraries}


def build_result_record(
    comparison: Comparison, subject: Subject, settings: Mapping[str, object]
) -> dict[str, Any]:
    """Return the content of `results.json`. It omits timings, so that it is reproducible."""
    protocol, examples = comparison.protocol, comparison.examples
    record: dict[str, Any] = {
        "answer": format_answer(comparison, subject),
        "warnings": collect_warnings(comparison, subject),
        "data": {
            "name": subject.name,
            "examples": len(examples),
            "target": subject.target,
            "origin": subject.origin,
            "groups": subject.group if "group" in examples else None,
        },
        "method": choose_primary_method(comparison) if protocol.folds else comparison.refit,
        "protocol": None,
        "scores": {},
    }
    if protocol.folds:
        record["protocol"] = {
            "name": protocol.name,
            "description": protocol.describe(subject.group_noun),
            "groups_disjoint": protocol.disjoint,
            "folds": len(protocol.folds) // protocol.repeats,
            "repeats": protocol.repeats,
        }
        record |= _build_score_record(comparison)
        if comparison.is_classification:
            record["positive"] = comparison.positive
        record["per_group"] = comparison.per_group.to_dict()
        record["per_fold"] = comparison.per_fold.reset_index().to_dict("records")
        record["directions"] = {
            corpus: {
                "trained_on": [name for name in comparison.by_corpus if name != corpus],
                **_build_score_record(part),
            }
            for corpus, part in comparison.by_corpus.items()
        }
        level = get_primary_level(comparison)
        record["confounds"] = level.confounds.to_dict("index")
        record["breakdown"] = _nest_rows(level.breakdown)
        record["importance"] = {
            name: _nest_rows(table) for name, table in comparison.importance.items()
        }
    if comparison.selected_features is not None:
        record["selected_features"] = comparison.selected_features
    methods = format_methods(comparison, subject)
    return record | {
        "methods": {"text": methods, "references": list_references(methods)},
        "notes": collect_notes(comparison, subject),
        "settings": {**settings, "seed": comparison.seed},
        "versions": get_versions(),
    }


def _build_score_record(comparison: Comparison) -> dict[str, Any]:
    """Return the scores by example and, under keys that start with `group_`, by group."""
    record = {
        "scores": comparison.summary.drop(columns="seconds").to_dict("index"),
        "intervals": _nest_rows(comparison.intervals),
        "differences": comparison.differences.to_dict("index"),
    }
    if comparison.other_baselines:
        differences = comparison.other_differences.set_index("baseline", append=True)
        record["other_differences"] = _nest_rows(differences)
    if comparison.is_classification:
        record["recall"] = comparison.recall.to_dict()
    if (level := comparison.by_group) is not None and level.group_targets is not None:
        record |= {f"group_{key}": value for key, value in _build_score_record(level).items()}
        targets = level.group_targets
        record["group_labels"] = {
            "scored": len(targets.values),
            "mixed": targets.mixed,
            "tied": targets.tied,
        }
    return record


def _nest_rows(table: pd.DataFrame) -> dict[str, Any]:
    """Return the rows of `table` in nested dictionaries, one for each level of its index."""
    nested: dict[str, Any] = {}
    for (*keys, last_key), row in table.to_dict("index").items():
        parent = nested
        for key in keys:
            parent = parent.setdefault(key, {})
        parent[last_key] = row
    return nested


def build_score_table(
    comparison: Comparison, timed: bool, subject: Subject | None = None
) -> tuple[list[str], list[list[object]]]:
    """Return the header and rows of the main scores; `timed` includes the seconds."""
    omitted = ["accuracy", "pr_better", "ece", "uar_low", "r2_low", *["seconds"] * (not timed)]
    nouns = () if subject is None else (subject.unit, subject.group_noun)
    table = comparison.stack_tables(*nouns).drop(columns=omitted, errors="ignore")
    header, *rows = export.list_text_rows(export.format_scores(table, comparison.positive))
    # The console infers a column's alignment from its cells, so integers and blanks are typed.
    return header, [
        [name, *(int(cell) if cell.isdigit() else cell or None for cell in row)]
        for name, *row in rows
    ]
