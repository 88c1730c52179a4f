"""The leakage audit that `fit`, `compare` and `select` share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePath
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
lazy from scipy.sparse import csr_array, issparse, sparray

from evofeat.data.audio import Recording, Segment
from evofeat.data.column_names import is_same_label, simplify_name
from evofeat.data.leakage.counters import find_counters
from evofeat.data.leakage.duplicate_audio import find_duplicate_recordings
from evofeat.data.leakage.duplicate_rows import find_duplicate_rows
from evofeat.data.leakage.fingerprints import AudioFingerprint, fingerprint_recordings
from evofeat.data.leakage.groups import describe_confounded_groups, detect_groups, holds_group_names
from evofeat.data.leakage.identifiers import find_entity, is_identifier
from evofeat.data.leakage.predictors import describe_dominant_columns, describe_rate_confound
from evofeat.data.leakage.sparse_columns import extract_frequent_columns
from evofeat.data.leakage.splits import build_test_mask, find_split_column, is_split_name
from evofeat.data.leakage.target import Target
from evofeat.data.partitions import is_same_partition
from evofeat.data.sparse_frames import convert_to_csr, is_sparse_frame
from evofeat.formatting import format_items


@dataclass(frozen=True, eq=False)
class LeakageAudit:
    """The constraints that keep an evaluation free of leakage, and the risks that remain.

    Attributes
    ----------
    groups : pandas.Series or None
        The group of each example, named after its source. Folds must not split a group.
    duplicates : ndarray of shape (n_samples,)
        Equal ids mark copies, which must not be on both sides of a fold.
    test : boolean ndarray of shape (n_samples,) or None
        The test set that the data define.
    notes : list of str
        What was detected, and how it changes the folds.
    warnings : list of str
        Possible causes of an inflated score that no choice of folds removes.
    """

    groups: pd.Series | None
    duplicates: NDArray[np.intp]
    test: NDArray[np.bool_] | None
    notes: list[str]
    warnings: list[str]


def audit_leakage(
    X: list[Recording] | pd.DataFrame | NDArray[np.generic] | sparray,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | Literal["none"] | None = None,
    test: ArrayLike | None = None,
    duplicates: ArrayLike | None = None,
    metadata: pd.DataFrame | None = None,
    fingerprints: Sequence[AudioFingerprint] | None = None,
    feature_names: Sequence[str] | None = None,
    regression: bool = False,
    n_jobs: int | None = None,
) -> LeakageAudit:
    """Detect the groups, copies and test set of a data set, and the leaks that remain.

    Parameters
    ----------
    X : list of recordings, or table of shape (n_samples, n_features)
        The examples. They are not modified, and a sparse table is not densified.
    y : array-like of shape (n_samples,), default=None
        The target. Without it, the checks that relate a variable to the target are skipped.
    groups : array-like of shape (n_samples,) or "none", default=None
        Known groups. None detects them, and "none" disables grouping.
    test : boolean array-like of shape (n_samples,), default=None
        A known test set. None looks for a split column.
    duplicates : array-like of shape (n_samples,), default=None
        Known ids of copies. None detects copies.
    metadata : pandas.DataFrame, default=None
        Columns that are not features, in which identifiers and a split column are sought. By
        default these are the index and the identifier and text columns of a DataFrame `X`.
    fingerprints : sequence of AudioFingerprint, default=None
        The result of `fingerprint_recordings(X)`, to avoid decoding the recordings again.
    feature_names : sequence of str, default=None
        The column names of a SciPy sparse `X`. None names the columns by position.
    regression : bool, default=False
        Whether `y` is continuous.
    n_jobs : int, default=None
        The number of threads that decode recordings.

    Returns
    -------
    LeakageAudit
    """
    target = None if y is None else Target.from_values(y, regression)
    notes: list[str] = []
    warnings: list[str] = []
    if isinstance(X, list):
        files = get_file_names(X)
        fingerprints = fingerprint_recordings(X, n_jobs) if fingerprints is None else fingerprints
        if duplicates is None:
            duplicates = find_duplicate_recordings(X, fingerprints)
        if target is not None:
            warnings += describe_rate_confound(np.array([f.rate for f in fingerprints]), target)
        metadata = pd.DataFrame(index=range(len(X))) if metadata is None else metadata
    else:
        files = None
        if isinstance(X, pd.DataFrame) and is_sparse_frame(X):
            X, feature_names = convert_to_csr(X), X.columns
        matrix = csr_array(X) if issparse(X) else None
        if matrix is None:
            table = pd.DataFrame(X, copy=False)
        else:
            names = pd.Index(range(matrix.shape[1]) if feature_names is None else feature_names)
            table = extract_frequent_columns(matrix, names, target)
        features, identifiers = _separate_identifiers(table, target)
        metadata = _collect_metadata(table, identifiers, target) if metadata is None else metadata
        if len(identifiers.columns):
            warnings.append(
                f"Identifier columns are used as features: {format_items(identifiers)}. They can "
                "reveal the target through the subject or the row order."
            )
        if duplicates is None:
            rows = features if matrix is None else matrix[:, ~names.isin(identifiers.columns)]
            duplicates = find_duplicate_rows(rows, target)
            if copy_count := len(duplicates) - len(np.unique(duplicates)):
                notes.append(
                    f"Rows that repeat another more often than chance explains: {copy_count:,}. "
                    "Equal rows are never split between training and test."
                )
        if target is not None:
            warnings += describe_dominant_columns(features, target)
    metadata = metadata.reset_index(drop=True)

    split_column = find_split_column(metadata) if test is None else None
    if split_column is not None:
        test = build_test_mask(metadata.pop(split_column), notes)
    test_mask = None if test is None else np.asarray(test, bool)
    group_labels = None
    if groups is None:
        grouping = detect_groups(metadata, target, files)
        group_labels = grouping.groups
        notes += grouping.notes
        warnings += grouping.warnings
    elif not isinstance(groups, str):
        group_labels = pd.Series(np.asarray(groups), name=getattr(groups, "name", None) or "group")
    if group_labels is not None:
        warnings += _describe_group_leaks(group_labels, target, test_mask)
    duplicate_ids = pd.factorize(np.asarray(duplicates))[0]
    return LeakageAudit(group_labels, duplicate_ids, test_mask, notes, warnings)


def get_file_names(recordings: Sequence[Recording]) -> pd.Series | None:
    """Return each recording's path below their common directory, or None if any is an array."""
    paths = []
    for recording in recordings:
        if isinstance(recording, tuple):
            return None
        path = recording.path if isinstance(recording, Segment) else recording
        paths.append(PurePath(path).parts)
    # The first and last path in sorted order have the prefix that all have.
    pairs = zip(min(paths)[:-1], max(paths)[:-1], strict=False)
    root_depth = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
    return pd.Series(["/".join(path[root_depth:]) for path in paths], name="file", dtype=object)


