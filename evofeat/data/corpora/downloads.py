"""Public corpora by name, downloaded once from their publishers."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

lazy import pooch
lazy import requests

from evofeat.algorithms.errors import InputError
from evofeat.algorithms.runtime.progress import show_progress

_RETRY_COUNT = 3
_TIMEOUT_SECONDS = 30
_CHUNK_BYTES = 1 << 16


@dataclass(frozen=True)
class Archive:
    """A zip file of recordings, with its checksum and terms of use."""

    url: str
    md5: str
    terms: str


ARCHIVES = frozendict(
    emodb=Archive(
        "https://zenodo.org/records/7447302/files/emodb.zip?download=1",
        "9d21362dbc5676ef3ab4745d83ced0db",
        "EmoDB, by Burkhardt, Paeschke, Rolfes, Sendlmeier and Weiss (2005). Licence: CC BY 4.0.",
    ),
    ravdess=Archive(
        "https://zenodo.org/records/1188976/files/Audio_Speech_Actors_01-24.zip?download=1",
        "bc696df654c87fed845eb13823edef8a",
        "RAVDESS, by Livingstone and Russo (2018). Licence: CC BY-NC-SA 4.0, non-commercial use.",
    ),
)


def fetch_corpus(name: str) -> Path:
    """Return the directory of a corpus in `ARCHIVES`, downloading it if it is not cached.

    The cache is the directory in the variable `EVOFEAT_CACHE`, or the user's cache directory.
    """
    archive = ARCHIVES[name]
    cache = Path(os.environ.get("EVOFEAT_CACHE") or pooch.os_cache("evofeat")).expanduser()
    directory = cache / name
    if directory.is_dir():
        return directory
    print(f"Downloading {archive.terms}\nIt will be stored in {directory}", file=sys.stderr)
    cache.mkdir(parents=True, exist_ok=True)
    # The directory is renamed only when complete, so a partial download is never used.
    with TemporaryDirectory(dir=cache) as temporary_directory:
        file_name = f"{name}.zip"
        registry = pooch.create(
            temporary_directory,
            base_url="",
            registry={file_name: f"md5:{archive.md5}"},
            urls={file_name: archive.url},
            retry_if_failed=_RETRY_COUNT,
        )
        try:
            path = registry.fetch(file_name, downloader=_download_file)
        except (OSError, ValueError) as error:
            cause = error if isinstance(error, OSError) else "its checksum is not the published one"
            raise InputError(
                f"{name} could not be downloaded ({cause}).\nTo use a local copy, extract "
                f"{archive.url} to any directory and give that directory instead of {name!r}."
            ) from None
        with ZipFile(path) as zip_file:
            zip_file.extractall(Path(temporary_directory, name))
        if not directory.is_dir():  # another process may have finished first
            Path(temporary_directory, name).rename(directory)
    return directory


def _download_file(url: str, output_file: str, registry: object, check_only: bool = False) -> None:
    """Stream `url` to `output_file` with a progress bar. The signature is pooch's."""
    with requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        kilobytes = int(response.headers.get("Content-Length", 0)) // 1024
        with (
            show_progress("Downloading (KiB)", kilobytes or None) as advance,
            Path(output_file).open("wb") as stream,
        ):
            for chunk in response.iter_content(_CHUNK_BYTES):
                advance(stream.write(chunk) / 1024)
