"""Joining of several corpora for leave-one-corpus-out evaluation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evofeat.algorithms.errors import InputError
from evofeat.data.column_names import normalise_text
from evofeat.data.study import Study
from evofeat.formatting import format_items
from evofeat.problems.numerics.array_types import Array, BoolArray


@dataclass(frozen=True)
class JoinedStudy:
    """A study of several corpora, each recording's corpus name, and notes on the join."""

    study: Study
    corpora: NDArray[np.str_]
    notes: list[str]


def join_studies(studies: Sequence[Study], sources: Sequence[str]) -> JoinedStudy:
    """Concatenate `studies`, keeping the classes and label columns that all of them have by name.

    `sources` name the corpora if the studies' own names are not unique. The result has no test
    set, and its `duplicates` are all distinct: duplicates across corpora have not been searched.
    """
    names = [study.name for study in studies]
    if len(set(names)) < len(names):
        names = list(sources)
    if len(set(names)) < len(names):
        raise InputError(f"the corpora must be distinct, got {format_items(sources)}")
    studies_by_name = dict(zip(names, studies, strict=True))
    first_study = studies[0]
    corpora = np.repeat(names, [len(study.recordings) for study in studies])
    if first_study.is_regression:
        y, is_kept = np.concatenate([study.y for study in studies]), np.ones(len(corpora), bool)
    else:
        y, is_kept = _match_classes(studies_by_name)
    shared_labels = pd.concat([study.labels for study in studies], join="inner", ignore_index=True)
    # The other corpora's targets and groups may have other names than the first's.
    excluded = [name for study in studies for name in (study.target, study.group_column)]
    columns = {**shared_labels.drop(columns=excluded, errors="ignore"), first_study.target: y}
    groups = [study.groups for study in studies if study.groups is not None]
    group_column = first_study.group_column if len(groups) == len(studies) else None
    if group_column is not None:
        # Group names are only unique within a corpus.
        columns[group_column] = corpora + " " + np.concatenate(groups)
    notes = []
    if not is_kept.all():
        dropped_classes = format_items(np.unique(y[~is_kept]), 20)
        notes.append(f"Excluded classes that not all corpora have: {dropped_classes}.")
    recordings = [recording for study in studies for recording in study.recordings]
    joined_study = replace(
        first_study,
        name=" + ".join(names),
        origin="; ".join(dict.fromkeys(study.origin for study in studies)),
        recordings=[recordings[index] for index in np.flatnonzero(is_kept)],
        labels=pd.DataFrame(columns)[is_kept].reset_index(drop=True),
        group_column=group_column,
        duplicates=np.arange(is_kept.sum()),
        test=None,
        durations=np.concatenate([study.durations for study in studies])[is_kept],
        rates=np.concatenate([study.rates for study in studies])[is_kept],
        notes=[f"{name}: {text}" for name, s in studies_by_name.items() for text in s.notes]
        + notes,
        warnings=[f"{name}: {text}" for name, s in studies_by_name.items() for text in s.warnings],
        problems=[failure for study in studies for failure in study.problems],
    )
    return JoinedStudy(joined_study, corpora[is_kept], notes)


def _match_classes(studies: Mapping[str, Study]) -> tuple[Array, BoolArray]:
    """Return the concatenated classes in one spelling, and the mask of those that all share."""
    labels_by_name = {
        name: np.array([normalise_text(label) for label in study.y])
        for name, study in studies.items()
    }
    shared_classes = set.intersection(*map(set, labels_by_name.values()))
    if len(shared_classes) < 2:
        listing = "; ".join(
            f"{name} has {format_items(np.unique(y))}" for name, y in labels_by_name.items()
        )
        raise InputError(f"the corpora must share at least two class names, but {listing}")
    y = np.concatenate(list(labels_by_name.values()))
    return y, np.isin(y, list(shared_classes))
