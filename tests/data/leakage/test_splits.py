import pytest

from evofeat import InputError
from evofeat.data.tables.loader import read_table


@pytest.fixture
def read(write_file):
    def read(name, cells, **options):
        rows = [f"{index}.5,{cell},{'xy'[index % 2]}" for index, cell in enumerate(cells.split())]
        return read_table(write_file("\n".join([f"a,{name},class", *rows])), **options)

    return read


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("split", "train train test test"),
        ("whatever", "Training dev TEST test_set"),
        ("Usage", "Training Training PublicTest PrivateTest"),
        ("set", "train train val val"),
        ("is_test", "0 0 1 1"),
        ("train", "TRUE TRUE FALSE FALSE"),
    ],
)
def test_split_column_gives_the_test_set(read, name, cells):
    table = read(name, cells)
    assert list(table.test) == [False, False, True, True]
    assert (list(table.X), table.set_aside) == (["a"], {name: "train/test split"})
    assert read(name, cells, drop=[name]).test is None


@pytest.mark.parametrize(("name", "cells"), [("test", "0 0 1 1"), ("usage", "3 1 2 7")])
def test_feature_with_a_similar_name_is_not_a_split(read, name, cells):
    table = read(name, cells)
    assert (table.test, list(table.X)) == (None, ["a", name])


@pytest.mark.parametrize(
    ("cells", "cause"), [("train test tets test", "'tets'"), ("train ? test test", "empty in 1")]
)
def test_rejects_invalid_split_value(read, cells, cause):
    with pytest.raises(InputError, match=cause):
        read("split", cells)
