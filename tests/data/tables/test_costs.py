"""Reading of feature costs."""

import pytest

from evofeat import InputError
from evofeat.data.tables.costs import read_costs
from evofeat.data.tables.loader import read_table


@pytest.fixture
def read(write_file):
    table = read_table(write_file("id,age,MRI,old,class\nu,3,1,0,x\nv,4,7,2,y\n"), drop=["old"])
    return lambda text: read_costs(write_file(text, "costs.csv"), table, ["old"]).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "column,cost\nMRI,250.5\nage,0\n",
        "Cost;Feature;Remark\n250,5;mri;slow\n0;Age;\n",
        "feature,price\nid,1\nold,9\nclass,0\nMRI,250.5\n*,0\n",
        ",cost\nage,0\nMRI,250.5\n",
    ],
)
def test_returns_costs_in_column_order(read, text):
    assert read(text) == [0, 250.5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("column,cost\nage,1\n", "no cost for 'MRI'"),
        ("column,cost\nagee,1\n*,2\n", "Did you mean 'age'"),
        ("column,cost\nage,1\nAGE,2\n", "row 3, column 'column': 'age' is listed twice"),
        ("column,cost\nage,-1\n*,2\n", "row 2, column 'cost': expected a cost >= 0, got -1"),
        ("column,cost\nage,\n*,2\n", "got nan"),
        ("column,cost\nage,low\n*,2\n", "'low' is not a number"),
        ("age,1\nMRI,2\n", "needs a header row"),
    ],
)
def test_error_names_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
