"""Matrix inversion that releases the GIL, which SciPy's own LAPACK wrappers hold."""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np
from numba.extending import get_cython_function_address

from evofeat.problems.numerics.array_types import Float32Array
from evofeat.problems.numerics.compilation import compile_writer

_TILE_SIZE = 32


def invert_positive_definite(matrix: Float32Array) -> Float32Array:
    """Invert a symmetric positive definite, C-contiguous float32 `matrix` in place."""
    if matrix.dtype != np.float32 or not matrix.flags.c_contiguous:
        raise TypeError(f"matrix must be C-contiguous float32, got {matrix.dtype}")
    size, status = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    for name in ("spotrf", "spotri"):
        _load_routine(name)(b"L", size, matrix.ctypes.data, size, ctypes.byref(status))
        if status.value:
            raise np.linalg.LinAlgError(f"{name} failed with status {status.value}")
    _mirror_upper_triangle(matrix)  # LAPACK's column-major lower triangle is our upper one.
    return matrix


@cache
def _load_routine(name: str) -> Callable[..., None]:
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)(address)


@compile_writer
def _mirror_upper_triangle(matrix: Float32Array) -> None:
    for start in range(0, len(matrix), _TILE_SIZE):
        for row in range(start, len(matrix)):
            for column in range(start, min(start + _TILE_SIZE, row)):
                matrix[row, column] = matrix[column, row]
