"""Messages between the engine and an agent, as bytes on a socket.

They are marshalled, not pickled: pickle looks classes up in `sys.modules`, where an agent's are not, and its
C half can serve only one copy of `copyreg`, which must be the program's.
"""

from __future__ import annotations

import marshal
import os
import select
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import Any

_SCALARS = frozenset({type(None), bool, int, float, str, bytes})
_CONTAINERS: dict[str, Any] = {kind.__name__: kind for kind in (tuple, list, set, frozenset)}
_HEADER = 8


def encode(message: object) -> bytes:
    """A message is made of scalars, containers and instances of the debugger's own classes."""
    return marshal.dumps(_flatten(message))


def decode(data: bytes) -> Any:
    return _rebuild(marshal.loads(data))


def _flatten_each(items: Iterable[Any]) -> list[Any]:
    return [item if type(item) in _SCALARS else _flatten(item) for item in items]


def _flatten(value: Any) -> Any:
    kind = type(value)
    if kind in _SCALARS:
        return value
    if kind.__module__.startswith(__package__):
        name = f"{kind.__module__}:{kind.__qualname__}"
        if issubclass(kind, tuple):
            return name, _flatten_each(value), None
        return name, _flatten_each(vars(value).values()), list(vars(value))
    if issubclass(kind, dict):
        return "dict", _flatten_each(value.values()), _flatten_each(value)
    if kind.__name__ in _CONTAINERS:
        return kind.__name__, _flatten_each(value), None
    if issubclass(kind, str):  # a program's `__repr__` may return one
        return str.__str__(value)
    if issubclass(kind, int):
        return int.__int__(value)
    raise TypeError(f"a message cannot hold a {kind.__qualname__}")


def _rebuild(flat: Any) -> Any:
    """What is no scalar is a name, its parts, and their keys if they have any."""
    if type(flat) is not tuple:
        return flat
    name, parts, keys = flat
    items = [_rebuild(part) if type(part) is tuple else part for part in parts]
    if name == "dict":
        return dict(zip(map(_rebuild, keys), items, strict=True))
    if name in _CONTAINERS:
        return _CONTAINERS[name](items)
    if keys is None:
        return tuple.__new__(_find_class(name), items)
    value = object.__new__(_find_class(name))
    vars(value).update(zip(keys, items, strict=True))
    return value


@cache
def _find_class(name: str) -> Any:
    module, _, attribute = name.partition(":")
    return getattr(import_module(module), attribute)


class MessageSocket:
    """Owns the descriptor of a connected, blocking socket."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def fileno(self) -> int:
        return self._descriptor

    def send(self, message: object) -> None:
        data = encode(message)
        unsent = memoryview(len(data).to_bytes(_HEADER) + data)
        while unsent:
            unsent = unsent[os.write(self._descriptor, unsent) :]

    def recv(self) -> Any:
        """Raises EOFError if the other end has closed."""
        return decode(self._read(int.from_bytes(self._read(_HEADER))))

    def _read(self, size: int) -> bytes:
        parts = []
        while size:
            parts.append(os.read(self._descriptor, min(size, 1 << 20)))
            if not parts[-1]:
                raise EOFError
            size -= len(parts[-1])
        return b"".join(parts)

    def poll(self, events: int = select.POLLIN) -> bool:
        """Whether `recv`, or with POLLOUT `send`, has no need to wait."""
        poller = select.poll()
        poller.register(self._descriptor, events)
        return bool(poller.poll(0))

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)
