"""Which node the calling code runs on."""

from __future__ import annotations

import threading
from typing import Any, NoReturn

from ..errors import NoRuntime
from .node import Node


class Nowhere:
    """Takes a node's place where operations are not allowed, so that they need no test of their own."""

    __slots__ = ("_reason", "readable", "running")

    def __init__(self, reason: str) -> None:
        self._reason = reason
        self.running: Node | None = None

    def __getattr__(self, name: str) -> NoReturn:
        raise NoRuntime(self._reason)


_OUTSIDE: Any = Nowhere(
    "this call works only inside run(): put it in `async def main()` and call `run(main)`. "
    "Another OS thread cannot make it either; hand its result over with from_asyncio"
)


class _Current(threading.local):
    node: Node = _OUTSIDE


current = _Current()


def here() -> Node:
    """The node of this OS thread, or a `Nowhere`. The hottest operations have this in line."""
    return current.node


def running_node() -> Node | None:
    """The node whose code is running in this OS thread, if any, also while it is frozen."""
    return current.node.running


class entered:
    """Make a node this OS thread's own for the length of a `with` block."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def __enter__(self) -> Node:
        self._before, current.node = current.node, self._node
        return self._node

    def __exit__(self, *details: object) -> None:
        current.node = self._before


class Frozen(Nowhere):
    """Inside this block runtime operations raise `NoRuntime(reason)`; `this_node()` and its like answer."""

    __slots__ = ("_before",)

    def __init__(self, reason: str, node: Node | None = None) -> None:
        self._reason, self.running = reason, node

    def __enter__(self) -> None:
        self._before, current.node = current.node, self  # type: ignore[assignment]
        if self.running is None:
            self.running = self._before.running
        if self.running is not None:
            self.readable = self.running

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        current.node = self._before
