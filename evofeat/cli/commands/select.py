"""`evofeat select`: select a table's columns, and evaluate the selection beside all features."""

from dataclasses import asdict
from functools import partial
from typing import Annotated, Literal

from typer import Argument, Option

from evofeat.algorithms.errors import InputError
from evofeat.cli import options
from evofeat.cli.console import print_notes, print_result, print_table
lazy from evofeat.cli.evaluation_run import EvaluationRun
lazy from evofeat.cli.output_directory import MODEL_FILE, OutputDirectory
lazy from evofeat.cli.sources import open_table, resolve_positive_class
lazy from evofeat.data.tables.costs import read_costs
lazy from evofeat.data.tables.formats import split_source
lazy from evofeat.evaluation.table_methods import IMPUTATION_NOTE, SelectionSettings
lazy from evofeat.outputs import write_frame
lazy from evofeat.pipelines import flatten_pipeline
lazy from evofeat.report.selection import SELECTION_FILES, Selection

_MAX_PRINTED_COLUMNS = 20


def select(
    source: Annotated[
        str,
        Argument(
            metavar="TABLE",
            help="Delimited text, a spreadsheet, or an ARFF, libsvm, Parquet or .mat file.",
        ),
    ],
    output: options.Output,
    *,
    method: Annotated[
        Literal["wrapper", "spea"] | None,
        Option(help="wrapper (the default) scores subsets with a model; spea is a filter method."),
    ] = None,
    size: Annotated[int | None, Option(min=1, help="Select exactly this many columns.")] = None,
    costs: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="A table of column names and costs. Trades error against total cost, not count.",
        ),
    ] = None,
    task: options.Task = "classification",
    table_options: options.TableOptions,
    classifier: options.Classifier = None,
    judge: Annotated[
        options.ClassifierName | None,
        Option(help="The fitness estimator of the search.  [default: closed-form ridge]"),
    ] = None,
    paper: options.Paper = False,
    search: options.SearchOptions,
    evaluation: options.EvaluationOptions,
    threshold: options.ThresholdOptions,
    run_options: options.RunOptions,
) -> None:
    """Select the columns of a table that predict a target.

    The search runs inside each training fold for the evaluation, and then on all rows. Writes
    columns.csv, reduced.csv, front.csv, stability.csv, model.evofeat, report.html, results.json
    and predictions.csv to DIR. Repeat the command to resume an interrupted run.
    """
    settings = SelectionSettings(
        method=method or ("spea" if paper else "wrapper"),
        task=task,
        classifier=classifier or ("mlp" if paper else "rbf"),
        judge=judge,
        paper=paper,
        size=size,
        keep=table_options.keep or (),
        costs=costs,
        budget=search.build_budget(),
    )
    is_regression = task == "regression"
    if is_regression and evaluation.positive is not None:
        raise InputError("--positive requires --task classification")
    threshold.check_task(task, paper)
    inputs = [split_source(name)[0] for name in (source, table_options.labels, costs) if name]
    directory = OutputDirectory(output, [MODEL_FILE, *SELECTION_FILES], run_options)
    with directory.lock(inputs):
        table = open_table(
            source, **asdict(table_options), is_regression=is_regression, folds=evaluation.folds
        )
        cost_values = None
        if costs is not None:
            cost_values = read_costs(costs, table, table_options.drop or (), table_options.encoding)
        positive = None if is_regression else resolve_positive_class(table, evaluation.positive)
        pipelines = settings.build_pipelines(
            table, cost_values, threshold.build_arguments(positive)
        )
        if table.describe_nonfinite():
            table.notes.append(IMPUTATION_NOTE)
            print_notes([IMPUTATION_NOTE])

        run = EvaluationRun(table, directory, run_options)
        comparison = run.compare_pipelines(
            pipelines, evaluation, positive=positive, refit=settings.method
        )
        # `predict` matches columns by name, but a sparse table is fitted without its names.
        selector = flatten_pipeline(comparison.final)[0]
        selector.feature_names_in_ = table.X.columns.to_numpy(object)
        run.save_model(comparison)
        selection = Selection(table, comparison, settings.method)
        for file_name, frame in selection.build_files().items():
            write_frame(directory.reserve_path(file_name), frame, overwrite=True)
        optional = {"drop": table_options.drop, **asdict(threshold)}
        run.publish_results(
            comparison,
            settings.describe_settings(table)
            | {k: value for k, value in optional.items() if value},
            sections=selection.build_sections(),
            extra_keys=selection.build_record(),
            print_details=partial(_print_selection, selection),
        )


def _print_selection(selection: Selection) -> None:
    rows, summary = selection.format_selected_columns(), selection.format_summary()
    if len(rows) > _MAX_PRINTED_COLUMNS:
        summary += f" These are the first {_MAX_PRINTED_COLUMNS}."
    print_result(summary)
    print_table(rows.columns.tolist(), rows[:_MAX_PRINTED_COLUMNS].to_numpy().tolist())
    for line in selection.format_interactions():
        print_result(line)
