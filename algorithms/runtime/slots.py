"""The toolbox slots that each loop uses, and access to the operators in them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeIs

from deap.base import Toolbox

from evofeat.algorithms.errors import InputError
from evofeat.algorithms.protocols import BatchEvaluator, Evaluator

_EVALUATION_SLOTS = ("evaluate", "map", "resample")
_BREEDING_SLOTS = ("clone", "select", "mate", "mutate", "repair")
SLOTS = frozendict(
    ea_averaged=(*_EVALUATION_SLOTS, *_BREEDING_SLOTS, "survive"),
    ea_spea=(*_EVALUATION_SLOTS, *_BREEDING_SLOTS, "survive"),
    ea_nsga2=_EVALUATION_SLOTS + _BREEDING_SLOTS,
    ea_spea2=_EVALUATION_SLOTS + _BREEDING_SLOTS,
    ea_strategy=(*_EVALUATION_SLOTS, "generate", "update"),
)


def register_operators(
    toolbox: Toolbox,
    operators: Mapping[str, Callable[..., object]] | None,
    loop: Callable[..., object],
) -> None:
    """Register operators on a toolbox, and reject any that `loop` would ignore.

    Parameters
    ----------
    toolbox : Toolbox
    operators : mapping of slot name to callable, or None
    loop : callable
        `ea_averaged`, `ea_spea`, `ea_nsga2`, `ea_spea2` or `ea_strategy`.

    Raises
    ------
    InputError
        If `loop` does not use a slot, or an operator is not callable.
    """
    slots = SLOTS[loop.__name__]
    for slot, operator in (operators or {}).items():
        if slot not in slots:
            raise InputError(
                f"operators: {loop.__name__} does not use the slot {slot!r}; "
                f"it uses {', '.join(slots)}"
            )
        if not callable(operator):
            raise InputError(f"operators[{slot!r}] must be callable, got {operator!r}")
        toolbox.register(slot, operator)


def get_operator(toolbox: Toolbox, slot: str, default: object = None) -> Any:
    """Return the object in `slot`, without the empty `partial` that `Toolbox.register` adds."""
    operator = getattr(toolbox, slot, default)
    while isinstance(operator, partial) and not operator.args and not operator.keywords:
        operator = operator.func
    return operator


def unwrap_partial(operator: Callable[..., Any]) -> tuple[Callable[..., Any], dict[str, Any]]:
    """Return the function inside any `partial` objects that bind only keywords, and those."""
    keywords: dict[str, Any] = {}
    while isinstance(operator, partial) and not operator.args:
        keywords = operator.keywords | keywords
        operator = operator.func
    return operator, keywords


def supports_batch(evaluator: Evaluator) -> TypeIs[BatchEvaluator]:
    """Return whether `evaluator.batch` may be called. It would bypass a decorator, if any."""
    return getattr(evaluator, "batch", None) is not None and not hasattr(evaluator, "__wrapped__")
