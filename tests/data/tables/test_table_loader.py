"""Selection of feature columns, and lookup of targets and groups."""

import numpy as np
import pandas as pd
import pytest

from evofeat import InputError, load_table
from evofeat.data.tables.loader import read_features, read_table


@pytest.fixture
def noise():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])


def test_lists_each_non_feature_column_with_its_reason(write_file, noise):
    others = {
        "Patient ID": 7,
        "takeId": 2,
        "frameTime": 0.5,
        "no": range(1, 61),
        "site": ["007", "120"] * 30,
        "remark": "fine",
        "spare": None,
    }
    path = write_file(noise.assign(**others, valid=noise["a"] > 0).to_csv())
    table = read_table(path, groups="none")
    assert table.set_aside == {
        **dict.fromkeys(["", "Patient ID", "takeId"], "identifier"),
        "frameTime": "time",
        "no": "row numbers",
        "site": "codes such as '007'",
        "remark": "text such as 'fine'",
        "spare": "empty",
    }
    pd.testing.assert_frame_equal(table.X, noise.assign(valid=(noise["a"] > 0) * 1.0))
    assert table.notes == ["In 'valid', true and false are read as 1 and 0."]
    chosen = read_table(path, keep=["frametime", "no", "site"], drop=["B", "valid"])
    assert list(chosen.X) == ["a", "frameTime", "no", "site"]


@pytest.mark.filterwarnings("error")
def test_load_table_warns_of_non_features_unless_dropped(write_file):
    path = write_file("name,a,class\nu,1.5,x\nv,2,y\n")
    with pytest.warns(UserWarning, match=r"'name' \(identifier\)"):
        X, y = load_table(path, target="class")
    assert (X.to_dict("list"), list(y)) == ({"a": [1.5, 2]}, ["x", "y"])
    assert load_table(path, target=None, drop=["name", "class"])[1] is None


def test_excludes_copies_of_a_class_unless_kept(write_file, noise):
    codes = np.arange(60) % 3
    copies = {
        "code": codes * 10,
        "is_sad": codes == 1,
        "incomplete": np.where(noise["a"] > 1, np.nan, codes),
    }
    features = {"strong": codes + noise["a"] / 100, "constant": 1, "rare": np.arange(60) == 7}
    frame = noise.assign(**copies, **features, mood=np.array(["calm", "sad", "glad"])[codes])
    path = write_file(frame.to_csv(index=False))
    assert read_table(path, target="mood").set_aside == dict.fromkeys(
        copies, "a copy of the target"
    )
    assert "code" in read_table(path, target="mood", keep=["code"]).X
    with pytest.raises(InputError, match="'mood' cannot be kept"):
        read_table(path, target="mood", keep=["mood"])


def test_excludes_copies_of_a_numeric_target(write_file, noise):
    age = 40 + 8 * noise["a"] + noise["b"] / 2
    copies = {"same": age, "born": 2020 - age, "log": np.log(age), "decade": age // 10}
    frame = noise.assign(**copies, age=age, oldest=(age == age.max()) * 1)
    table = read_table(write_file(frame.to_csv(index=False)), target="age")
    assert list(table.X) == ["a", "b", "oldest"]
    np.testing.assert_allclose(table.y, age, rtol=1e-15)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1 2 2,0", [1, 2, 2]),
        ("0,5 1,25 3", [0.5, 1.25, 3.0]),
        ("1,1 1,10 1,2", ["1,1", "1,10", "1,2"]),
        ("03 10 03", ["03", "10", "03"]),
        ("1 2 other", ["1", "2", "other"]),
        ("none NA mild", ["none", "NA", "mild"]),
        ("sad SAD sad.", ["sad"] * 3),
    ],
)
def test_parses_target_as_numbers_only_if_lossless(write_file, cells, expected):
    rows = [f"{i},5;{cell}" for i, cell in enumerate(cells.split())]
    y = read_table(write_file("\n".join(["a;class", *rows]))).y.tolist()
    assert y == expected
    assert list(map(type, y)) == list(map(type, expected))


