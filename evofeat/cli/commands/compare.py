"""`evofeat compare`: evaluate several methods on the same folds, or across corpora."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from evofeat.algorithms.errors import InputError
from evofeat.cli import options
from evofeat.cli.process import preload_scikit_learn
from evofeat.evaluation.method_names import FRONT_ENDS
lazy from evofeat.cli.audio_methods import compare_methods, validate_options
lazy from evofeat.cli.console import print_notes
lazy from evofeat.cli.evaluation_run import EvaluationRun
lazy from evofeat.cli.output_directory import SCORE_FILES, OutputDirectory
lazy from evofeat.cli.sources import open_corpus
lazy from evofeat.data.audio import cache_recordings
lazy from evofeat.evaluation.cross_corpus import join_studies
lazy from evofeat.outputs import write_text

_DEFAULT_METHODS = frozendict(
    classification="evolved,modulation,spline,is09", regression="evolved,is09"
)
_PAPER_METHODS = "spline,is09+spea"


def compare(
    corpora: Annotated[
        list[str], Argument(metavar="CORPUS...", help="With several, each is held out in turn.")
    ],
    output: options.Output,
    *,
    method: Annotated[
        list[str] | None,
        Option(
            "--method",
            "--methods",
            metavar="NAME,...",
            help=f"Any of {', '.join(FRONT_ENDS)}, optionally with +spea or +wrapper.  "
            + "[default: {classification}; for regression {regression}]".format(**_DEFAULT_METHODS),
        ),
    ] = None,
    corpus_options: options.CorpusOptions,
    method_options: options.MethodOptions,
    evaluation: options.EvaluationOptions,
    run_options: options.RunOptions,
) -> None:
    """Evaluate several methods on the same folds, each beside its own MFCC baseline.

    Writes report.html, results.json, predictions.csv, and the scores as CSV, Markdown and LaTeX
    to DIR. Repeat the command to resume an interrupted run.
    """
    preload_scikit_learn("sklearn.svm")
    if evaluation.folds == 0:
        raise InputError("--folds must be >= 2 for compare, got 0")
    default = _PAPER_METHODS if method_options.paper else _DEFAULT_METHODS[method_options.task]
    names = [name.strip().lower() for name in ",".join(method or [default]).split(",")]
    settings = validate_options(names, method_options, evaluation)
    directory = OutputDirectory(output, SCORE_FILES, run_options)
    with directory.lock(inputs=corpora), cache_recordings():
        studies = [
            open_corpus(
                corpus,
                **asdict(corpus_options),
                task=settings.task,
                folds=evaluation.folds,
                jobs=run_options.jobs,
                check_inputs=directory.check_inputs,
            )
            for corpus in corpora
        ]
        study, overrides = studies[0], {}
        if len(studies) > 1:
            joined = join_studies(studies, corpora)
            print_notes(joined.notes)
            # Each corpus was audited alone, so `compare` must find duplicates across them.
            study, overrides = joined.study, {"corpora": joined.corpora, "duplicates": None}
        run = EvaluationRun(study, directory, run_options)
        comparison, record = compare_methods(run, study, names, settings, evaluation, **overrides)
        csv_path, markdown_path, latex_path = map(directory.reserve_path, SCORE_FILES)
        comparison.to_csv(csv_path, overwrite=True)
        write_text(markdown_path, comparison.to_markdown(), overwrite=True)
        write_text(latex_path, comparison.to_latex(), overwrite=True)
        run.publish_results(
            comparison,
            {"methods": ", ".join(names), **settings.describe_settings()},
            extra_keys=record | {"seconds": comparison.summary["seconds"].to_dict()},
        )
