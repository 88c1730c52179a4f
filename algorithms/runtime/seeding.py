"""Reproducible runs with DEAP's operators, which draw from the global random generators."""

import os
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

# ruff: noqa: NPY002  (`deap.cma` draws from NumPy's legacy global generator)

type GeneratorState = tuple[tuple[Any, ...], dict[str, Any]]

_lock = threading.RLock()
_active_context_count = 0
_outermost_state: GeneratorState


@contextmanager
def seeded(seed: int | None, *stream: int) -> Iterator[None]:
    """Seed `random` and `numpy.random` inside the block, and restore their state afterwards.

    The block holds a lock, so `seeded` blocks in different threads run one at a time.

    Parameters
    ----------
    seed : int or None
        With None the generators are not reseeded.
    *stream : int
        Each value, such as a generation number, selects an independent sequence of `seed`.

    Examples
    --------
    >>> with seeded(0):
    ...     genes = [random.random() for _ in range(8)]
    """
    with _lock:
        if seed is None:
            yield
            return
        state = get_generator_state()
        try:
            reseed_generators(seed, *stream)
            yield
        finally:
            _set_generator_state(state)


@contextmanager
def seed_shared_generators(seed: int | None, *stream: int) -> Iterator[None]:
    """Seed like `seeded` without holding the lock, for a block that may wait for other threads.

    Blocks in different threads may overlap. When the last one exits, the generators return to
    their state before the first.
    """
    global _active_context_count, _outermost_state
    if seed is None:
        yield
        return
    with _lock:
        state = get_generator_state()
        reseed_generators(seed, *stream)
        if not _active_context_count:
            _outermost_state = state
        _active_context_count += 1
    try:
        yield
    finally:
        with _lock:
            _active_context_count -= 1
            _set_generator_state(state if _active_context_count else _outermost_state)


def derive_seed(seed: int, *stream: int) -> int:
    """Return an independent 32-bit seed for each `stream` of one seed.

    Parameters
    ----------
    seed : int
    *stream : int
        Non-negative integers that identify the stream, such as a fold and a generation.
    """
    return int(np.random.SeedSequence(seed, spawn_key=stream).generate_state(1)[0])


def reseed_generators(seed: int, *stream: int) -> None:
    """Seed both global generators, once no other thread is inside a `seeded` block."""
    with _lock:
        random.seed(derive_seed(seed, *stream))
        np.random.seed(random.getrandbits(32))


def get_generator_state() -> GeneratorState:
    """Return the state of both global generators."""
    state: dict[str, Any] = dict(np.random.get_state(legacy=False))
    if state["bit_generator"] == "MT19937":  # `set_state` is ten times faster with a list.
        state["state"]["key"] = state["state"]["key"].tolist()
    return random.getstate(), state


def _set_generator_state(state: GeneratorState) -> None:
    random.setstate(state[0])
    np.random.set_state(state[1])


def _replace_lock() -> None:
    """Replace the lock after a fork, because the thread that held it is not in the child."""
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_replace_lock)