@pytest.mark.parametrize(
    ("cells", "options", "cause"),
    [
        ("x ? y", {}, "row 3, column 'class': the label is missing"),
        ("1 2 NA", {}, "row 4, column 'class': 'NA' is missing"),
        ("1 2 old", {"numeric_target": True}, "row 4, column 'class': 'old' is not a number"),
        ("? ? ?", {}, "no values.*--labels"),
        ("x y z", {"groups": "Class"}, "both the target and the groups"),
        ("x y z", {"drop": ["bb"]}, "no column 'bb'"),
        ("x y z", {"pattern": "{speaker}_{n}"}, "no name, file or id column"),
    ],
)
def test_rejects_invalid_labels(write_file, cells, options, cause):
    with pytest.raises(InputError, match=cause):
        read_table(
            write_file("a,class\n" + "".join(f"5,{cell}\n" for cell in cells.split())), **options
        )


def test_reads_groups_from_column_pattern_or_scheme(write_file):
    path = write_file("name,subject,a,class\n03a01Fa.wav,07,1,x\n08a01Wa.wav,7b,5,y\n")
    assert list(read_table(path).groups) == ["07", "7b"]
    assert list(read_table(path, pattern="{speaker:3}{rest}").groups) == ["03a", "08a"]
    assert list(read_table(path, groups="speaker").groups) == ["03", "08"]
    assert read_table(path, target="subject").groups is None
    with pytest.raises(InputError, match=r"row 2, column 'name'.*does not match"):
        read_table(path, pattern="{speaker}_{n}")


def test_reads_features_target_and_groups_from_three_sheets(write_file):
    sheets = {
        "Response": [["Class"], [2], [1], [2]],
        "Data": [["a", "b", "c"], [0.5, 1, 8], [1.5, 3, 7], [2.5, 4, 6]],
        "Who": [["Subject index", "Age"], ["03", 60], ["03", 60], ["11", 70]],
    }
    path = write_file(sheets, "book.xlsx")
    table = read_table(path, target="response:class", groups="Who:Subject index")
    assert (list(table.X), list(table.y)) == (["a", "b", "c"], [2, 1, 2])
    assert list(table.groups) == ["03", "03", "11"]
    assert any("row order" in note for note in table.notes)
    with pytest.raises(InputError, match="SHEET:COLUMN"):
        read_table(path, target="Class")
    with pytest.raises(InputError, match="no sheet 'Labels'"):
        read_table(path, target="Labels:Class")


FEATURES = "name;frameTime;a;class\n'u.wav';0;1.5;?\n'v.wav';0;2.5;?\n'w.wav';0;0.5;?\n"


@pytest.mark.parametrize(
    ("features", "labels"),
    [
        (FEATURES, "file,class\nwav/w.flac,z\nwav/extra.flac,q\nwav/u.flac,x\nwav/v.flac,y\n"),
        (FEATURES, "Name;Class\nv;y\nu;x\nw;z\n"),
        (FEATURES, "class\nx\ny\nz\n"),
        (FEATURES, "x\ny\nz\n"),
        ("name,a\nunknown,1\nunknown,5\nunknown,2\n", "file,class\nc.wav,x\nb.wav,y\na.wav,z\n"),
        ("subject,a\ns2,1\ns3,5\ns1,2\n", "subject,class\ns1,z\ns2,x\ns3,y\n"),
        (",id,a\n0,u,1\n1,v,5\n2,w,2\n", ",id,class\n0,w,z\n1,v,y\n2,u,x\n"),
    ],
)
def test_reads_labels_from_a_second_file(write_file, features, labels):
    table = read_table(
        write_file(features), target="class", labels=write_file(labels, "labels.csv")
    )
    assert (list(table.X), list(table.y)) == (["a"], ["x", "y", "z"])


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("file,class\nu.wav,x\nv.wav,y\nother.wav,z\n", r"no 'file' for 'w\.wav'"),
        ("file,class\nu.wav,x\nv.wav,y\nw.wav,z\nu.wav,y\n", r"repeats 'u\.wav'"),
        ("class\nx\ny\n", "2 rows, not 3"),
        ("file,class\nw.wav,\nv.wav,y\nu.wav,z\n", r"labels\.csv, row 2, column 'class'"),
    ],
)
def test_rejects_mismatched_labels_file(write_file, labels, cause):
    with pytest.raises(InputError, match=cause):
        read_table(write_file(FEATURES), target="class", labels=write_file(labels, "labels.csv"))


