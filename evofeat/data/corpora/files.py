"""Locating the files of a corpus: directory listings, and the paths that label files give."""

import os
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath

from evofeat.algorithms.errors import InputError
from evofeat.data.patterns import AUDIO_SUFFIXES, remove_audio_suffix
from evofeat.formatting import format_items

# A manifest in a directory with one of these names describes audio in a sibling directory.
_METADATA_DIRECTORY_NAMES = frozenset({"annotations", "labels", "manifests", "meta", "metadata"})


def find_audio(directory: str | os.PathLike[str]) -> list[Path]:
    """Return the sorted audio files under `directory`, excluding hidden files."""

    def raise_error(error: OSError) -> None:
        raise error

    paths = []
    for parent, subdirectories, names in os.walk(directory, onerror=raise_error, followlinks=True):
        # A symbolic link to an ancestor would be a cycle.
        ancestors = {path.resolve() for path in (Path(parent), *Path(parent).absolute().parents)}
        subdirectories[:] = [
            name
            for name in subdirectories
            if not name.startswith((".", "__MACOSX"))
            and Path(parent, name).resolve() not in ancestors
        ]
        paths += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(
        (path for path in paths if path.suffix.lower() in AUDIO_SUFFIXES), key=Path.as_posix
    )


def read_lines(path: Path, encoding: str | None) -> list[str]:
    """Return the lines of a label file."""
    try:
        return path.read_text(encoding or "utf-8-sig").split("\n")
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path} cannot be decoded ({error}). Set its encoding, as in --encoding cp1252 "
            "(encoding= in Python)."
        ) from None


def resolve_paths(
    names: Sequence[str], label_file: Path, row_labels: Sequence[Collection[str]] | None = None
) -> tuple[list[Path], list[str]]:
    """Return the file for each of the `names` in `label_file`, and notes.

    A name is relative to the directory of `label_file`, and may omit the extension. If no name
    exists there, subdirectories are searched; one of the `row_labels` may name the subdirectory.
    A name without a match is kept, so that reading it reports the missing file.
    """
    directory = label_file.parent.absolute()
    names = [name.replace("\\", "/") for name in names]
    paths = [directory / name for name in names]
    missing = [index for index, path in enumerate(paths) if not path.is_file()]
    if not missing:
        return paths, []
    root = directory.parent if directory.name.lower() in _METADATA_DIRECTORY_NAMES else directory
    try:
        files = find_audio(root)
    except OSError:
        return paths, []

    lookup = _FileLookup(root, files)
    matches = {index: lookup.find_in_directory(paths[index]) for index in missing}
    # If some files exist, a missing one must not be replaced by a namesake in another directory.
    if len(missing) == len(paths) and not any(matches.values()):
        # train.csv describes train/, whose file names may recur in test/.
        own_files = [file for file in files if label_file.stem in _get_directories(file, root)]
        matches = dict(enumerate(_FileLookup(root, own_files or files).find_relocated(names)))
    notes = []
    for index, candidates in matches.items():
        labels = set(row_labels[index] if row_labels else ())
        preferred = [file for file in candidates if labels & _get_directories(file, root)]
        match preferred or candidates:
            case [file]:
                paths[index] = file
                notes.append(
                    f"The paths in {label_file.name} were matched to files by name: "
                    f"{names[index]!r} is {file.relative_to(root).as_posix()!r}."
                )
            case [_, *_]:
                listed = format_items(file.relative_to(root).as_posix() for file in candidates)
                raise InputError(
                    f"{label_file}: {names[index]!r} matches more than one file: {listed}. "
                    "List each file with its directory and extension."
                )
    return paths, notes[:1]


def _get_directories(file: Path, root: Path) -> set[str]:
    return set(file.parts[len(root.parts) : -1])


def _normalise_parts(parts: tuple[str, ...]) -> tuple[str, ...]:
    """Compose accents, which macOS stores as separate characters."""
    return tuple(unicodedata.normalize("NFC", part) for part in parts)


class _FileLookup:
    """The audio files under `root`, indexed by name without extension."""

    def __init__(self, root: Path, files: list[Path]) -> None:
        self._root = root
        self._files_by_stem: dict[str, dict[Path, tuple[str, ...]]] = {}
        for file in files:
            parts = _normalise_parts(file.parts)
            self._files_by_stem.setdefault(remove_audio_suffix(parts[-1]), {})[file] = parts

    def find_in_directory(self, path: Path) -> list[Path]:
        """Return the files that differ from the absolute `path` at most in their extension."""
        return self._find_by_tail(path.parts)

    def find_relocated(self, names: list[str]) -> list[list[Path]]:
        """Return the matches of each name, omitting leading directories common to all names."""
        name_parts = [PurePosixPath(name).parts or ("",) for name in names]
        for length in range(min(map(len, name_parts))):
            if len({parts[:length] for parts in name_parts}) > 1:
                break
            tails = (parts[length:] for parts in name_parts)
            # Without any directory left, test/1.wav must not match train/1.wav.
            matches = [
                self._find_by_tail(self._root.parts + tail if length and len(tail) == 1 else tail)
                for tail in tails
            ]
            if 2 * sum(map(bool, matches)) > len(names):
                return matches
        return []

    def _find_by_tail(self, parts: tuple[str, ...]) -> list[Path]:
        """Return the files whose path ends in `parts`, preferring those with that extension."""
        parts = _normalise_parts(parts)
        files = self._files_by_stem.get(remove_audio_suffix(parts[-1]), {})
        matches = [file for file in files if files[file][-len(parts) : -1] == parts[:-1]]
        return [file for file in matches if files[file][-1] == parts[-1]] or matches
