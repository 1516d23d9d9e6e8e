"""The order of sets of tasks, futures and the like. They hash by address, which is another in a copy."""

from __future__ import annotations

from itertools import count
from typing import Any
from weakref import ref

from ..runtimes.patches import Patches

_KINDS = "Future BaseProtocol BaseTransport StreamReader StreamWriter Queue Event"


class _Numbered(ref[Any]):
    __slots__ = ("address", "number")
    address: int
    number: int


def hash_by_age(asyncio: Any, patches: Patches) -> None:
    """Number each as it is first hashed."""
    known: dict[int, _Numbered] = {}
    numbers = count(1)

    def forget(entry: _Numbered) -> None:
        del known[entry.address]

    def number_of(self: object) -> int:
        if (entry := known.get(id(self))) is None:
            try:
                entry = _Numbered(self, forget)
            except TypeError:  # its class has slots, and none for weak references
                return object.__hash__(self)
            entry.address, entry.number = id(self), next(numbers)
            known[entry.address] = entry
        return entry.number

    for name in _KINDS.split():
        patches.set(getattr(asyncio, name), "__hash__", number_of)
