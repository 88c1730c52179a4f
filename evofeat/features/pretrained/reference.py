"""The identity of a pretrained encoder, and the location and verification of its files."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

lazy from huggingface_hub import snapshot_download

from evofeat.algorithms.errors import InputError, check_choice, check_integer

type ModelName = str | os.PathLike[str]

MODEL_TYPES = ("whisper", "wav2vec2", "hubert", "wavlm")

_REQUIRED_PACKAGES = ("torch", "transformers", "huggingface_hub", "safetensors")
_CONFIG_FILES = ("config.json", "preprocessor_config.json")
_WEIGHT_PATTERNS = ("model.safetensors", "model-*-of-*.safetensors")
_MAX_LAYER_COUNT, _MAX_WIDTH = 256, 65_536


@dataclass(frozen=True)
class EncoderReference:
    """What a model file stores in place of an encoder's weights.

    Attributes
    ----------
    model : str
        A Hugging Face name, or the absolute path of a directory.
    revision : str or None
        The commit on Hugging Face. None for a directory.
    weight_hash : str
        A SHA-256 digest of the weight files and the configuration files.
    layer_count : int
        The number of transformer layers.
    width : int
        The number of units in a layer's output.
    """

    model: str
    revision: str | None
    weight_hash: str
    layer_count: int
    width: int

    def __post_init__(self) -> None:
        check_integer("layer_count", self.layer_count, 1, _MAX_LAYER_COUNT)
        check_integer("width", self.width, 1, _MAX_WIDTH)

    def locate_files(self) -> Path:
        """Return the directory of the encoder, or raise `InputError` if its files differ."""
        check_extra()
        is_local = self.revision is None
        directory = Path(self.model) if is_local else _fetch_snapshot(self.model, self.revision)
        if (weight_hash := _hash_directory(directory)) != self.weight_hash:
            raise InputError(
                f"The encoder {self.model} has other weights or settings than at fit time: its "
                f"hash is {weight_hash[:12]}, expected {self.weight_hash[:12]}. Restore the "
                "original files, or fit again."
            )
        return directory

    def relocate(self, model: ModelName | None) -> Self:
        """Return a reference to the same weights in `model` if that is a directory, else self."""
        if model is None or not Path(model).is_dir():
            return self
        return replace(self, model=str(Path(model).resolve()), revision=None)


def resolve_encoder(model: ModelName) -> EncoderReference:
    """Return the reference to a directory, or to a Hugging Face `NAME` or `NAME@REVISION`.

    A named model is downloaded unless it is in the Hugging Face cache. torch is not imported.
    """
    if not isinstance(model, str | os.PathLike) or not os.fspath(model):
        raise InputError(f"the encoder must be a Hugging Face name or a directory, got {model!r}")
    check_extra()
    path, revision = Path(model), None
    if not isinstance(model, str) or path.exists() or path.is_absolute() or model[0] == ".":
        directory = path.resolve()
        name = str(directory)
    else:
        name, _, requested_revision = model.partition("@")
        directory = _fetch_snapshot(name, requested_revision or None)
        revision = directory.name
    weight_hash = _hash_directory(directory)
    config = read_config(directory)
    check_choice(f"the model_type of {name}", config.get("model_type"), MODEL_TYPES)
    size_keys = ("num_hidden_layers", "hidden_size")
    if config["model_type"] == "whisper":
        size_keys = ("encoder_layers", "d_model")
    return EncoderReference(name, revision, weight_hash, *(config.get(k, 0) for k in size_keys))


def check_extra() -> None:
    """Raise `InputError` with the install command unless the `pretrained` extra is installed."""
    with translate_import_error():
        if missing := [name for name in _REQUIRED_PACKAGES if find_spec(name) is None]:
            raise ImportError(f"missing: {', '.join(missing)}")


@contextmanager
def translate_import_error() -> Iterator[None]:
    """Replace an `ImportError` with an `InputError` that gives the install command."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"A pretrained encoder needs the pretrained extra ({error}): "
            'run `pip install ".[pretrained]"` in a clone of evofeat.'
        ) from error


def read_config(directory: Path, file_name: str = "config.json") -> dict[str, Any]:
    """Return the settings in one of the encoder's JSON files; none if the file is absent."""
    path = directory / file_name
    try:
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} is not a JSON object: {error}") from None


def list_weight_files(directory: Path) -> list[Path]:
    """Return the single safetensors file in `directory`, or else its shards."""
    single_file, shards = (sorted(directory.glob(pattern)) for pattern in _WEIGHT_PATTERNS)
    return single_file or shards


def _fetch_snapshot(name: str, revision: str | None) -> Path:
    patterns = [*_CONFIG_FILES, *_WEIGHT_PATTERNS]
    options: dict[str, Any] = {"revision": revision, "allow_patterns": patterns}
    with suppress(OSError, ValueError):
        directory = Path(snapshot_download(name, local_files_only=True, **options))
        if list_weight_files(directory):
            return directory
    try:
        return Path(snapshot_download(name, **options))
    except Exception as error:  # The HTTP client's errors share no base class with the hub's.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"The encoder {name!r} is not a directory, and could not be downloaded from "
            f"Hugging Face: {cause}"
        ) from error


def _hash_directory(directory: Path) -> str:
    if not (directory / "config.json").is_file():
        raise InputError(f"The encoder {directory} must be a directory that contains config.json.")
    if not (weight_files := list_weight_files(directory)):
        raise InputError(
            f"The encoder {directory} has no model.safetensors, and other formats can run code, so "
            "they are not loaded. Give NAME@REVISION for a revision that has the file, or a "
            "directory written by transformers' save_pretrained."
        )
    paths = [*(directory / name for name in _CONFIG_FILES), *weight_files]
    statuses = {path: path.stat() for path in paths if path.is_file()}
    digests = [_hash_file(p, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for p, s in statuses.items()]
    return hashlib.sha256(b"".join(digests)).hexdigest()


@cache
def _hash_file(path: Path, *status: int) -> bytes:
    """Return the file's digest. `status` only invalidates the memoised value."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
