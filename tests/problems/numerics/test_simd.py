import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError
from numpy.testing import assert_allclose, assert_array_equal

from evofeat.problems.numerics.simd import (
    WIDTH,
    allocate_aligned_zeros,
    broadcast_scalar,
    load_vector,
    prefetch_vector,
    split_exponent,
    store_vector,
    sum_lanes,
)

VALUES = np.random.default_rng(0).uniform(0.5, 2, 3 * WIDTH).astype(np.float32)


@numba.njit
def copy_vector(source, source_start, target, target_start):
    store_vector(target, target_start, load_vector(source, source_start))


@pytest.mark.parametrize(("source_start", "target_start"), [(0, 0), (1, 7), (2 * WIDTH, 2 * WIDTH)])
def test_load_and_store_copy_exactly_one_vector(source_start, target_start):
    actual, expected = np.zeros((2, 3 * WIDTH), np.float32)
    copy_vector(VALUES.reshape(3, WIDTH), source_start, actual, target_start)
    expected[target_start : target_start + WIDTH] = VALUES[source_start : source_start + WIDTH]
    assert_array_equal(actual, expected)


@pytest.mark.parametrize("array", [VALUES.astype(float), VALUES[::2]], ids=["float64", "strided"])
def test_load_and_store_reject_other_array_types(array):
    for source, target in [(array, VALUES.copy()), (VALUES, array)]:
        with pytest.raises(TypingError):
            copy_vector(source, 0, target, 0)


def test_arithmetic_and_broadcast_match_numpy():
    @numba.njit
    def apply_operators(values, results):
        a, b = load_vector(values, 0), load_vector(values, WIDTH)
        total = broadcast_scalar(3)
        total += a
        vectors = (a + b, a - b, a * b, a / b, 2 - a, a / 4.0, total, broadcast_scalar(0.1))
        for row, vector in enumerate(vectors):
            store_vector(results, row * WIDTH, vector)

    actual = np.empty((8, WIDTH), np.float32)
    apply_operators(VALUES, actual)
    a, b, _ = VALUES.reshape(3, WIDTH)
    expected = [a + b, a - b, a * b, a / b, 2 - a, a / 4, 3 + a, np.full(WIDTH, 0.1, np.float32)]
    assert_array_equal(actual, expected)


def test_sum_includes_every_lane_once():
    compute_sum = numba.njit(lambda values: sum_lanes(load_vector(values, 0)))
    assert [compute_sum(row) for row in np.eye(WIDTH, dtype=np.float32)] == [1] * WIDTH
    assert_allclose(compute_sum(VALUES), VALUES[:WIDTH].sum(dtype=float), rtol=1e-6)


def test_split_exponent_is_exact():
    @numba.njit
    def split_values(values, parts):
        mantissa, exponent = split_exponent(load_vector(values, 0))
        store_vector(parts, 0, mantissa)
        store_vector(parts, WIDTH, exponent)

    values = np.r_[1, 0.7071, 0.7072, 1.4143, np.geomspace(1e-37, 1e38, WIDTH - 4)].astype("f4")
    parts = np.empty((2, WIDTH), np.float32)
    split_values(values, parts)
    assert_array_equal(np.ldexp(parts[0], parts[1].astype(int)), values)
    assert 0.7071 < parts[0].min() < parts[0].max() < 1.4143


def test_prefetch_is_emitted_and_safe_out_of_bounds():
    prefetch = numba.njit(lambda values, start: prefetch_vector(values, start))
    values = VALUES.copy()
    prefetch(values, 2**40)
    assert_array_equal(values, VALUES)
    assert "llvm.prefetch" in prefetch.inspect_llvm(prefetch.signatures[0])


@pytest.mark.parametrize("size", [1, 15, 1000])
def test_allocation_is_aligned_and_zeroed(size):
    array = allocate_aligned_zeros(size)
    assert array.ctypes.data % 64 == 0
    assert_array_equal(array, np.zeros(size, np.float32), strict=True)


def test_intrinsics_pass_on_generic_cpu(tmp_path):
    options = ["-q", "--noconftest", "-p", "no:cacheprovider", "-k", "not generic_cpu"]
    result = subprocess.run(
        [sys.executable, "-m", "pytest", __file__, *options],
        env=os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stdout
