"""A corpus that has been validated and audited for one target."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evofeat.algorithms.errors import InputError, check_choice
from evofeat.data.audio import Recording, RecordingFailure
from evofeat.data.column_names import (
    SPEAKER_COLUMN_NAMES,
    find_column_by_names,
    normalise_text,
)
from evofeat.data.corpora.audit import describe_recordings, exclude_unusable
from evofeat.data.corpora.label_columns import choose_target, find_speaker_column, resolve_groups
from evofeat.data.corpora.loader import Corpus
from evofeat.data.label_audit import audit_groups, audit_labels
from evofeat.data.leakage.audit import audit_leakage
from evofeat.data.leakage.duplicate_audio import find_duplicate_recordings
from evofeat.data.leakage.splits import build_test_mask, find_split_column
from evofeat.data.numeric_labels import is_continuous, parse_numbers, parse_target
from evofeat.formatting import format_items
from evofeat.validation import TASKS

_NO_LABELS = (
    "has no labels. They are read from a manifest, an audformat database, a Kaldi data directory, "
    "Audacity label files, one subdirectory per class, a known naming scheme, or file names "
    "described as in --pattern '{speaker}_{emotion}_{n}'."
)


@dataclass(eq=False)
class Study:
    """The usable recordings of a corpus, with the result of their leakage audit.

    Attributes
    ----------
    name, origin : str
        The corpus's name, and the source of its labels.
    recordings : list
        What to pass as `X`.
    labels : pandas.DataFrame
        One row of text labels per recording. A continuous target's column holds floats.
    target, group_column : str or None
        The columns of `labels` that give `y` and `groups`.
    duplicates : ndarray of shape (n_recordings,)
        Equal ids mark recordings with the same sound, which must share a fold.
    test : boolean ndarray of shape (n_recordings,) or None
        The corpus's own test set.
    durations, rates : ndarray of shape (n_recordings,)
        In seconds and hertz.
    notes : list of str
        What was detected or changed.
    problems : list of RecordingFailure
        The recordings that were excluded.
    warnings : list of str
        Possible causes of an inflated score, to be shown beside it.
    is_regression : bool
        Whether the target is continuous.
    """

    name: str
    origin: str
    recordings: list[Recording]
    labels: pd.DataFrame
    target: str | None
    group_column: str | None
    duplicates: NDArray[np.intp]
    test: NDArray[np.bool_] | None
    durations: NDArray[np.float64]
    rates: NDArray[np.int64]
    notes: list[str]
    problems: list[RecordingFailure]
    warnings: list[str] = field(default_factory=list)
    is_regression: bool = False

    @property
    def y(self) -> NDArray[np.str_ | np.float64]:
        """The class of each recording, or its value of a continuous target."""
        if self.is_regression:
            return np.asarray(self.labels[self.target], dtype=float)
        if (classes := self._get_column(self.target)) is not None:
            return classes
        if not self._has_labels:
            raise InputError(f"{self.name} {_NO_LABELS}")
        raise InputError(
            f"Choose what to predict with --target: {format_items(self.labels.columns)}."
        )

    @property
    def groups(self) -> NDArray[np.str_] | None:
        """The group of each recording. Folds must not split a group."""
        return self._get_column(self.group_column)

    @property
    def speakers(self) -> NDArray[np.str_] | None:
        """The speaker of each recording, if all are known."""
        return self._get_column(find_column_by_names(self.labels, SPEAKER_COLUMN_NAMES))

    @property
    def covariates(self) -> pd.DataFrame:
        """The label columns other than the target and the split, with measurements as floats."""
        excluded = [self.target, find_split_column(self.labels)]
        table = self.labels.drop(columns=excluded, errors="ignore")
        for name in table:
            if name != self.group_column and is_continuous(table[name]):
                with suppress(InputError):  # An ambiguous column stays text.
                    table[name] = parse_numbers(table[name])
        return table

    def summary(self) -> dict[str, Any]:
        """Return the corpus's statistics as JSON-compatible values."""
        shortest, median, longest = np.percentile(self.durations, [0, 50, 100]).tolist()
        classes_by_group: dict[str, dict[str, int]] = {}
        target_range = None
        if self.is_regression:
            values = np.percentile(self.labels[self.target], [0, 50, 100]).tolist()
            target_range = dict(zip(("minimum", "median", "maximum"), values, strict=True))
        elif self.target is not None and self.groups is not None:
            classes_by_group = pd.crosstab(self.groups, self.y).to_dict("index")
        problems = [{"file": problem.name, "cause": problem.cause} for problem in self.problems]
        if not self._has_labels:
            problems.insert(0, {"file": self.name, "cause": f"the corpus {_NO_LABELS}"})
        return {
            "name": self.name,
            "files": len(self.recordings),
            "labels": {
                column: dict(sorted(Counter(cells.dropna()).items()))
                for column, cells in self.labels.items()
            },
            "origin": self.origin,
            "target": self.target,
            "target_range": target_range,
            "groups": self.group_column,
            "classes_by_group": classes_by_group,
            "durations": {
                "total": float(self.durations.sum()),
                "shortest": shortest,
                "median": median,
                "longest": longest,
            },
            "rates": {str(rate): n for rate, n in sorted(Counter(self.rates.tolist()).items())},
            "problems": problems,
            "notes": self.notes,
            "warnings": self.warnings,
        }

    @property
    def _has_labels(self) -> bool:
        return bool(self.labels.drop(columns="file", errors="ignore").notna().any(axis=None))

    def _get_column(self, name: str | None) -> NDArray[np.str_] | None:
        if name is None or self.labels[name].isna().any():
            return None
        return np.array(self.labels[name].tolist(), dtype=str)


