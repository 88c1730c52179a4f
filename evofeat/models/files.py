"""Saving and loading models: a format version, JSON and arrays, never pickle."""

from sklearn.base import BaseEstimator

from evofeat.algorithms.errors import InputError
from evofeat.models.container import read_archive, write_archive
from evofeat.models.decoder import UnknownClassError, decode_value
from evofeat.models.metadata import Training
from evofeat.outputs import StrPath
from evofeat.pipelines import flatten_pipeline
lazy from evofeat.models.encoder import Encoder

_DECODING_ERRORS = (
    ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError,
)  # fmt: skip


def save(model: BaseEstimator, path: StrPath, *, overwrite: bool = False) -> None:
    """Write a fitted estimator or pipeline to `path`, atomically.

    The file contains the state that `transform` and `predict` need, without a search's history.

    Parameters
    ----------
    model : estimator
        A fitted estimator or pipeline.
    path : path
        The file to write.
    overwrite : bool, default=False
        Whether to replace an existing file.

    Raises
    ------
    InputError
        If `path` exists and `overwrite` is false, or if a step is not fitted or is of an
        unsupported type. No file is written in that case.

    Examples
    --------
    >>> save(make_pipeline(MelCepstra(), StandardScaler(), SVC()).fit(paths, y), "model.evofeat")
    >>> load("model.evofeat").predict(["new.wav"])
    """
    write_model(model, None, path, overwrite)


def load(path: StrPath) -> BaseEstimator:
    """Return the model in `path`. No code from the file is run.

    evofeat's estimators and pipelines keep their types. scikit-learn's estimators are replaced by
    frozen steps that compute the same outputs from arrays, with any scikit-learn version.

    Parameters
    ----------
    path : path
        A file written by `save`, `evofeat fit` or `evofeat select`.

    Raises
    ------
    InputError
        If the file is missing, truncated, not a model file, too large or of a newer format.
    """
    return read_model(path)[0]


def write_model(
    model: BaseEstimator, training: Training | None, path: StrPath, overwrite: bool
) -> None:
    """Write a model and the summary of its training data, if any."""
    if not flatten_pipeline(model):
        raise InputError(f"save(model, path) requires a fitted estimator as model, got {model!r}.")
    encoder = Encoder()
    content = {"model": encoder.encode_step(model), "training": encoder.encode_value(training)}
    write_archive(path, content, encoder.arrays, overwrite)


def read_model(path: StrPath) -> tuple[BaseEstimator, Training | None]:
    """Return a model and the summary of its training data, if any."""
    content, arrays = read_archive(path)
    try:
        model, training = (decode_value(content[key], arrays) for key in ("model", "training"))
        is_model = isinstance(model, BaseEstimator) and flatten_pipeline(model)
        if not is_model or not isinstance(training, Training | None):
            raise ValueError("it contains no model")
    except UnknownClassError as error:
        raise InputError(f"The model file {path} cannot be loaded: {error}.") from None
    except _DECODING_ERRORS as error:
        raise InputError(f"The model file {path} is not valid: {error}") from error
    return model, training
