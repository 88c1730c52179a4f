import os

import numpy as np
import pytest

from evofeat import InputError
from evofeat.features.pretrained.cache import ArrayCache


def test_evicts_the_least_recently_used(cache_directory, monkeypatch):
    monkeypatch.setenv("EVOFEAT_ENCODER_CACHE_GB", "2e-5")  # Two entries.
    cache = ArrayCache()
    for time, key in enumerate("abc"):
        cache.write(key, np.full(1000, time, float))
        os.utime(next(cache_directory.glob(f"{key}.*")), (time, time))
    (cache_directory / "notes.txt").touch()
    assert cache.read("a")[0] == 0
    cache.evict()
    assert sorted(path.stem for path in cache_directory.iterdir()) == ["a", "c", "notes"]


@pytest.mark.parametrize("length", [0, 50, 200])
def test_truncated_entry_is_a_miss(cache_directory, length):
    ArrayCache().write("a", np.ones(100))
    os.truncate(next(cache_directory.iterdir()), length)
    assert ArrayCache().read("a") is None


def test_unwritable_directory_is_a_miss(cache_directory):
    cache_directory.parent.touch()
    cache = ArrayCache()
    cache.write("a", np.ones(1))
    cache.evict()
    assert cache.read("a") is None


def test_size_of_zero_disables_the_cache(cache_directory, monkeypatch):
    monkeypatch.setenv("EVOFEAT_ENCODER_CACHE_GB", "0")
    ArrayCache().write("a", np.ones(1))
    assert not cache_directory.exists()


def test_rejects_size_that_is_not_a_number(monkeypatch):
    monkeypatch.setenv("EVOFEAT_ENCODER_CACHE_GB", "4GB")
    with pytest.raises(InputError, match="EVOFEAT_ENCODER_CACHE_GB must be a number"):
        ArrayCache()
