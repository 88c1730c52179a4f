"""`evofeat info`: summarise and audit a corpus without fitting anything."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from typer import Option

from evofeat.cli.console import print_json, print_result, print_table
from evofeat.cli.options import CorpusArgument, Folds, Jobs, Json, LabelOptions
lazy from evofeat.data.corpora.loader import find_corpus
lazy from evofeat.data.study import prepare

_MAX_PRINTED_VALUES = 12  # per label column; --json lists all


def info(
    corpus: CorpusArgument,
    labels: LabelOptions,
    task: Annotated[
        Literal["classification", "regression"] | None,
        Option(help="The type of the target.  [default: regression if it is continuous]"),
    ] = None,
    folds: Folds = 5,
    jobs: Jobs = -1,
    as_json: Json = False,
) -> None:
    """Show a corpus's labels, class counts per speaker, durations, sample rates and problems.

    Unusable recordings are listed, and excluded from the counts.
    """
    study = prepare(
        find_corpus(corpus, labels.pattern, encoding=labels.encoding),
        target=labels.target,
        groups=labels.groups,
        task=task,
        skip_unusable=True,
        n_folds=folds,
        n_jobs=jobs,
    )
    summary = study.summary()
    if as_json:
        print_json(summary)
    else:
        _print_contents(summary)
        _print_findings(summary)


def _print_contents(summary: Mapping[str, Any]) -> None:
    durations = summary["durations"]
    minutes = durations["total"] / 60
    print_result(f"{summary['name']}: {summary['files']:,} recordings, {minutes:.1f} min")
    print_result(
        "Durations: {shortest:.2f} to {longest:.2f} s, median {median:.2f} s".format(**durations)
    )
    rates = ", ".join(f"{rate} Hz ({count})" for rate, count in summary["rates"].items())
    print_result(f"Rates: {rates}")
    target = summary["target"] or "none; choose one with --target"
    if target_range := summary["target_range"]:
        values = "{minimum:g} to {maximum:g}, median {median:g}".format(**target_range)
        target += f" (continuous, {values}); fit it with --task regression"
    print_result(f"Target: {target}")
    print_result(f"Labels, from {summary['origin']}:")
    for column, counts in summary["labels"].items():
        items = [f"{value} ({count})" for value, count in counts.items()]
        if len(items) > _MAX_PRINTED_VALUES:
            items[_MAX_PRINTED_VALUES:] = [f"... {len(items):,} values in total"]
        print_result(f"  {column}: {', '.join(items)}")
    print_result()
    if counts_by_group := summary["classes_by_group"]:
        classes = list(summary["labels"][summary["target"]])
        rows = [
            [group, *(counts[label] for label in classes)]
            for group, counts in counts_by_group.items()
        ]
        print_table([summary["groups"], *classes], rows)


def _print_findings(summary: Mapping[str, Any]) -> None:
    findings = [
        *(f"Unusable: {problem['file']}: {problem['cause']}" for problem in summary["problems"]),
        *(f"Warning: {warning}" for warning in summary["warnings"]),
        *(f"Note: {note}" for note in summary["notes"]),
    ]
    print_result("\n".join(findings) or "No problems found.")
