"""The steps that `predict` and `extract` share: open the recordings, and write the rows."""

import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import typer
from sklearn.base import BaseEstimator

from evofeat.algorithms.parallel import limit_blas_threads
from evofeat.cli.console import print_json, print_message, print_notes
from evofeat.cli.options import InferenceOptions
from evofeat.data.audio import AudioError
from evofeat.inference.rows import RowSource
from evofeat.models.files import read_model
from evofeat.models.metadata import Training
from evofeat.outputs import check_inputs_preserved, check_output_paths, stream_csv, write_csv
lazy from evofeat.fitting import list_estimators
lazy from evofeat.inference.audio_rows import AudioRows


def check_output_file(options: InferenceOptions, model: Path, sources: Sequence[str]) -> None:
    """Raise `InputError` if `--output` is a named input, or exists and may not be replaced."""
    if options.output is not None:
        check_output_paths(options.output, overwrite=True)  # Rejects a directory.
        check_inputs_preserved([options.output], [model, *sources, *(options.reference or ())])
        check_output_paths(options.output, overwrite=options.overwrite)


def load_model(path: Path, options: InferenceOptions) -> tuple[BaseEstimator, Training | None]:
    """Read a model file, and apply `--encoder` and `--device` to its pretrained encoder."""
    pipeline, training = read_model(path)
    if options.encoder is None and options.device is None:
        return pipeline, training
    steps = [
        (step, name)
        for step in list_estimators(pipeline)
        for name in ("encoder", "model")
        if hasattr(step, "device") and getattr(step, name, None) is not None
    ]
    if not steps:
        print_notes([f"{path} has no pretrained encoder, so --encoder and --device are ignored."])
    for step, name in steps:
        step.set_params(device=options.device or "auto")
        if options.encoder is not None:
            step.set_params(**{name: options.encoder})
    return pipeline, training


def open_audio_rows(
    steps: Sequence[BaseEstimator],
    training: Training | None,
    sources: Sequence[str],
    options: InferenceOptions,
    group_column: str | None = None,
) -> RowSource:
    """Return the features that `steps` compute for the recordings in `sources`."""
    return AudioRows(
        steps,
        training,
        sources,
        reference=options.reference or (),
        window=options.window,
        hop=options.hop,
        pattern=options.pattern,
        encoding=options.encoding,
        group_column=group_column,
        n_jobs=options.jobs,
        notify=print_message,
    )


def write_rows(
    json_key: str,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    source: RowSource,
    options: InferenceOptions,
) -> None:
    """Stream `rows` as CSV, or print them as JSON under `json_key`.

    Raises `AudioError` if every recording of `source` failed.
    """
    if options.output is not None:
        check_inputs_preserved([options.output], source.input_files)
    with limit_blas_threads():
        remaining_rows = iter(rows)
        if (first_row := next(remaining_rows, None)) is None:
            raise AudioError(source.failures)
        rows = chain([first_row], remaining_rows)
        if options.as_json:
            rows = list(rows)
        if options.output is not None:
            write_csv(options.output, header, rows, overwrite=options.overwrite)
            print_message(f"Wrote {options.output}")
        elif not options.as_json:
            stream_csv(sys.stdout, header, rows)
    if options.as_json:
        records = [dict(zip(header, row, strict=True)) for row in rows]
        failures = [{"file": failure.name, "cause": failure.cause} for failure in source.failures]
        print_json({json_key: records, "problems": failures})


def exit_on_failures(source: RowSource) -> None:
    """List the recordings of `source` that failed, if any, and exit with status 1."""
    if source.failures:
        print_message(f"Error: {AudioError(source.failures)}")
        raise typer.Exit(1)
