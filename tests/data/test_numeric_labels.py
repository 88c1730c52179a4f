import numpy as np
import pandas as pd
import pytest

from evofeat import InputError
from evofeat.data.numeric_labels import is_continuous, parse_numbers


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["15,9", "1,250", "7", None, "NA", "-"], [15.9, 1.25, 7, np.nan, np.nan, np.nan]),
        (["15.9", "1,250", "-2e1"], [15.9, 1250, -20]),
        (["15.9", "16.5", "3,5"], [15.9, 16.5, 3.5]),
        (["1.250", "2.500"], [1.25, 2.5]),
    ],
)
def test_parses_either_decimal_mark(cells, expected):
    np.testing.assert_array_equal(parse_numbers(pd.Series(cells)), expected)


@pytest.mark.parametrize(
    ("cell", "message"),
    [("12 kg", "not a finite number"), ("inf", "not a finite number"), ("1,250", "1250 or 1.25")],
)
def test_rejects_text_and_ambiguous_commas(cell, message):
    with pytest.raises(InputError, match=message):
        parse_numbers(pd.Series(["950", cell], name="weight"))


def test_missing_value_tokens_do_not_hide_continuous_column():
    assert is_continuous(pd.Series(["1,5", "2,5", "3,25", "NA"]))
    assert not is_continuous(pd.Series(["1", "2", "3"] * 4))
