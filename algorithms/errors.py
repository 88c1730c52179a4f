"""The exception for invalid data or settings, and the parameter checks that raise it."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """Invalid data or settings. The message names the cause and the remedy."""


def check_integer(name: str, value: Any, minimum: int, maximum: int | None = None) -> None:
    """Raise `InputError` unless `value` is an integer from `minimum` to `maximum`, inclusive."""
    if isinstance(value, Integral) and minimum <= int(value) <= (maximum or int(value)):
        return
    bounds = f">= {minimum:,}" if maximum is None else f"from {minimum:,} to {maximum:,}"
    raise InputError(f"{name} must be an integer {bounds}, got {value!r}")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Raise `InputError` unless `value` is one of `choices`."""
    if value not in tuple(choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")


def check_probability(name: str, value: Any) -> None:
    """Raise `InputError` unless `value` is a number from 0 to 1."""
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise InputError(f"{name} must be a number from 0 to 1, got {value!r}")