def _separate_identifiers(
    table: pd.DataFrame, target: Target | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the other columns of `table`, and its identifiers and counters."""
    is_id = np.zeros(table.shape[1], bool)
    for index, name in enumerate(table.columns):
        if isinstance(name, str) and find_entity(name) is not None:
            is_id[index] = is_identifier(name, table.iloc[:, index])
    numeric = np.flatnonzero([dtype.kind in "fiu" for dtype in table.dtypes])
    numbers = table if len(numeric) == table.shape[1] else table.iloc[:, numeric]
    is_id[numeric[list(find_counters(numbers.to_numpy(float, na_value=np.nan), target))]] = True
    return table.loc[:, ~is_id] if is_id.any() else table, table.loc[:, is_id]


def _collect_metadata(
    table: pd.DataFrame, identifiers: pd.DataFrame, target: Target | None
) -> pd.DataFrame:
    """Return the columns and index levels of a feature table that may hold groups or a split."""
    columns = {str(name): values.to_numpy() for name, values in identifiers.items()}
    for index, (name, dtype) in enumerate(table.dtypes.items()):
        if is_split_name(str(name)) or (
            dtype.kind == "O" and _is_metadata_text(table.iloc[:, index], target)
        ):
            columns[str(name)] = table.iloc[:, index].to_numpy()
    for level in map(table.index.get_level_values, range(table.index.nlevels)):
        # An unnamed numeric index repeats after `pandas.concat` without identifying anything.
        if level.name is not None or level.dtype.kind == "O":
            columns.setdefault(str(level.name or "index"), level.to_numpy())
    return pd.DataFrame(columns, index=range(len(table)))


def _is_metadata_text(values: pd.Series, target: Target | None) -> bool:
    """Return whether a text column gives a split or groups, unlike a categorical feature."""
    return (
        find_split_column(values.to_frame(str(values.name))) is not None
        or simplify_name(str(values.name)) == "segment"
        or (target is not None and holds_group_names(values, target))
    )


def _describe_group_leaks(
    groups: pd.Series, target: Target | None, test: NDArray[np.bool_] | None
) -> Iterator[str]:
    if test is not None and (shared := sorted(map(str, set(groups[test]) & set(groups[~test])))):
        yield (
            "The given split has the same groups in training and test, so the score does not "
            f"estimate performance on new ones: {format_items(shared)}."
        )
    if target is None or target.is_continuous or not target.codes.any():
        return
    if is_same_partition(groups.to_numpy(), target.codes) and not is_same_label(
        target.values, groups
    ):
        yield describe_confounded_groups(str(groups.name))
