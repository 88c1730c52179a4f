import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The directory that holds the real corpora, tables and formats."""
    if "EVOFEAT_DATA" not in os.environ:
        pytest.skip("needs real data: set EVOFEAT_DATA to the directory of corpora/ and tables/")
    return Path(os.environ["EVOFEAT_DATA"]).resolve()
