"""Support for command parameters that are dataclasses of options."""

from collections.abc import Callable
from dataclasses import is_dataclass
from inspect import Parameter, Signature, signature


def flatten_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Return `command` with each dataclass parameter replaced by its fields, for typer to parse."""
    parameters: list[Parameter] = []
    groups: dict[str, type] = {}
    for name, parameter in signature(command).parameters.items():
        if isinstance(group := parameter.annotation, type) and is_dataclass(group):
            groups[name] = group
            parameters += signature(group).parameters.values()
        else:
            parameters.append(parameter)

    def run_command(**values: object) -> None:
        instances = {
            name: group(**{field: values.pop(field) for field in signature(group).parameters})
            for name, group in groups.items()
        }
        command(**values, **instances)

    keywords = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in parameters]
    run_command.__signature__ = Signature(keywords)  # type: ignore[attr-defined]
    run_command.__doc__ = command.__doc__
    return run_command
