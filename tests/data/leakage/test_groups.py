"""Identifiers that repeat group the folds."""

import numpy as np
import pandas as pd
import pytest

from evofeat import load_table
from evofeat.data.leakage import audit_leakage
from evofeat.data.tables.loader import read_table

SUBJECTS = np.repeat(np.arange(20), 3)
TAKES = np.tile([1, 2, 3], 20)
CLASSES = np.array(["ill", "well"])[SUBJECTS % 2]


@pytest.fixture
def read(write_file):
    """Read a table of noise whose class is constant per subject, with the given extra columns."""

    def read(columns, **options):
        noise = np.random.default_rng(0).normal(size=(60, 2))
        frame = pd.DataFrame({"a": noise[:, 0], "b": noise[:, 1], "class": CLASSES} | columns)
        return read_table(write_file(frame.to_csv(index=False)), **options)

    return read


def get_codes(groups):
    return pd.factorize(groups)[0].tolist()


@pytest.mark.parametrize(
    "name",
    [
        *("id", "person_id", "patient_no", "PatientNumber", "participant_code", "subj"),
        *("animal_id", "donor", "session", "speakers", "subject#", "PATIENTID", "ID_patient"),
        *("unique_patient_number", "patient_nbr", "USUBJID", "mouse", "lesionId", "name"),
    ],
)
def test_groups_by_identifier_name(read, name):
    table = read({name: (SUBJECTS * 37) % 101})
    assert table.groups.name == name
    assert get_codes(table.groups) == list(SUBJECTS)
    assert list(table.X) == ["a", "b"]


@pytest.mark.parametrize("column", ["name", "V1"])
@pytest.mark.parametrize(
    "template",
    [
        "phon_R01_S{subject:02}_{take}",
        "sub-{subject:02}_run-{take}",
        "K{subject}T{take}",
        "{label}_{subject}_{take}.wav",
        "take{take}_x{subject}",
        "q{subject}",
    ],
)
def test_groups_by_value_pattern(read, column, template):
    rows = zip(SUBJECTS, TAKES, CLASSES, strict=True)
    table = read({column: [template.format(subject=s, take=t, label=c) for s, t, c in rows]})
    assert get_codes(table.groups) == list(SUBJECTS)
    assert any("20 values group the folds" in note for note in table.notes)


def test_groups_by_unnamed_block_counter(read):
    table = read({"V1": SUBJECTS + 1})
    assert (table.groups.name, list(table.X)) == ("V1", ["a", "b"])


@pytest.mark.parametrize(
    "columns",
    [
        {"name": [f"sample_{index}" for index in range(60)]},
        {"name": [f"{label}_{(CLASSES[:i] == label).sum()}" for i, label in enumerate(CLASSES)]},
        {"gender_id": TAKES % 2},
        {"class_id": SUBJECTS % 2},
        {"sentence_id": np.arange(60) % 7},
        {"city": np.array(list("uvwxyz"))[SUBJECTS % 6]},
    ],
)
def test_attributes_and_unique_names_are_not_groups(read, columns):
    table = read(columns)
    assert table.groups is None
    assert not [warning for warning in table.warnings if "'city' alone" not in warning]


def test_ambiguous_names_with_feature_values_remain_features(read):
    columns = {"donor": TAKES % 2, "user": TAKES + 0.25, "atomic_number": TAKES, "family": TAKES}
    table = read(columns)
    assert table.groups is None
    assert list(table.X) == ["a", "b", *columns]


def test_prefers_the_subject_and_then_the_identifier_that_leaks(read):
    assert read({"session": TAKES, "donor": SUBJECTS}).groups.name == "donor"
    assert read({"session": TAKES, "id": SUBJECTS}).groups.name == "id"
    assert read({"patient": np.arange(60), "family_id": SUBJECTS}).groups.name == "family_id"


def test_rows_without_an_identifier_form_their_own_groups(read):
    table = read({"donor": np.where(SUBJECTS == 0, np.nan, SUBJECTS)})
    assert table.groups.nunique() == 19 + 3


@pytest.mark.parametrize("name", ["session", "subject"])
def test_warns_if_each_class_has_one_group(read, name):
    (warning,) = read({name: SUBJECTS % 2}).warnings
    assert f"single {name!r}" in warning


def test_options_override_detection(read):
    assert read({"donor": SUBJECTS}, groups="none").groups is None
    assert read({"donor": SUBJECTS}, drop=["donor"]).groups.name == "donor"
    kept = read({"subject": SUBJECTS}, keep=["subject"])
    assert (kept.groups, list(kept.X)) == (None, ["a", "b", "subject"])


def test_load_table_warns_of_groups_that_it_cannot_return(write_file):
    frame = pd.DataFrame({"donor": SUBJECTS, "a": np.sin(np.arange(60)), "class": CLASSES})
    with pytest.warns(UserWarning, match="Set aside|Rows repeat") as caught:
        load_table(write_file(frame.to_csv(index=False)))
    assert "Rows repeat by 'donor'" in str(caught[1].message)


def test_finds_groups_in_the_columns_or_index_of_a_data_frame():
    X = pd.DataFrame({"patient_no": SUBJECTS, "a": np.sin(np.arange(60))})
    in_column = audit_leakage(X, CLASSES)
    in_index = audit_leakage(X.set_index("patient_no"), CLASSES)
    assert get_codes(in_column.groups) == get_codes(in_index.groups) == list(SUBJECTS)
    assert "used as features: 'patient_no'" in in_column.warnings[0]
    assert in_index.warnings == []
    assert audit_leakage(X[["a"]].set_axis(np.arange(60) % 30), CLASSES).groups is None