def prepare(
    corpus: Corpus,
    *,
    target: str | None = None,
    groups: str | None = None,
    task: Literal["classification", "regression"] | None = "classification",
    skip_unusable: bool = False,
    min_duration: float = 0.05,
    n_folds: int = 5,
    n_jobs: int | None = None,
) -> Study:
    """Decode and validate every recording, and run the leakage audit.

    Parameters
    ----------
    corpus : Corpus
        The result of `load_corpus`.
    target : str, default=None
        The label column to predict. By default, the column with a usual name such as `label` or
        `emotion`, or the only candidate.
    groups : str, default=None
        The label column whose values folds must not split, "file" for the recordings' files, or
        "none". By default the groups are detected.
    task : {"classification", "regression"} or None, default="classification"
        Regression parses the target as numbers, and excludes the recordings that have no value.
        None is regression if the target is continuous.
    skip_unusable : bool, default=False
        Exclude recordings that are unusable or unlabelled, instead of raising `AudioError`.
    min_duration : float, default=0.05
        The shortest usable duration in seconds. Above 48 kHz it scales with the sample period.
    n_folds : int, default=5
        The number of folds for which class and group sizes are checked.
    n_jobs : int, default=None
        The number of threads that decode recordings.

    Returns
    -------
    Study
    """
    check_choice("task", task, (*TASKS, None))
    split = find_split_column(corpus.labels)
    target = choose_target(corpus, target, split)
    is_regression = target is not None and (
        is_continuous(corpus.labels[target]) if task is None else task == "regression"
    )
    if is_regression and target is not None:
        corpus = _parse_continuous_target(corpus, target)
    is_ungrouped = groups is not None and normalise_text(groups) == "none"
    if groups is not None and not is_ungrouped:
        corpus, groups = resolve_groups(corpus, groups, target)
    required = [target, split]
    if not is_ungrouped:
        required.insert(1, groups or find_speaker_column(corpus.labels, target))
    notes = list(corpus.notes)
    corpus, fingerprints, problems = exclude_unusable(
        corpus, required, skip_unusable, min_duration, n_jobs
    )
    duplicates = find_duplicate_recordings(corpus.recordings, fingerprints)
    notes += describe_recordings(corpus, fingerprints, duplicates, required[:-1])

    test = None if split is None else build_test_mask(corpus.labels[split], notes)
    if test is not None and (is_leaked := ~test & np.isin(duplicates, duplicates[test])).any():
        cause = "it is in the training set, but the test set has the same sound"
        leaked = [
            RecordingFailure(index, str(corpus.recordings[index]), cause)
            for index in np.flatnonzero(is_leaked).tolist()
        ]
        corpus, problems = corpus.without(leaked), problems + leaked
        test, duplicates = test[~is_leaked], duplicates[~is_leaked]
        fingerprints = [fingerprints[index] for index in np.flatnonzero(~is_leaked)]

    labels = corpus.labels
    audit = audit_leakage(
        corpus.recordings,
        None if target is None else labels[target],
        groups="none" if is_ungrouped else None if groups is None else labels[groups],
        test=test,
        duplicates=duplicates,
        metadata=labels.drop(columns=[name for name in (target, split) if name is not None]),
        fingerprints=fingerprints,
        regression=is_regression,
    )
    notes += audit.notes
    group_column = None if audit.groups is None else str(audit.groups.name)
    if group_column is not None:
        labels = labels.assign(**{group_column: audit.groups})
    if target is not None:
        notes += (
            audit_groups(audit.groups, n_folds, test)
            if is_regression
            else audit_labels(labels[target], audit.groups, n_folds, test)
        )
        if audit.groups is None and find_column_by_names([target], SPEAKER_COLUMN_NAMES) is None:
            notes.append(
                "The folds are not grouped, so speakers may be shared between training and test, "
                "and scores may be higher than on new speakers."
            )
    return Study(
        name=corpus.name,
        origin=corpus.origin,
        recordings=corpus.recordings,
        labels=labels,
        target=target,
        group_column=group_column,
        duplicates=audit.duplicates,
        test=test,
        durations=np.array([fingerprint.duration for fingerprint in fingerprints]),
        rates=np.array([fingerprint.rate for fingerprint in fingerprints]),
        notes=notes,
        problems=problems,
        warnings=audit.warnings,
        is_regression=is_regression,
    )


def _parse_continuous_target(corpus: Corpus, target: str) -> Corpus:
    """Return `corpus` with the column `target` as floats, without the rows that have no value."""
    values = parse_target(corpus.labels, target)
    corpus = replace(corpus, labels=corpus.labels.assign(**{target: values}))
    # A file name that does not match the pattern is an error, which `exclude_unusable` reports.
    if corpus.problems or values.notna().all():
        return corpus
    missing = [
        RecordingFailure(index, str(corpus.recordings[index]), f"it has no {target}")
        for index in np.flatnonzero(values.isna()).tolist()
    ]
    names = format_items(PurePath(failure.name).name for failure in missing)
    note = f"Excluded {len(missing):,} recordings that have no {target}: {names}."
    return replace(corpus.without(missing), notes=[*corpus.notes, note])
