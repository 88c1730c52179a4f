"""`evofeat demo`: run `fit` on a synthetic corpus."""

import shlex
from itertools import chain, count
from pathlib import Path
from typing import Annotated

from typer import Option

from evofeat.cli.console import print_message, print_result
from evofeat.cli.options import EvaluationOptions, MethodOptions, RunOptions
from evofeat.cli.process import preload_scikit_learn
lazy from evofeat.cli.audio_methods import fit_method
lazy from evofeat.cli.output_directory import MODEL_FILE, REPORT_FILE, RESULTS_FILE, OutputDirectory
lazy from evofeat.cli.sources import open_corpus
lazy from evofeat.data.audio import cache_recordings
lazy from evofeat.data.synthetic import write_corpus
lazy from evofeat.problems.frontend.precompile import compile_in_background

_DIRECTORY_NAME = "evofeat-demo"
_SYNTHETIC_NOTE = "These voices are synthetic, so the scores do not apply to real speech."


def demo(
    *,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="The output directory.  [default: a new one]"),
    ] = None,
    run_options: RunOptions,
) -> None:
    """Evolve features for a small synthetic corpus, and evaluate them on held-out speakers.

    Nothing is downloaded. Writes the corpus, a model and a report to DIR.
    """
    with compile_in_background(run_options.jobs):
        preload_scikit_learn("sklearn.svm")
        _run_demo(output or _find_unused_directory(), run_options)


def _run_demo(output: Path, run_options: RunOptions) -> None:
    directory = OutputDirectory(output, [MODEL_FILE], run_options)
    with directory.lock(), cache_recordings():
        print_message("Generating a small corpus of synthetic voices.")
        manifest = output / "synthetic-voices" / "manifest.csv"
        if not manifest.exists():
            write_corpus(manifest.parent)
        study = open_corpus(str(manifest), jobs=run_options.jobs)
        study.name = "a synthetic corpus"
        study.notes.append(_SYNTHETIC_NOTE)
        settings = MethodOptions(generations=3).build_settings()
        fit_method(study, "evolved", settings, EvaluationOptions(folds=3), directory, run_options)
        if not run_options.as_json:
            print_result(_SYNTHETIC_NOTE)
        example = ["evofeat", "predict", str(output / MODEL_FILE), str(study.recordings[0])]
        print_message(f"\nOpen {output / REPORT_FILE} in a browser, or try:")
        print_message(f"  {shlex.join(example)}")


def _find_unused_directory() -> Path:
    """Return the first of evofeat-demo, evofeat-demo-2 and so on that has no results."""
    names = chain([_DIRECTORY_NAME], (f"{_DIRECTORY_NAME}-{number}" for number in count(2)))
    return next(path for path in map(Path, names) if not (path / RESULTS_FILE).exists())
