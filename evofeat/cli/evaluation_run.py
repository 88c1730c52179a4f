"""The steps that `fit`, `compare` and `select` share: evaluate, write the results, print them."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

from joblib import parallel_config
from sklearn.pipeline import Pipeline

from evofeat.algorithms import CheckpointError
from evofeat.algorithms.errors import InputError
from evofeat.algorithms.parallel import connect_scheduler
from evofeat.algorithms.runtime.progress import show_progress
from evofeat.cli import console
from evofeat.cli.options import EvaluationOptions, RunOptions
from evofeat.cli.output_directory import (
    GROUP_PREDICTIONS_FILE,
    MODEL_FILE,
    PREDICTIONS_FILE,
    REPORT_FILE,
    OutputDirectory,
)
from evofeat.data.study import Study
from evofeat.data.tables.table import Table
from evofeat.evaluation.checkpoint import ComparisonInterrupted, has_saved_progress
from evofeat.evaluation.comparison import compare
from evofeat.evaluation.results import Comparison
from evofeat.fitting import find_searches
from evofeat.models.training import save_trained
from evofeat.outputs import write_frame
from evofeat.report import Section, Subject, write_report
from evofeat.report.answer import list_answer_paragraphs
from evofeat.report.record import build_result_record, build_score_table


class EvaluationRun:
    """A comparison of pipelines on `data`, with its results in a locked `directory`.

    After Ctrl-C, `compare_pipelines` returns the best model so far and no scores, the files go to
    the subdirectory `unfinished`, and `publish_results` raises `KeyboardInterrupt`.
    """

    def __init__(
        self, data: Study | Table, directory: OutputDirectory, options: RunOptions
    ) -> None:
        self._data, self._directory, self.options = data, directory, options
        self._X = data.recordings if isinstance(data, Study) else data.X
        self._interruption_message = ""

    def compare_pipelines(
        self, pipelines: Mapping[str, Pipeline], evaluation: EvaluationOptions, **overrides: Any
    ) -> Comparison:
        """Call `compare` with checkpoints and a progress bar. `overrides` are its arguments."""
        data = self._data
        arguments = {
            "X": self._X,
            "y": data.y,
            "groups": "none" if data.groups is None else data.groups,
            "duplicates": data.duplicates,
            "covariates": data.covariates if isinstance(data, Study) else None,
            "test": data.test if evaluation.protocol == "auto" else None,
            "protocol": evaluation.protocol,
            "folds": evaluation.folds,
            "repeats": evaluation.repeats,
            "checkpoint": self._directory.checkpoints,
            "random_state": self.options.seed,
            "n_jobs": self.options.jobs,
        } | overrides
        try:
            with connect_scheduler(self.options.scheduler):
                try:
                    return self._compare_with_progress(pipelines, arguments)
                except CheckpointError as error:
                    if not self.options.overwrite:
                        raise InputError(f"{error}; --overwrite discards the checkpoints") from None
                self._directory.discard_checkpoints()
                return self._compare_with_progress(pipelines, arguments)
        except ComparisonInterrupted as interruption:
            self._directory.is_interrupted = True
            message = f"Unfinished: {interruption}. Repeat the command to resume."
            if interruption.final is None:
                self._directory.write_results({"command": self.options.command, "finished": False})
                console.print_message(message)
                raise
            self._interruption_message = f"{message} The model is the best found so far."
            return interruption.comparison
        except Exception:
            if not has_saved_progress(self._directory.checkpoints):
                self._directory.discard_checkpoints()  # It holds only the run's fingerprint.
            raise

    def save_model(self, comparison: Comparison) -> None:
        """Save the pipeline that was refitted on all data."""
        with parallel_config(backend="threading", n_jobs=self.options.jobs):
            save_trained(
                comparison.final,
                self._directory.reserve_path(MODEL_FILE),
                self._X,
                target=Subject.of(self._data).target,
                groups=self._data.groups,
                overwrite=True,
            )

    def publish_results(
        self,
        comparison: Comparison,
        settings: Mapping[str, object],
        *,
        sections: Sequence[Section] = (),
        extra_keys: Mapping[str, object] = frozendict(),
        print_details: Callable[[], None] = lambda: None,
    ) -> None:
        """Write the predictions, the report and `results.json`, and print the result.

        `print_details` is called after the scores are printed, unless they are printed as JSON.
        """
        directory, subject = self._directory, Subject.of(self._data)
        if comparison.protocol.folds:
            path = directory.reserve_path(PREDICTIONS_FILE)
            write_frame(path, comparison.predictions, overwrite=True)
        if comparison.by_group is not None:
            path = directory.reserve_path(GROUP_PREDICTIONS_FILE)
            write_frame(path, comparison.by_group.predictions, overwrite=True)
        with parallel_config(backend="threading", n_jobs=self.options.jobs):
            write_report(
                directory.reserve_path(REPORT_FILE),
                comparison,
                subject,
                sections=sections,
                settings={"command": self.options.command, **settings},
                warning=self._interruption_message,
                overwrite=True,
            )
        record = {
            "command": self.options.command,
            "finished": not directory.is_interrupted,
            **build_result_record(comparison, subject, settings),
            **extra_keys,
        }
        directory.write_results(record)
        console.print_notes(n for n in comparison.protocol.notes if n not in self._data.notes)
        if self.options.as_json:
            console.print_json(record)
            for warning in record["warnings"]:
                if warning not in self._data.warnings:
                    console.print_warning(warning)
        else:
            if not directory.is_interrupted:
                _print_scores(comparison, subject, record)
            print_details()
        paths = directory.written_paths
        console.print_message(f"Wrote {', '.join(p.name for p in paths)} in {paths[0].parent}")
        if directory.is_interrupted:
            console.print_message(self._interruption_message)
            raise KeyboardInterrupt

    def _compare_with_progress(
        self, pipelines: Mapping[str, Pipeline], arguments: dict[str, Any]
    ) -> Comparison:
        # Without folds there is one fit, so the search shows its generations instead.
        shows_generations = arguments["folds"] == 0 and sys.stderr.isatty()
        if shows_generations:
            for search in find_searches(list(pipelines.values())):
                search.set_params(verbose=True)
        is_resumed = has_saved_progress(self._directory.checkpoints)
        with nullcontext() if shows_generations else _show_fit_progress(is_resumed) as progress:
            return compare(pipelines, progress=progress, **arguments)


def _print_scores(comparison: Comparison, subject: Subject, record: Mapping[str, Any]) -> None:
    """Print the answer, the warnings that qualify it, and the table of scores."""
    for paragraph in list_answer_paragraphs(comparison, subject):
        console.print_result(paragraph)
    for warning in record["warnings"]:
        console.print_result(f"Warning: {warning}")
    console.print_result()
    if comparison.protocol.folds:
        console.print_result(f"Protocol: {record['protocol']['description']}")
        console.print_table(*build_score_table(comparison, "seconds" in record, subject))


@contextmanager
def _show_fit_progress(is_resumed: bool) -> Iterator[Callable[[int, int], None]]:
    """Yield the `progress` callback of `compare`.

    The bar counts only the remaining fits, so that resumed fits do not distort its time estimate.
    """
    with ExitStack() as stack:
        advance: Callable[[int], None] | None = None
        previous_count = 0

        def update_progress(completed_count: int, total_count: int) -> None:
            nonlocal advance, previous_count
            if advance is not None:
                advance(completed_count - previous_count)
            else:
                if is_resumed:
                    console.print_message(
                        f"Resuming, with {completed_count} of {total_count} fits complete."
                    )
                advance = stack.enter_context(
                    show_progress("Fitting", total_count - completed_count)
                )
            previous_count = completed_count

        yield update_progress
