"""Every name in the table from paper to code exists."""

import pkgutil
import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[1] / "docs" / "paper-to-code.md"
NAMES = sorted(set(re.findall(r"`(evofeat\.[\w.]+)`", PAGE.read_text())))


@pytest.mark.parametrize("name", NAMES)
def test_name_resolves(name):
    assert pkgutil.resolve_name(name) is not None


def test_every_row_has_qualified_name():
    rows = re.findall(r"^\| (?!In the paper).*", PAGE.read_text(), re.MULTILINE)
    assert rows
    assert [row for row in rows if "`evofeat." not in row] == []
