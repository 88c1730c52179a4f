"""Evaluation protocols: the training and test rows of each outer fold."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, StratifiedKFold

from evofeat.algorithms.errors import InputError, check_choice, check_integer
from evofeat.fitting import derive_repeat_seed
from evofeat.formatting import format_items
from evofeat.problems.numerics.array_types import Array, BoolArray, IndexArray
from evofeat.problems.numerics.folds import draw_folds

type TestSets = dict[str, IndexArray]  # test rows by fold name

PROTOCOLS = ("auto", "speakers", "leave-one-out", "mixed")
_DESCRIPTIONS = frozendict(
    {
        "speakers": "{count} {group}-disjoint folds",
        "leave-one-out": "leave-one-{group}-out, {count} folds",
        "mixed": "{count} shuffled folds",
        "test-set": "the given test set",
        "cross-corpus": "cross-corpus, each of {count} corpora held out in turn",
    }
)
_MULTIWORD_DESCRIPTIONS = frozendict(
    {
        "speakers": "{count} folds that share no {group}",
        "leave-one-out": "{count} folds, each of one {group}",
    }
)


@dataclass(frozen=True)
class Fold:
    """The row indices of one train/test split."""

    repeat: int
    name: str
    train: IndexArray
    test: IndexArray


@dataclass(frozen=True)
class Protocol:
    """The folds of a comparison.

    Attributes
    ----------
    name : {"speakers", "leave-one-out", "mixed", "test-set", "cross-corpus"}
    folds : list of Fold
        The folds of all repeats, each with its `repeat`, `name`, and `train` and `test` indices.
    disjoint : bool
        Whether groups are known and none occurs on both sides of a fold.
    notes : list of str
        Departures from the requested protocol.
    duplicates : ndarray of shape (n_samples,)
        Integer codes. Rows with equal codes are on the same side of every fold.
    """

    name: str
    folds: list[Fold]
    disjoint: bool
    notes: list[str]
    duplicates: IndexArray = field(default_factory=lambda: np.empty(0, np.intp))

    @property
    def repeats(self) -> int:
        """The number of predictions for each test row."""
        return self.folds[-1].repeat + 1

    def describe(self, group: str = "speaker") -> str:
        """Return a description of the protocol, with `group` as the noun for one group."""
        templates = _DESCRIPTIONS | _MULTIWORD_DESCRIPTIONS if " " in group else _DESCRIPTIONS
        text = templates[self.name].format(count=len(self.folds) // self.repeats, group=group)
        return text + (f", repeated {self.repeats} times" if self.repeats > 1 else "")


NO_FOLDS = Protocol("none", [], disjoint=False, notes=[])


def describe_untested_classes(protocol: Protocol, y: Array) -> Iterator[str]:
    """Yield a warning if a given test set lacks some classes of `y`."""
    if protocol.name != "test-set":
        return
    if untested := np.setdiff1d(y, y[protocol.folds[0].test]).tolist():
        yield (
            f"Classes that the test set lacks: {format_items(untested)}. The score covers only "
            "the other classes, so it does not show that all classes can be distinguished."
        )


def make_folds(
    y: Array,
    groups: Array | None = None,
    *,
    protocol: str = "auto",
    folds: int = 5,
    test: BoolArray | None = None,
    corpora: Array | None = None,
    duplicates: Array | None = None,
    is_classification: bool = True,
    repeats: int = 1,
    seed: int = 0,
) -> Protocol:
    """Return the folds of `compare`, which documents the parameters.

    Shuffled folds assign rows with equal `duplicates` to one fold. The other protocols remove
    the duplicates of test rows from the training set.
    """
    name = _resolve_protocol_name(protocol, groups, test, corpora)
    check_integer("folds", folds, 2)
    check_integer("repeats", repeats, 1)
    duplicate_codes = np.arange(len(y)) if duplicates is None else pd.factorize(duplicates)[0]
    strata = pd.factorize(y, sort=True)[0] if is_classification else np.zeros(len(y), np.intp)

    def draw_test_sets(repeat: int) -> TestSets:
        repeat_seed = derive_repeat_seed(seed, repeat)
        if test is not None:
            return {"test": np.flatnonzero(test)}
        if corpora is not None:
            return _split_by_label(corpora)
        if groups is None or name == "mixed":
            return _name_by_position(_split_stratified(strata, duplicate_codes, folds, repeat_seed))
        if name == "leave-one-out":
            return _split_by_label(groups)
        return _name_by_position(_split_grouped(strata, groups, folds, repeat_seed, repeat > 0))

    all_folds = [
        Fold(repeat, key, np.flatnonzero(~np.isin(duplicate_codes, duplicate_codes[rows])), rows)
        for repeat in range(repeats)
        for key, rows in draw_test_sets(repeat).items()
    ]
    for fold in all_folds:
        _check_fold(fold, y, is_classification)
    notes = []
    if is_classification and (missing := _find_untrained_classes(all_folds, y)):
        notes.append(
            f"Classes that a fold tests but has no training examples of: {format_items(missing)}."
        )
    if name in ("speakers", "mixed") and (count := len(all_folds) // repeats) < folds:
        unit = "groups" if name == "speakers" else "independent examples"
        notes.append(f"There are only {count} {unit}, so {count} folds were used, not {folds}.")
    if duplicate_count := len(y) - len(np.unique(duplicate_codes)):
        notes.append(
            f"Examples that duplicate another or share its source ({duplicate_count:,}) were "
            "never on both sides of a fold."
        )
    is_disjoint = groups is not None and all(
        set(groups[fold.train]).isdisjoint(groups[fold.test]) for fold in all_folds
    )
    return Protocol(name, all_folds, is_disjoint, notes, duplicate_codes)


def _resolve_protocol_name(
    protocol: str, groups: Array | None, test: BoolArray | None, corpora: Array | None
) -> str:
    check_choice("protocol", protocol, PROTOCOLS)
    given = {"protocol": None if protocol == "auto" else protocol, "test": test, "corpora": corpora}
    if len(names := [name for name, value in given.items() if value is not None]) > 1:
        raise InputError(
            f"protocol, test and corpora are mutually exclusive; got {' and '.join(names)}"
        )
    if test is not None or corpora is not None:
        return "cross-corpus" if test is None else "test-set"
    has_groups = groups is not None and len(set(groups)) > 1
    if protocol == "auto":
        return "speakers" if has_groups else "mixed"
    if protocol != "mixed" and not has_groups:
        raise InputError(
            f"protocol {protocol!r} requires two or more speakers (groups) that are not the target"
        )
    return protocol


def _split_by_label(labels: Array) -> TestSets:
    return {str(label): np.flatnonzero(labels == label) for label in np.unique(labels)}


def _name_by_position(test_sets: Iterable[IndexArray]) -> TestSets:
    return {str(position): rows for position, rows in enumerate(test_sets, 1)}


def _split_stratified(
    strata: IndexArray, unit_codes: IndexArray, fold_count: int, seed: int
) -> list[IndexArray]:
    """Return test rows that keep each unit whole, stratified by the unit's first row."""
    unit_strata = strata[np.unique(unit_codes, return_index=True)[1]]
    fold_count = min(fold_count, len(unit_strata))
    if np.bincount(unit_strata).min() >= fold_count > 1:
        splitter = StratifiedKFold(fold_count, shuffle=True, random_state=seed)
        test_units = [units for _, units in splitter.split(unit_strata, unit_strata)]
    else:  # `StratifiedKFold` warns or raises if a class has fewer members than there are folds.
        test_units = draw_folds(unit_strata, None, fold_count, np.random.default_rng(seed))
    return [np.flatnonzero(np.isin(unit_codes, units)) for units in test_units]


