"""`evofeat fit`: evaluate a method beside MFCC, then fit it on all recordings."""

from dataclasses import asdict
from typing import Annotated, Literal

from typer import Option

from evofeat.cli import options
from evofeat.cli.process import preload_scikit_learn
lazy from evofeat.cli.audio_methods import fit_method, validate_options
lazy from evofeat.cli.output_directory import MODEL_FILE, OutputDirectory
lazy from evofeat.cli.sources import open_corpus
lazy from evofeat.data.audio import cache_recordings


def fit(
    corpus: options.CorpusArgument,
    output: options.Output,
    *,
    method: Annotated[
        Literal["evolved", "modulation", "spline", "mel", "is09"] | None,
        Option(help="The front end. The first three are searched.  [default: evolved]"),
    ] = None,
    select: Annotated[
        Literal["spea", "wrapper"] | None, Option(help="Add feature selection with this method.")
    ] = None,
    corpus_options: options.CorpusOptions,
    method_options: options.MethodOptions,
    evaluation: options.EvaluationOptions,
    run_options: options.RunOptions,
) -> None:
    """Evaluate a method on held-out speakers beside MFCC, then fit it on all recordings.

    Writes model.evofeat, report.html, results.json and the held-out predictions.csv to DIR.
    Repeat the command to resume an interrupted run.
    """
    preload_scikit_learn("sklearn.svm")
    # With --paper, `--select spea` applies the published selector to the modulation features.
    front_end = method or ("modulation" if method_options.paper else "evolved")
    name = front_end if select is None else f"{front_end}+{select}"
    settings = validate_options([name], method_options, evaluation)
    directory = OutputDirectory(output, [MODEL_FILE], run_options)
    with directory.lock(inputs=[corpus]), cache_recordings():
        study = open_corpus(
            corpus,
            **asdict(corpus_options),
            task=settings.task,
            folds=evaluation.folds,
            jobs=run_options.jobs,
            check_inputs=directory.check_inputs,
        )
        fit_method(study, name, settings, evaluation, directory, run_options)
