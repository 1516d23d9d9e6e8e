"""Which node the calling code runs on."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from ..errors import NoRuntime

if TYPE_CHECKING:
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


class _Home:
    __slots__ = ("node",)
    node: Node


class _Abroad(threading.local):
    node: Node = _OUTSIDE


# The OS thread that imported this module is at home, and holds a lock to say so. To ask a lock for its owner
# takes half the time of reading a thread-local, which is a tenth of ping-pong.
home, abroad = _Home(), _Abroad()
home.node = _OUTSIDE
_key = threading.RLock()
_key.acquire()
is_home: Callable[[], bool] = _key._is_owned  # type: ignore[attr-defined]


def here() -> Node:
    """The node of this OS thread, or a `Nowhere`. The hottest operations have this in line."""
    return home.node if is_home() else abroad.node


def enter(node: Node) -> None:
    (home if is_home() else abroad).node = node


def running_node() -> Node | None:
    """The node whose code is running in this OS thread, if any, also while it is frozen."""
    return (home.node if is_home() else abroad.node).running


class Frozen(Nowhere):
    """Inside this block runtime operations raise `NoRuntime(reason)`; `this_node()` and its like answer."""

    __slots__ = ("_before", "_place")

    def __init__(self, reason: str, node: Node | None = None) -> None:
        self._reason, self.running = reason, node

    def __enter__(self) -> None:
        place: Any = home if is_home() else abroad
        self._place, self._before, place.node = place, place.node, self
        if self.running is None:
            self.running = self._before.running
        if self.running is not None:
            self.readable = self.running

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self._place.node = self._before