def test_read_features_returns_columns_in_training_order(write_file):
    path = write_file("ID;time;Slope;remark;class\n03;1,5;2;5 or so;\n04;2,5;3;7;\n")
    table = read_features(path, ["slope", "time"])
    assert table.X.to_dict("split")["data"] == [[2, 1.5], [3, 2.5]]
    assert (list(table.X), list(table.ids)) == (["slope", "time"], ["03", "04"])
    with pytest.raises(InputError, match="needs: 'f0', 'f1'"):
        read_features(path, ["f0", "slope", "f1"])
    with pytest.raises(InputError, match="row 2, column 'remark'"):
        read_features(path, ["remark"])


@pytest.mark.parametrize(
    ("name", "shape", "set_aside"),
    [
        ("tables/emodb_IS09.arff", (535, 384), ["name", "class"]),
        ("tables/tablets.csv", (655, 651), []),
        ("tables/colon.mat", (62, 2000), ["Y"]),
        ("formats/opensmile/emodb20_IS09_defaults.arff", (20, 384), ["name", "class"]),
        ("formats/opensmile/emodb20_IS09_defaults.csv", (20, 384), ["name", "frameTime"]),
        (
            "formats/opensmile/emodb20_eGeMAPSv02_opensmile_python.csv",
            (20, 88),
            ["file", "start", "end"],
        ),
    ],
)
def test_reads_real_tables(shared, name, shape, set_aside):
    table = read_table(shared / name, target=None, categorical=False)
    assert (table.X.shape, list(table.set_aside)) == (shape, set_aside)


def test_few_ties_in_a_regression_target_do_not_make_a_copy(write_file, noise):
    activity = np.arange(60) % 53 / 100
    frame = noise.assign(flag=np.isin(np.arange(60), [10, 20, 33, 41]) * 1, activity=activity)
    table = read_table(write_file(frame.to_csv(index=False)), target="activity")
    assert list(table.X) == ["a", "b", "flag"]


def test_subject_covariates_are_not_copies_of_a_subject_level_target(write_file, noise):
    frame = noise.assign(weight=np.sin(np.arange(60))).iloc[np.arange(60) // 3]
    table = read_table(write_file(frame.to_csv(index=False)), target="weight", numeric_target=True)
    assert list(table.X) == ["a", "b"]


def test_decimal_class_names_keep_their_spelling(write_file):
    path = write_file("a,class\n3,1.10\n1,2.50\n2,2\n5,2.0\n")
    assert list(read_table(path, numeric_target=False).y) == ["1.10", "2.50", "2", "2"]
    assert list(read_table(path, numeric_target=True).y) == [1.1, 2.5, 2, 2]
    assert list(read_table(path).y_text) == ["1.10", "2.50", "2", "2.0"]


def test_declared_numeric_column_may_be_zero_padded(write_file):
    text = "@relation t\n@attribute a numeric\n@attribute class {x,y}\n@data\n009,x\n190,y\n"
    assert read_table(write_file(text, "table.arff")).X.to_dict("list") == {"a": [9, 190]}


def test_default_target_accepts_ellipsis(write_file):
    assert list(load_table(write_file("a,class\n3,x\n1,y\n"), ...)[1]) == ["x", "y"]


@pytest.mark.parametrize("gene_count", [2, 3])
def test_samples_in_columns_require_transpose(write_file, gene_count):
    rows = ["gene,S0,S1,S2", "g0,1.5,2,4", "g1,7,3,9", "g2,2,8,1"][: gene_count + 1]
    path = write_file("\n".join(rows))
    labels = write_file("sample,class\nS2,z\nS0,x\nS1,y\n", "labels.csv")
    with pytest.raises(InputError, match="--transpose"):
        read_table(path, labels=labels)
    table = read_table(path, labels=labels, transpose=True)
    assert (table.X.shape, list(table.y)) == ((3, gene_count), ["x", "y", "z"])


def test_labels_file_joins_on_any_shared_identifier_and_gives_the_split(write_file):
    labels = write_file("donor,set,class\nd3,test,z\nd1,train,x\nd2,train,y\n", "labels.csv")
    table = read_table(write_file("donor,a\nd1,4\nd2,1\nd3,3\n"), labels=labels)
    assert (list(table.y), list(table.test)) == (["x", "y", "z"], [False, False, True])


def test_read_features_fills_absent_sparse_columns_with_zeros(write_file):
    table = read_features(write_file("1 1:0.5 2:3\n0 2:4\n", "table.svm"), ["x2", "x9"])
    assert table.X.to_dict("list") == {"x2": [3, 4], "x9": [0, 0]}
