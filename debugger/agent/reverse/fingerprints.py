"""What a user could see at a point, boiled down so that two executions can be compared."""

from __future__ import annotations

import re
import sys
from itertools import islice
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from ....scheduler import view
from ....scheduler.primitives.objects import Concurrent
from ...protocol import Fingerprint
from ..inspection.frames import label_of
from ..inspection.values import Shower, brief, children, container_base

if TYPE_CHECKING:
    from ..agent import Agent

MAX_PARTS = 20_000
"""How many parts of all the values are compared one by one. A collection of plain values counts as one."""
_MAX_LISTED = 50
_PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes})
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")


def fingerprint(agent: Agent) -> Fingerprint:
    world, digest = agent.world, _Digest()
    agent.streams.flush()
    found: Fingerprint = {"The output": (f"{agent.written} characters", agent.checksum)}
    spaces = [("", vars(sys.modules["__main__"]))]
    threads = [
        t for node in world.nodes() for t in (*view.stack(node), *islice(view.heap(node), _MAX_LISTED))
    ]
    pinned, world.pinned = world.pinned, {}
    for thread in [None, *threads]:
        for depth, shown in enumerate(world.frames(thread)[:_MAX_LISTED]):
            where = f" in {shown.place[0]}" + (f" of {label_of(thread)}" if thread else "")
            where += f" (frame {depth})" if depth else ""
            found[f"The line{where}"] = str(shown.place[2]), 0
            spaces.append((where, shown.variables()))
    world.pinned = pinned
    for node in world.nodes():
        spaces.append(("", {view.object_name(target): target for target in view.objects(node, _MAX_LISTED)}))
    for where, space in spaces:
        for name, value in list(space.items()):
            if not str(name).startswith("__") and not issubclass(
                type(value), (type, ModuleType, FunctionType)
            ):
                found[f"`{name}`{where}"] = digest.look(value), digest(value, 0)
    return found


class _Digest:
    """Both executions descend from one process, so they hash strings alike."""

    def __init__(self) -> None:
        self._left = MAX_PARTS
        self._full = Shower(own_reprs=True)

    def look(self, value: Any) -> str:
        # A type written in C, such as a datetime, shows its state only in its repr.
        show = brief if isinstance(type(value).__repr__, FunctionType) else self._full
        return _ADDRESS.sub("0x", show(value, 80) if not children(value, 0, 0)[0] else brief(value, 80))

    def __call__(self, value: Any, depth: int) -> int:
        kind = type(value)
        self._left -= 1
        if kind in _PLAIN:
            return hash(value) if value is not None and value == value else 0
        if self._left < 0 or depth > 8 or (depth and issubclass(kind, Concurrent)):
            return 0
        base = container_base(kind)
        if base is not None:
            keys = tuple(base.__iter__(value))
            items = (*keys, *dict.values(value)) if base is dict else keys
            if set(map(type, items)) <= {int, str, bytes, bool}:
                return hash(frozenset(items) if base in (set, frozenset) else items)
            parts = [self(item, depth + 1) for item in items[: max(self._left, 0)]]
            return hash((len(items), *(sorted(parts) if base in (set, frozenset) else parts)))
        size, page = children(value, 0, max(self._left, 0))
        return hash((size, *(self(child, depth + 1) for _, _, child in page)) if size else self.look(value))
