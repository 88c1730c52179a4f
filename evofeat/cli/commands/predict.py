"""`evofeat predict`: label recordings, or the rows of a table."""

from typing import Annotated

from typer import Argument, Option

from evofeat.algorithms.errors import InputError
from evofeat.cli.console import print_message, print_warning
from evofeat.cli.options import InferenceOptions, ModelArgument, Transpose
from evofeat.cli.process import preload_scikit_learn
lazy from evofeat.cli.inference import (
    check_output_file,
    exit_on_failures,
    load_model,
    open_audio_rows,
    write_rows,
)
lazy from evofeat.inference.predictions import PredictionRows
lazy from evofeat.inference.table_rows import TableRows
lazy from evofeat.pipelines import accepts_audio, flatten_pipeline


def predict(
    model: ModelArgument,
    inputs: Annotated[
        list[str],
        Argument(metavar="INPUT...", help="Audio files, directories or manifests; or tables."),
    ],
    *,
    scores: Annotated[bool, Option("--scores", help="Add a score for each class.")] = False,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add the probability of each class.")
    ] = False,
    by: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="Print one row for each value of this column, such as subject. "
            "'file' combines the windows of each file.",
        ),
    ] = None,
    transpose: Transpose = False,
    options: InferenceOptions,
) -> None:
    """Label recordings or table rows with a saved model, and print CSV.

    Unusable files are listed at the end, and make the exit status non-zero.
    """
    preload_scikit_learn("sklearn.pipeline")
    check_output_file(options, model, inputs)
    pipeline, training = load_model(model, options)
    *steps, predictor = flatten_pipeline(pipeline)
    if not hasattr(predictor, "predict"):
        raise InputError(f"{model} has no classifier; `evofeat extract` writes its features.")
    if (scores or probabilities) and not hasattr(predictor, "classes_"):
        option = "--scores" if scores else "--probabilities"
        raise InputError(f"{option} requires a classifier, but {model} is a regression model.")
    if probabilities and not hasattr(predictor, "predict_proba"):
        raise InputError(
            f"{model} has no probabilities. Use --scores, or fit it again without --paper "
            "(with make_classifier(calibrate=True) in Python)."
        )
    if accepts_audio(pipeline):
        if transpose:
            raise InputError(f"--transpose applies to tables, but {model} was fitted on audio.")
        source = open_audio_rows(steps, training, inputs, options, by)
    elif options.window is not None or options.hop is not None or options.reference:
        raise InputError(
            f"--window, --hop and --reference apply to audio, but {model} was fitted on a table."
        )
    else:
        source = TableRows(
            steps,
            predictor,
            inputs,
            encoding=options.encoding,
            transpose=transpose,
            group_column=by,
            notify=print_message,
        )
    with_novelty = training is not None and training.novelty is not None
    rows = PredictionRows(
        source,
        predictor,
        with_novelty=with_novelty,
        with_scores=scores,
        with_probabilities=probabilities,
        group_column=by,
    )
    write_rows("predictions", rows.header, rows, source, options)
    if rows.far_count:
        print_warning(
            f"{rows.far_count:,} of {rows.row_count:,} rows are far from the training data "
            "(far_from_training), so their labels are unreliable."
        )
    exit_on_failures(source)
