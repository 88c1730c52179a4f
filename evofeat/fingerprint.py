"""Fingerprints of data and settings that are equal in every process."""

import dis
import hashlib
import random
import site
import sys
import sysconfig
from collections import ChainMap
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import CellType, CodeType, FunctionType, LazyImportType, MethodType, ModuleType
from typing import Any

import joblib
import numpy as np
from sklearn.frozen import FrozenEstimator

# These estimator parameters may change before a search is resumed.
_RUNTIME_PARAMETERS = frozenset({"callbacks", "checkpoint", "device", "n_jobs", "verbose"})
_SCALAR_TYPES = frozenset({type(None), type(...), bool, int, float, complex, str, bytes})
# Python fills these class attributes from the source position, or on first use.
_DERIVED_CLASS_ATTRIBUTES = frozenset(
    {
        *("__annotate_func__", "__annotations__", "__annotations_cache__", "__dict__", "__doc__"),
        *("__dataclass_fields__", "__firstlineno__", "__module__", "__slotnames__", "__weakref__"),
        "_abc_impl",
    }
)


def compute_fingerprint(*settings: object) -> str:
    """Return a hash that changes if anything that could affect a result changes in `settings`.

    - An estimator is hashed by its class and parameters, as `clone` would copy it, without
      `callbacks`, `checkpoint`, `n_jobs` and `verbose`. A frozen estimator, or one that a
      function refers to, is hashed with its fitted state.
    - A function is hashed by its bytecode, constants, defaults, closure and the global variables
      that it reads, recursively. A class is hashed by its bases and attributes.
    - A function or class of an installed package is hashed by its name and the package's version.
    - Any other object is hashed by the state that pickle would save.
    """
    return _Hasher().hash_setting(settings)


def compute_data_fingerprint(*data: object) -> str:
    """Return a hash of arrays that does not depend on their container type or memory layout."""
    return str(joblib.hash([_canonicalize_data(values) for values in data]))


def get_result_parameters(estimator: Any) -> dict[str, object]:
    """Return the estimator's parameters that affect its result, sorted by name."""
    parameters = estimator.get_params(deep=False)
    return {name: parameters[name] for name in sorted(parameters.keys() - _RUNTIME_PARAMETERS)}


def _canonicalize_data(data: object) -> object:
    """Return an array-like as a contiguous array, or as a list of str if it holds objects."""
    if not hasattr(data, "__array__"):
        return data
    array = np.ascontiguousarray(data)
    return list(map(str, array.flat)) if array.dtype.kind in "OU" else array


class _Hasher:
    """Hashes an object graph, visiting each object once."""

    def __init__(self, parent: _Hasher | None = None) -> None:
        # The objects are kept so that their ids are not reused.
        self._visited: MutableMapping[int, tuple[object, str]] = (
            {} if parent is None else ChainMap({}, parent._visited)
        )

    def hash_setting(self, value: object) -> str:
        """Hash `value`, leaving out the fitted state of the estimators that `clone` would reset."""
        if hasattr(value, "get_params") and not isinstance(value, type | FrozenEstimator):
            parameters = self.hash_setting(get_result_parameters(value))
            return _hash_strings(self.hash_object(type(value)), parameters)
        if isinstance(value, dict | frozendict):
            return _hash_strings("mapping", *map(self.hash_setting, value.items()))
        if isinstance(value, list | tuple):
            return _hash_strings("sequence", *map(self.hash_setting, value))
        return self.hash_object(value)

    def hash_object(self, value: object) -> str:
        """Hash `value` with all its state."""
        if type(value) in _SCALAR_TYPES:
            return repr(value)
        if id(value) not in self._visited:
            self._visited[id(value)] = value, "cycle"
            parts = map(self.hash_object, self._list_parts(value))
            self._visited[id(value)] = value, _hash_strings(type(value).__name__, *parts)
        return self._visited[id(value)][1]

    def _list_parts(self, value: Any) -> list[object]:
        """Return the values that determine the behaviour of `value`."""
        if type(value) in (list, tuple):
            return list(value)
        if type(value) in (dict, frozendict):
            return list(value.items())
        if isinstance(value, set | frozenset):  # Their order differs between processes.
            return [*sorted(_Hasher(self).hash_object(item) for item in value)]
        if isinstance(value, np.ndarray):
            if value.dtype == object:
                return [value.shape, *value.flat]
            return [value.shape, compute_data_fingerprint(value)]
        if isinstance(value, ModuleType):
            return [value.__name__, _get_package_version(value.__name__)]
        if isinstance(value, CodeType):
            signature = value.co_argcount, value.co_kwonlyargcount, value.co_varnames
            code = value.co_code, value.co_exceptiontable
            return [signature, code, value.co_consts, value.co_names]
        if isinstance(value, CellType):
            with suppress(ValueError):  # an unassigned variable
                return [value.cell_contents]
            return []
        if isinstance(value, type):
            return _list_class_parts(value)
        if isinstance(value, FunctionType):
            return _list_function_parts(value)
        return _list_instance_parts(value)


