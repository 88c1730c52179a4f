"""Selection of the identifier by which the folds are grouped."""

from dataclasses import dataclass, field

import pandas as pd

from evofeat.data.column_names import (
    ROW_ID_COLUMN_NAMES,
    SPEAKER_COLUMN_NAMES,
    TARGET_COLUMN_NAMES,
    find_column_by_names,
    is_same_label,
    simplify_name,
)
from evofeat.data.leakage.identifiers import Entity, find_entity, is_identifier
from evofeat.data.leakage.name_fields import MIN_GROUP_COUNT, extract_group_field, has_subject_code
from evofeat.data.leakage.target import Target
from evofeat.formatting import format_items

_MAX_SCANNED_COLUMN_COUNT = 30  # text columns whose values are split into fields
_CODE_PATTERN = r"\d+(?:[-_]?[A-Za-z]\S*|_\S+)?|[A-Za-z]\S*"


@dataclass
class Grouping:
    """The detected groups, a note that explains them, and any leak that no grouping prevents."""

    groups: pd.Series | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def detect_groups(
    metadata: pd.DataFrame, target: Target | None, files: pd.Series | None = None
) -> Grouping:
    """Choose the groups among the columns of `metadata` and the recordings' `files`.

    In order of preference they are: a speaker column; another subject identifier; a session,
    file or other identifier; a field of the row or file names.
    """
    speakers = _find_speakers(metadata, target)
    if speakers is not None and not speakers.is_unique:
        return Grouping(speakers)
    grouping = Grouping()
    for candidate, entity in _rank_identifiers(metadata, target, files):
        codes = pd.factorize(candidate)[0]
        if target is None or target.can_hold_out(codes):
            return Grouping(candidate, [_describe_groups(candidate, f"{candidate.name!r} repeats")])
        if entity is not Entity.OTHER and not is_same_label(target.values, candidate):
            grouping.warnings.append(describe_confounded_groups(str(candidate.name)))
    if target is not None and (found := _find_name_field(metadata, target, files)) is not None:
        cause = f"An identifier repeats in {found.name!r} ({format_items(found.unique()[:3])}, ...)"
        is_whole_value = (
            found.name in metadata and metadata[found.name].nunique() == found.nunique()
        )
        name = found.name if is_whole_value else f"{found.name or 'row name'} pattern"
        grouping.groups = found.rename(name)
        grouping.notes.append(_describe_groups(found, cause))
    else:
        grouping.groups = speakers
    return grouping


def holds_group_names(values: pd.Series, target: Target) -> bool:
    """Return whether a column of repeated texts names subjects, rather than categories.

    A strong categorical predictor also determines the target. Unless they look like subject codes,
    the values must therefore outnumber the rows per value.
    """
    distinct = values.dropna().unique()
    if len(distinct) ** 2 < len(values) and not all(has_subject_code(str(v)) for v in distinct):
        return False
    return _find_name_field(values.to_frame(str(values.name)), target, None) is not None


def describe_confounded_groups(name: str) -> str:
    """Return the warning for groups that cannot be held out, because classes have only one."""
    return (
        f"A class comes from a single {name!r}, which therefore cannot be held out. The score may "
        f"measure differences between values of {name!r} rather than between classes."
    )


def _describe_groups(groups: pd.Series, cause: str) -> str:
    return (
        f"{cause}, so its {groups.nunique():,} values group the folds. "
        'Override this with --groups COLUMN or --groups none (groups="none" in Python).'
    )


def _find_speakers(metadata: pd.DataFrame, target: Target | None) -> pd.Series | None:
    name = find_column_by_names(metadata.columns[metadata.notna().any()], SPEAKER_COLUMN_NAMES)
    if name is None or (target is not None and is_same_label(target.values, metadata[name])):
        return None
    return _fill_missing(metadata[name])


def _fill_missing(values: pd.Series) -> pd.Series:
    """Return `values` as text, with a separate group for each row that has none."""
    placeholders = pd.Series([f"(row {i + 1})" for i in range(len(values))], values.index)
    return values.astype("str").where(values.notna(), placeholders)


def _rank_identifiers(
    metadata: pd.DataFrame, target: Target | None, files: pd.Series | None
) -> list[tuple[pd.Series, Entity]]:
    """Return the identifiers that repeat, best first."""
    columns = [(files, Entity.SESSION)] if files is not None else []
    for name, values in metadata.items():
        if is_identifier(name, values) or simplify_name(name) == "segment":
            entity = find_entity(name)
            columns.append((_fill_missing(values), Entity.OTHER if entity is None else entity))
    ranked = []
    for values, entity in columns:
        codes, distinct = pd.factorize(values)
        # An identifier of unknown meaning with few values is an attribute, such as `gender_id`.
        min_count = MIN_GROUP_COUNT if entity is Entity.OTHER else 2
        if min_count <= len(distinct) < len(values):
            # Leakage is largest through the identifier within which the target agrees most.
            agreement = 0.0 if target is None else round(target.measure_agreement(codes), 1)
            if entity is Entity.OTHER and not agreement and _is_attribute(str(values.name)):
                continue
            key = (entity is not Entity.SUBJECT, -agreement, entity, len(distinct))
            ranked.append((key, values, entity))
    return [(values, entity) for _, values, entity in sorted(ranked, key=lambda item: item[0])]


def _is_attribute(name: str) -> bool:
    """Return whether `name` is that of a stimulus, a category or an index within a group."""
    key = simplify_name(name)
    return key in ("", "unnamed0", "index", "row") or key.removesuffix("id") in (
        *("fold", "split", "segment", "take", "trial", "frame", "channel", "repetition"),
        *("text", "sentence", "word", "prompt", "item", "task", "type", "position"),
        *TARGET_COLUMN_NAMES,
    )


def _find_name_field(
    metadata: pd.DataFrame, target: Target, files: pd.Series | None
) -> pd.Series | None:
    """Return the group field of the first column that has one, named after that column."""
    columns = [
        values.astype("str")
        for name, values in metadata.items()
        if values.notna().all() and _may_hold_names(name, values)
    ]
    for names in [*columns[:_MAX_SCANNED_COLUMN_COUNT], *([] if files is None else [files])]:
        stems = names.str.replace(r"\.[A-Za-z]\w{1,3}$", "", regex=True)
        if (found := extract_group_field(stems, target)) is not None:
            return found.rename(names.name)
    return None


def _may_hold_names(name: str, values: pd.Series) -> bool:
    """Return whether a column holds codes or names, as opposed to decimals, dates or prose."""
    if simplify_name(name) in ROW_ID_COLUMN_NAMES:
        return True
    if _is_attribute(name):
        return False
    return bool(values.head(200).astype("str").str.fullmatch(_CODE_PATTERN).mean() > 0.9)
