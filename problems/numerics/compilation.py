"""Presets of `compile_kernel` for kernels that only write to their callers' arrays.

Such a kernel needs no reference counting, and compiles in about half the time.
"""

from collections.abc import Callable
from typing import Any

from evofeat.algorithms.runtime.jit import compile_kernel

_OPTIONS = frozendict(_nrt=False, no_cfunc_wrapper=True)


def compile_writer[F: Callable[..., Any]](function: F) -> F:
    """Compile a kernel that allocates no array."""
    return compile_kernel(**_OPTIONS)(function)


def compile_reducer[F: Callable[..., Any]](function: F) -> F:
    """Like `compile_writer`, but sums may be reordered, which lets them be vectorised."""
    return compile_kernel(fastmath=True, **_OPTIONS)(function)


def compile_callee[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that allocates no array and that only kernels call."""
    return compile_kernel(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
