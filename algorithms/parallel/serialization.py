"""Pickling of the classes that DEAP creates at run time: `creator` classes and GP ephemerals.

DEAP builds a new class each time that it unpickles a `creator` class, and rebinds the name in
`deap.creator`. After one round trip the original class can no longer be pickled by joblib. Here
each such class is sent with a token, so that a process builds it at most once, and the process
that defined it gets the original back.
"""

import io
import threading
import uuid
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import cloudpickle
from deap.creator import MetaCreator
from deap.gp import MetaEphemeral

_lock = threading.Lock()
_tokens = WeakKeyDictionary[type, str]()
_classes = WeakValueDictionary[str, type]()


def serialize_object(value: object) -> bytes:
    """Return a pickle of `value`, which `pickle.loads` reads."""
    buffer = io.BytesIO()
    _Pickler(buffer).dump(value)
    return buffer.getvalue()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, MetaCreator | MetaEphemeral):
            return super().reducer_override(value)
        with _lock:
            token = _tokens.setdefault(value, uuid.uuid4().hex)
            _classes[token] = value
        metaclass: Any = type(value)
        return _get_or_create_class, (token, *metaclass.__reduce__(value))


def _get_or_create_class(
    token: str, create_class: Callable[..., type], arguments: tuple[object, ...]
) -> type:
    with _lock:
        if (cls := _classes.get(token)) is None:
            cls = _classes[token] = create_class(*arguments)
            _tokens[cls] = token
        return cls
