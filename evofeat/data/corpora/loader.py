"""Loading of a corpus: the choice of reader, and the normalisation of its labels."""

import os
import warnings
from pathlib import Path

import pandas as pd

from evofeat.algorithms.errors import InputError
from evofeat.data.audio import AudioError, try_audio
from evofeat.data.column_names import SPEAKER_COLUMN_NAMES, find_column_by_names, merge_spellings
from evofeat.data.corpora import databases, downloads, kaldi
from evofeat.data.corpora.corpus import Corpus
from evofeat.data.corpora.directories import parse_file_names, read_directory
from evofeat.data.corpora.files import find_audio
from evofeat.data.corpora.manifests import find_manifest, read_manifest
from evofeat.data.patterns import AUDIO_SUFFIXES
from evofeat.data.tables.formats import split_source
from evofeat.formatting import format_items

__all__ = ["Corpus", "find_audio", "find_corpus", "load_corpus"]


def load_corpus(
    source: str | os.PathLike[str],
    *,
    pattern: str | None = None,
    skip_unusable: bool = False,
    encoding: str | None = None,
) -> Corpus:
    """Find the recordings of a corpus and their labels.

    Parameters
    ----------
    source : str or path-like
        A manifest, a directory, or `"emodb"` or `"ravdess"`, which are downloaded once. The
        labels of a directory come from its manifest, audformat database, Kaldi files or
        Audacity label tracks, from a known naming scheme, or from one subdirectory per class.
    pattern : str or None, default=None
        The labels in file names, such as `"{speaker}_{emotion}_{n}"`.
    skip_unusable : bool, default=False
        Whether to decode every recording, and omit the unusable ones with a warning.
    encoding : str or None, default=None
        Text encoding of the label files. None is UTF-8.

    Returns
    -------
    Corpus
        The recordings and labels.

    Raises
    ------
    InputError
        If `source` cannot be read or, without `skip_unusable`, if a file name does not match
        the pattern or naming scheme.
    """
    corpus = find_corpus(source, pattern, encoding=encoding)
    if skip_unusable:
        outcomes = try_audio(lambda samples, rate: None, corpus.recordings, None)
        failures = [*corpus.problems, *filter(None, outcomes)]
        if failures:
            warnings.warn(str(AudioError(failures, "They are omitted.")), stacklevel=2)
        return corpus.without(failures)
    if corpus.problems:
        raise AudioError(corpus.problems, "Rename them, or pass skip_unusable=True.")
    return corpus


def find_corpus(
    source: str | os.PathLike[str], pattern: str | None = None, *, encoding: str | None = None
) -> Corpus:
    """Like `load_corpus`, but file names without a match are only listed in `problems`."""
    source = os.fspath(source)
    path, _ = split_source(source)
    if not path.exists():
        if (name := source.lower()) not in downloads.ARCHIVES:
            raise InputError(
                f"{path}: no such directory or manifest, and not one of "
                f"{format_items(downloads.ARCHIVES)}"
            )
        corpus = read_directory(downloads.fetch_corpus(name), pattern, encoding)
        corpus.notes.insert(0, downloads.ARCHIVES[name].terms)
    elif path.is_file() and path.suffix.lower() in AUDIO_SUFFIXES:
        raise InputError(f"{path} is one recording; a corpus is a directory or a manifest")
    elif not path.is_dir():
        corpus = _read_label_file(source, pattern, encoding)
    elif label_file := _find_label_file(path, encoding):
        corpus = _read_label_file(label_file, pattern, encoding)
        listed = set(corpus.paths)
        if unlisted := [file.name for file in find_audio(path.absolute()) if file not in listed]:
            corpus.notes.append(
                f"Omitted, because {label_file.name} does not list them: {format_items(unlisted)}."
            )
    else:
        corpus = read_directory(path.absolute(), pattern, encoding)
    for column in corpus.labels:
        labels, notes = merge_spellings(corpus.labels[column].astype(object).fillna(""), column)
        corpus.labels[column] = pd.Series(labels, dtype="str")
        corpus.notes += notes
    return corpus


def _find_label_file(directory: Path, encoding: str | None) -> Path | None:
    candidates = (directory / databases.HEADER_NAME, directory / kaldi.INDEX_NAME)
    return find_manifest(directory, encoding) or next(filter(Path.is_file, candidates), None)


def _read_label_file(source: str | Path, pattern: str | None, encoding: str | None) -> Corpus:
    """Read a file that lists the recordings, and add the labels that only their names give."""
    path, _ = split_source(source)
    if databases.is_database_file(path):
        corpus = databases.read_database(path)
    elif path.name == kaldi.INDEX_NAME:
        corpus = kaldi.read_kaldi(path.parent.absolute(), encoding)
    else:
        corpus = read_manifest(source, encoding)
    if pattern is not None or find_column_by_names(corpus.labels, SPEAKER_COLUMN_NAMES) is None:
        name_labels, origin, failures = parse_file_names(corpus.paths, pattern)
        new_columns = name_labels.columns.difference(corpus.labels.columns, sort=False)
        if new_columns.size:
            corpus.labels = corpus.labels.join(name_labels[new_columns])
            corpus.origin += f", and {origin} for {format_items(new_columns)}"
            corpus.problems = failures if pattern else []
    return corpus