def _split_grouped(
    strata: IndexArray, groups: Array, fold_count: int, seed: int, shuffle: bool
) -> list[IndexArray]:
    """Return the test rows of `GroupKFold`, unless stratifying leaves fewer classes untrained."""
    group_names, group_codes = np.unique(groups, return_inverse=True)
    fold_count = min(fold_count, len(group_names))
    splitter = GroupKFold(fold_count, shuffle=shuffle, random_state=seed if shuffle else None)
    unstratified = [rows for _, rows in splitter.split(group_codes, groups=group_codes)]

    def count_untrained_classes(test_sets: list[IndexArray]) -> int:
        return sum(len(np.setdiff1d(strata[rows], np.delete(strata, rows))) for rows in test_sets)

    if not count_untrained_classes(unstratified):
        return unstratified
    majority_classes = pd.crosstab(group_codes, strata).to_numpy().argmax(axis=1)
    stratified = _split_stratified(majority_classes[group_codes], group_codes, fold_count, seed)
    return min(unstratified, stratified, key=count_untrained_classes)


def _check_fold(fold: Fold, y: Array, is_classification: bool) -> None:
    if not len(fold.test) or not len(fold.train):
        raise InputError(f"fold {fold.name} has no {'training' if len(fold.test) else 'test'} rows")
    if is_classification and len(classes := np.unique(y[fold.train])) < 2:
        raise InputError(
            f"the training set of fold {fold.name} has only the class {str(classes[0])!r}; "
            "at least two classes need two or more speakers (groups) each"
        )


def _find_untrained_classes(folds: list[Fold], y: Array) -> list[str]:
    return sorted({str(label) for fold in folds for label in {*y[fold.test]} - {*y[fold.train]}})
