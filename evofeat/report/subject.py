"""The description of the data in a report."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Self

from evofeat.data.audio import Recording
from evofeat.data.column_names import SPEAKER_COLUMN_NAMES, find_column_by_names
from evofeat.data.study import Study
from evofeat.data.tables.loader import Table


@dataclass(frozen=True)
class Subject:
    """The data that a comparison ran on.

    Parameters
    ----------
    name : str, default="the data"
    target : str, default="target"
        The name of the target.
    origin : str, default=""
        The source of the labels.
    group : str, default="group"
        The name of the group column, such as "speaker".
    recordings : sequence of recordings, optional
        If given, the report plots each class's mean spectrum.
    rate : int, optional
        The sample rate of that plot in Hz. By default it is chosen from the recordings.
    facts : mapping of str to str, optional
        Listed under "Data".
    notes : sequence of str, default=()
        Listed below the scores.
    warnings : sequence of str, default=()
        Possible causes of an inflated score, shown above it.
    """

    name: str = "the data"
    target: str = "target"
    origin: str = ""
    group: str = "group"
    recordings: Sequence[Recording] | None = None
    rate: int | None = None
    facts: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()

    @classmethod
    def of(cls, source: Study | Table) -> Self:
        """Return the description of a prepared corpus or of a table."""
        return cls._from_table(source) if isinstance(source, Table) else cls._from_study(source)

    @classmethod
    def _from_table(cls, table: Table) -> Self:
        return cls(
            name=PurePath(table.name).name,
            target=cls.target if table.y is None else str(table.y.name),
            origin=table.origin,
            group=cls.group if table.groups is None else str(table.groups.name),
            facts={"Rows": f"{len(table.X):,}", "Features": f"{table.X.shape[1]:,}"},
            notes=[*table.notes, *([table.describe_set_aside()] if table.set_aside else [])],
            warnings=table.warnings,
        )

    @classmethod
    def _from_study(cls, study: Study) -> Self:
        summary = study.summary()
        seconds, rates = summary["durations"], summary["rates"]
        facts = {
            "Recordings": f"{summary['files']:,}, {seconds['total'] / 60:,.1f} minutes in total",
            "Length": "{shortest:.2f} to {longest:.2f} s, median {median:.2f} s".format(**seconds),
            "Sample rates": ", ".join(f"{rate} Hz ({count:,})" for rate, count in rates.items()),
        }
        notes = list(study.notes)
        if study.problems:
            facts["Excluded"] = "\n".join(map(str, study.problems))
            notes.append(f"Recordings excluded as unusable: {len(study.problems):,}.")
        return cls(
            name=study.name,
            target=study.target or cls.target,
            origin=study.origin,
            group=study.group_column or cls.group,
            recordings=study.recordings,
            facts=facts,
            notes=notes,
            warnings=study.warnings,
        )

    @property
    def unit(self) -> str:
        """The noun for one example."""
        return "row" if self.recordings is None else "recording"

    @property
    def group_noun(self) -> str:
        """The noun for one group. Its plural ends in "s"."""
        if find_column_by_names([self.group], SPEAKER_COLUMN_NAMES) is None:
            return "group" if self.group.endswith(("group", " pattern")) else f"{self.group} group"
        is_clinical = re.search("subj|patient|participant", self.group, re.IGNORECASE)
        is_speech = self.recordings is not None and not is_clinical
        is_speech = is_speech or find_column_by_names([self.group], ["speaker"]) is not None
        return "speaker" if is_speech else "subject"
