"""Which node the calling code runs on."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, NoReturn, cast

from .errors import NoRuntime

if TYPE_CHECKING:
    from .node import Node


class Nowhere:
    """Takes a node's place where operations are not allowed, so that they need no test of their own."""

    def __init__(self, reason: str, readable: Node | None = None) -> None:
        self._reason = reason
        if readable is not None:
            self.readable = readable

    def __getattr__(self, name: str) -> NoReturn:
        raise NoRuntime(self._reason)


_OUTSIDE = Nowhere(
    "this call works only inside run(): put it in `async def main()` and call `run(main)`. "
    "Another OS thread cannot make it either; hand its result over with from_asyncio"
)


class _Here(threading.local):
    node = cast("Node", _OUTSIDE)


here = _Here()


def running_node() -> Node | None:
    """The node whose code is running in this OS thread, if any, also while it is frozen."""
    node = here.node
    return vars(node).get("readable") if isinstance(node, Nowhere) else node


class Frozen:
    """Inside this block runtime operations raise `NoRuntime(reason)`; `this_node()` and its like answer."""

    __slots__ = ("_before", "_stand_in")

    def __init__(self, reason: str, node: Node | None = None) -> None:
        self._stand_in = Nowhere(reason, node or running_node())

    def __enter__(self) -> None:
        self._before = here.node
        here.node = cast("Node", self._stand_in)

    def __exit__(self, *details: object) -> None:
        here.node = self._before
