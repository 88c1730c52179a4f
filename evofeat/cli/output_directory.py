"""The output directory of `demo`, `fit`, `compare` and `select`.

A run that is killed at any point can be repeated, because of the order of its file operations:

1. Searches and folds are saved in `CHECKPOINT_DIRECTORY`.
2. A marker file with the command's arguments is written. While it exists, that command may
   replace the result files without `--overwrite`.
3. The result files are written, `RESULTS_FILE` last.
4. The checkpoints are deleted, and finally the marker.

The files of an interrupted run have their own marker, in `UNFINISHED_DIRECTORY`.
"""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from evofeat.cli.console import print_warning
from evofeat.cli.options import RunOptions
from evofeat.cli.process import remove_marker_at_exit
from evofeat.evaluation.checkpoint import has_saved_progress
from evofeat.outputs import (
    StrPath,
    check_inputs_preserved,
    check_output_paths,
    format_json,
    lock_directory,
    remove_temporary_files,
    write_json,
    write_text,
)
lazy from evofeat.report.selection import SELECTION_FILES

CHECKPOINT_DIRECTORY = "evofeat-checkpoints"
UNFINISHED_DIRECTORY = "unfinished"
RESULTS_FILE = "results.json"
MODEL_FILE = "model.evofeat"
REPORT_FILE = "report.html"
PREDICTIONS_FILE = "predictions.csv"
GROUP_PREDICTIONS_FILE = "group_predictions.csv"
SCORE_FILES = ("scores.csv", "scores.md", "scores.tex")

_MARKER_FILE = ".evofeat-incomplete"


class OutputDirectory:
    """The directory `path`, for the common result files and a command's `file_names`.

    If `is_interrupted` is set, files are written to `UNFINISHED_DIRECTORY` instead, and nothing
    else is changed. `written_paths` lists the files of this run.
    """

    def __init__(self, path: Path, file_names: Sequence[str], options: RunOptions) -> None:
        self.path = path
        self.checkpoints = path / CHECKPOINT_DIRECTORY
        self.is_interrupted = False
        self.written_paths: list[Path] = []
        names = (RESULTS_FILE, REPORT_FILE, PREDICTIONS_FILE, GROUP_PREDICTIONS_FILE, *file_names)
        self._result_paths = [path / name for name in names]
        self._unfinished_paths = [path / UNFINISHED_DIRECTORY / name for name in names]
        self._discarded_checkpoints = self.checkpoints.with_suffix(".discarded")
        self._marker = path / _MARKER_FILE
        self._unfinished_marker = path / UNFINISHED_DIRECTORY / _MARKER_FILE
        self._arguments = format_json(options.arguments)
        self._overwrite = options.overwrite

    @contextmanager
    def lock(self, inputs: Iterable[StrPath] = ()) -> Iterator[None]:
        """Hold the directory's lock for a whole run, and clean up if the run succeeds.

        Raises `InputError` if another run holds the lock, if one of `inputs` would be replaced,
        or if results exist and neither `--overwrite` nor an incomplete run allows replacing them.
        """
        with lock_directory(self.path):
            self.check_inputs(inputs)
            is_resumed = has_saved_progress(self.checkpoints) or self._is_own_marker(self._marker)
            protected_paths = list(self._result_paths)
            if not self._is_own_marker(self._unfinished_marker):
                # An interruption before any model was fitted leaves only `RESULTS_FILE`.
                protected_paths += self._unfinished_paths[1:]
            check_output_paths(*protected_paths, overwrite=self._overwrite or is_resumed)
            yield
            self.discard_checkpoints()
            remove_marker_at_exit(self._marker)

    def check_inputs(self, inputs: Iterable[StrPath]) -> None:
        """Raise `InputError` if the run would replace or delete one of the files `inputs`."""
        directories = [self.checkpoints, self._discarded_checkpoints]
        check_inputs_preserved(self._result_paths + self._unfinished_paths + directories, inputs)

    def reserve_path(self, file_name: str) -> Path:
        """Return the path for `file_name`, which the caller writes with `overwrite=True`."""
        parent = self.path / UNFINISHED_DIRECTORY if self.is_interrupted else self.path
        if not self.written_paths:
            write_text(parent / _MARKER_FILE, self._arguments, overwrite=True)
            # `RESULTS_FILE` must never exist beside half-replaced files.
            (parent / RESULTS_FILE).unlink(missing_ok=True)
        self.written_paths.append(parent / file_name)
        return parent / file_name

    def write_results(self, record: object) -> None:
        """Delete this command's stale files, name other commands', and write `RESULTS_FILE`."""
        results_path = self.reserve_path(RESULTS_FILE)
        if not self.is_interrupted:
            self._remove_stale_files()
            self._warn_of_earlier_files()
        write_json(results_path, record, overwrite=True)

    def discard_checkpoints(self) -> None:
        """Delete the checkpoint directory."""
        # The rename is atomic, so a kill cannot leave saved folds without their fingerprint.
        shutil.rmtree(self._discarded_checkpoints, ignore_errors=True)
        with suppress(FileNotFoundError):
            self.checkpoints.rename(self._discarded_checkpoints)
        shutil.rmtree(self._discarded_checkpoints, ignore_errors=True)

    def _remove_stale_files(self) -> None:
        markers = self._marker, self._unfinished_marker
        for path in (*self._result_paths, *self._unfinished_paths, *markers):
            remove_temporary_files(path)
            if path not in (*self.written_paths, self._marker):
                path.unlink(missing_ok=True)
        with suppress(OSError):  # It is missing, or not empty.
            (self.path / UNFINISHED_DIRECTORY).rmdir()

    def _warn_of_earlier_files(self) -> None:
        paths = {self.path / name for name in (MODEL_FILE, *SCORE_FILES, *SELECTION_FILES)}
        if names := sorted(path.name for path in paths - {*self.written_paths} if path.exists()):
            print_warning(
                f"These files in {self.path} are from an earlier command, and {RESULTS_FILE} and "
                f"{REPORT_FILE} do not describe them: {', '.join(names)}."
            )

    def _is_own_marker(self, marker: Path) -> bool:
        return marker.is_file() and marker.read_text("utf-8") == self._arguments
