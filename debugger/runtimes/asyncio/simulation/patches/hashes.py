"""The order of sets of tasks, futures and the like. These hash by address, which differs from run to run."""

from __future__ import annotations

import asyncio
import concurrent.futures
import gc
import random
import threading
from itertools import permutations
from typing import Any
from weakref import ref

from ....patches import Patches
from .. import observer
from ..choices import Variant
from ..world import Simulation, current

_KINDS = (
    *(asyncio.Future, vars(asyncio.futures)["_PyFuture"], concurrent.futures.Future, threading.Thread),
    *(asyncio.BaseProtocol, asyncio.BaseTransport, asyncio.StreamReader, asyncio.StreamWriter),
    *(asyncio.Queue, asyncio.Event),
)
_ORDERS = [
    Variant("resume", ("sets", index), f"sets of tasks and futures were in {words}")
    for index, words in enumerate(["the order of their making", "reverse order", *["a shuffled order"] * 7])
]
_TRIPLES = list(permutations(range(3)))
"""These put any three that were made in a row in every order. The last order goes by the run's seed."""


class _Entry(ref[Any]):
    __slots__ = ("address", "hash")
    address: int
    hash: int


_entries: dict[int, _Entry] = {}


def patch(patches: Patches) -> None:
    for each in gc.get_objects():
        if issubclass(type(each), _KINDS):
            _hash(each)  # it may be in a set already, so it keeps the hash that it has
    for kind in _KINDS:
        patches.set(kind, "__hash__", _hash)


def _forget(entry: _Entry, entries: dict[int, _Entry] = _entries) -> None:
    del entries[entry.address]


def _hash(self: object) -> int:
    if (entry := _entries.get(id(self))) is None:
        try:
            entry = _Entry(self, _forget)
        except TypeError:  # its class has slots, and none for weak references
            return object.__hash__(self)
        simulation = current()
        entry.address, entry.hash = id(self), object.__hash__(self)
        if simulation is not None and simulation.in_use and not observer.is_debuggers_call():
            entry.hash = _next_hash(simulation)
        _entries[entry.address] = entry
    return entry.hash


def _next_hash(simulation: Simulation) -> int:
    number = simulation.hashes_given
    simulation.hashes_given += 1
    if (order := simulation.set_order) is None:
        order = simulation.set_order = simulation.scheduler.vary(_ORDERS)
    if order < 2:
        return -2 - number if order else number
    if order < 2 + len(_TRIPLES):
        return _TRIPLES[order - 2][number % 3] + (hash((number, order)) >> 8 << 3)
    return hash((number, random.getstate()[1][:4])) >> 8