def _list_class_parts(cls: type) -> list[object]:
    if _is_library_definition(cls):
        return _get_qualified_name(cls)
    names = sorted(vars(cls).keys() - _DERIVED_CLASS_ATTRIBUTES)
    return [cls.__name__, cls.__bases__, {name: vars(cls)[name] for name in names}]


def _list_function_parts(function: FunctionType) -> list[object]:
    code = function.__code__
    if _is_library_definition(function) and "<" not in code.co_qualname:
        return _get_qualified_name(function)
    defaults = function.__defaults__, function.__kwdefaults__
    parts: list[object] = [code, defaults, function.__closure__, vars(function)]
    if _is_library_module(function.__globals__.get("__name__", "")):
        return parts
    instructions = list(_iterate_instructions(code))
    global_names = {i.argval for i in instructions if i.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    attribute_names = {i.argval for i in instructions if i.opname == "LOAD_ATTR"}
    variables = _read_variables(function.__globals__, global_names)
    return [*parts, variables, *_read_module_attributes(variables, attribute_names, set())]


def _list_instance_parts(value: Any) -> list[object]:
    # The loops reseed the global generators, whose state is arbitrary beforehand.
    if value is random.random.__self__ or value is np.random.rand.__self__:  # type: ignore[attr-defined]
        return ["global generator"]
    if isinstance(value, property):
        return [value.fget, value.fset]
    is_wrapper = hasattr(type(value), "__get__") and hasattr(value, "__wrapped__")
    if is_wrapper and not isinstance(value, partial | MethodType):
        return [value.__wrapped__]  # a static, cached or compiled function
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:  # A lock, an open file or a pool cannot be pickled.
        return [type(value), getattr(value, "__dict__", None)]
    if isinstance(reduced, str):
        return [getattr(value, "__module__", None), reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _iterate_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Yield the instructions of `code`, and of the functions and classes defined inside it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_instructions(constant)


def _read_variables(namespace: Mapping[str, object], names: set[str]) -> dict[str, object]:
    return {
        name: value.resolve() if isinstance(value := namespace[name], LazyImportType) else value
        for name in sorted(names & namespace.keys())
    }


def _read_module_attributes(
    variables: Mapping[str, object], names: set[str], visited: set[ModuleType]
) -> Iterator[dict[str, object]]:
    """Yield the attributes called `names` of the user's own modules among `variables`."""
    for value in variables.values():
        if not isinstance(value, ModuleType) or value in visited:
            continue
        if not _is_library_module(value.__name__):
            visited.add(value)
            attributes = _read_variables(vars(value), names)
            yield attributes
            yield from _read_module_attributes(attributes, names, visited)


def _is_library_definition(value: type | FunctionType) -> bool:
    """Return whether `value` is a fixed part of an installed package, not built by a call."""
    if not _is_library_module(value.__module__ or ""):
        return False
    if isinstance(value, type):  # The user defines the classes that have DEAP's metaclasses.
        return "<" not in value.__qualname__ and not type(value).__module__.startswith("deap.")
    return value.__closure__ is None and _is_library_module(value.__globals__.get("__name__", ""))


def _is_library_module(name: str) -> bool:
    if name.partition(".")[0] == "evofeat" or name in sys.builtin_module_names:
        return True
    file = None if name == "__main__" else getattr(sys.modules.get(name), "__file__", None)
    return file is not None and _is_installed_file(file)


@cache
def _is_installed_file(file: str) -> bool:
    roots = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return any(Path(file).resolve().is_relative_to(Path(root).resolve()) for root in roots)


def _get_qualified_name(value: type | FunctionType) -> list[object]:
    return [value.__module__, value.__qualname__, _get_package_version(value.__module__)]


def _get_package_version(module_name: str) -> str:
    package = sys.modules.get(module_name.partition(".")[0])
    return str(getattr(package, "__dict__", {}).get("__version__"))


def _hash_strings(*strings: str) -> str:
    return hashlib.sha256(repr(strings).encode()).hexdigest()[:32]
