"""Categorical features, and the text columns that are not."""

import numpy as np
import pandas as pd
import pytest

from evofeat import InputError, load_table
from evofeat.data.leakage import audit_leakage
from evofeat.data.tables.loader import read_features, read_table

ROW_COUNT = 240


@pytest.fixture
def generator():
    return np.random.default_rng(0)


@pytest.fixture
def frame(generator):
    return pd.DataFrame(
        {
            "colour": generator.choice(["red", "green", "blue"], ROW_COUNT),
            "size": generator.normal(size=ROW_COUNT),
            "class": generator.choice(["x", "y"], ROW_COUNT),
        }
    )


def read_column(write_file, cells):
    rows = [f"{cell},{index}.5,{index % 7}" for index, cell in enumerate(cells * 12)]
    table = read_table(write_file("\n".join(["value,a,b", *rows])), target=None)
    return [None if pd.isna(value) else value for value in table.X["value"][: len(cells)]]


def test_read_table_keeps_categorical_columns_in_file_order(write_file, frame):
    table = read_table(write_file(frame.to_csv(index=False)))
    expected = frame.drop(columns="class").astype({"colour": "category"})
    pd.testing.assert_frame_equal(table.X, expected)
    assert table.notes == ["Categorical features: 'colour'."]


@pytest.mark.filterwarnings("error")
def test_load_table_is_numeric_unless_categorical_columns_are_requested(write_file, frame):
    path = write_file(frame.to_csv(index=False))
    with pytest.warns(UserWarning, match=r"'colour' \(categorical: pass categorical=True\)"):
        assert list(load_table(path)[0]) == ["size"]
    assert list(load_table(path, categorical=True)[0]) == ["colour", "size"]
    assert list(load_table(path, keep=["colour"])[0]) == ["colour", "size"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["red", " Red", "red", "blue"], ["red", "red", "red", "blue"]),
        (["AA", "Aa", "aa", "A/a"], ["AA", "Aa", "aa", "A/a"]),
        (["none", "mild", "", "?", "NA"], ["none", "mild", None, None, None]),
        (["NA", "EU", "AS"], ["NA", "EU", "AS"]),
        (["2", "3", "4", "5more"], ["2", "3", "4", "5more"]),
        (["yes", ""], ["yes", None]),
    ],
)
def test_reads_spellings_and_missing_values(write_file, cells, expected):
    assert read_column(write_file, cells) == expected


def test_one_word_among_few_numbers_is_an_error(write_file, frame):
    frame["rating"] = ["3", "4", "5"] * 79 + ["3", "4", "five"]
    with pytest.raises(InputError, match="row 241, column 'rating': 'five' is not a number"):
        read_table(write_file(frame.to_csv(index=False)))


def test_sets_aside_text_that_is_not_categorical(write_file, frame, generator):
    others = {
        "token": [f"k{index:x}z" for index in generator.permutation(ROW_COUNT)],
        "feedback": ["ok"] * 160 + [f"reply {index}" for index in range(80)],
        "comment": generator.choice(["checked", "noisy"], ROW_COUNT),
        "visit": generator.choice(["2024-01-05", "2024-02-11"], ROW_COUNT),
        "born": generator.choice(["15.01.1990", "3.11.1985"], ROW_COUNT),
        "assay": ["below limit"] * 150 + [f"{index % 30}.5" for index in range(90)],
        "phase": generator.choice(["train", "test"], ROW_COUNT),
        "outcome": frame["class"].map({"x": "ill", "y": "well"}),
    }
    path = write_file(frame.assign(**others).to_csv(index=False))
    table = read_table(path)
    assert {name: reason.partition(" such")[0] for name, reason in table.set_aside.items()} == {
        **dict.fromkeys(["token", "feedback", "comment", "assay"], "text"),
        **dict.fromkeys(["visit", "born"], "time"),
        "phase": "train/test split",
        "outcome": "a copy of the target",
    }
    np.testing.assert_array_equal(table.test, others["phase"] == "test")
    assert list(read_table(path, keep=["comment"]).X) == ["colour", "size", "comment"]


def test_binned_regression_target_is_a_copy(write_file, frame):
    frame["band"] = pd.cut(frame["size"], [-9, -1, 1, 9], labels=["low", "medium", "high"])
    table = read_table(write_file(frame.to_csv(index=False)), target="size")
    assert table.set_aside == {"band": "a copy of the target"}


def test_subject_names_under_an_unknown_header_are_groups(write_file, frame):
    subjects = np.arange(ROW_COUNT) % 30
    frame["who"] = [f"{'abcdef'[index % 6]}{'uvwxy'[index // 6]}" for index in subjects]
    frame["class"] = np.where(subjects % 4 == 0, "x", "y")
    table = read_table(write_file(frame.to_csv(index=False)))
    assert table.set_aside == {"who": "identifier"}
    assert list(table.groups) == list(frame["who"])
    assert audit_leakage(frame.drop(columns="class"), frame["class"]).groups.name == "who"


def test_category_that_determines_the_class_is_a_feature_with_a_warning(write_file, frame):
    cities = np.arange(ROW_COUNT) % 10
    frame["city"] = np.array(list("abcdefghij"))[cities]
    frame["class"] = np.where(cities % 3 == 0, "x", "y")
    table = read_table(write_file(frame.to_csv(index=False)))
    audit = audit_leakage(table.X, table.y)
    assert (table.groups, audit.groups) == (None, None)
    assert audit.warnings == table.warnings
    assert "'city' alone nearly determines the target" in table.warnings[0]


def test_rows_that_differ_only_in_a_category_are_not_copies(write_file, frame):
    rows = pd.concat([frame, frame[:40], frame[40:50].assign(colour="grey")])
    table = read_table(write_file(rows.to_csv(index=False)))
    assert len(set(table.duplicates)) == ROW_COUNT + 10


def test_arff_nominal_attribute_is_categorical_and_string_attribute_is_not(write_file):
    header = "@relation t\n@attribute a {u,v}\n@attribute b string\n@attribute class {x,y}\n@data\n"
    table = read_table(write_file(header + "u,p,x\nv,q,x\nu,p,y\n?,q,y\n", "table.arff"))
    assert (list(table.X), list(table.set_aside)) == (["a"], ["b"])


def test_read_features_restores_training_spellings_and_keeps_unseen_categories(write_file):
    path = write_file("doors,size,Colour\n2,1.5,RED\n4,2.5,mauve\n")
    categories = {"colour": ["red", "blue"], "doors": ["2", "4", "5more"]}
    table = read_features(path, ["colour", "size", "doors"], categories=categories)
    assert table.X.to_numpy().tolist() == [["red", 1.5, "2"], ["mauve", 2.5, "4"]]
