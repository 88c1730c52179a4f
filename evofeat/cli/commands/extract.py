"""`evofeat extract`: write a saved model's features for recordings."""

from typing import Annotated

from typer import Argument

from evofeat.algorithms.errors import InputError
from evofeat.cli.options import InferenceOptions, ModelArgument
from evofeat.cli.process import preload_scikit_learn
lazy from evofeat.cli.inference import (
    check_output_file,
    exit_on_failures,
    load_model,
    open_audio_rows,
    write_rows,
)
lazy from evofeat.inference.feature_rows import (
    generate_csv_rows,
    generate_feature_rows,
    get_feature_steps,
)
lazy from evofeat.pipelines import accepts_audio, get_feature_names


def extract(
    model: ModelArgument,
    audio: Annotated[
        list[str], Argument(metavar="AUDIO...", help="Audio files, directories or manifests.")
    ],
    options: InferenceOptions,
) -> None:
    """Print a saved model's features for each recording, as CSV.

    The features are the classifier's input, before its own scaling; those of the evolved front
    end are standardised and weighted. Unusable files are listed at the end, and make the exit
    status non-zero.
    """
    preload_scikit_learn("sklearn.pipeline")
    check_output_file(options, model, audio)
    pipeline, training = load_model(model, options)
    if not accepts_audio(pipeline):
        raise InputError(f"{model} was fitted on a table, so it has no features for audio.")
    steps = get_feature_steps(pipeline)
    source = open_audio_rows(steps, training, audio, options)
    header = [*source.key_columns, *get_feature_names(steps)]
    rows = (
        generate_feature_rows(source)
        if options.as_json
        else generate_csv_rows(source, options.jobs)
    )
    write_rows("features", header, rows, source, options)
    exit_on_failures(source)
