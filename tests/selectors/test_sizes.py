import pytest

from evofeat import (
    GainRatioSelector,
    InputError,
    RandomSelector,
)


@pytest.mark.parametrize("selector", [RandomSelector, GainRatioSelector])
@pytest.mark.parametrize("sizes", [0, 41, 0.5, []])
def test_rejects_invalid_sizes(linear_table, selector, sizes):
    with pytest.raises(InputError, match="from 1 to the 40"):
        selector(sizes=sizes).fit(*linear_table)
