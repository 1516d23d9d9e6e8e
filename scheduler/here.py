"""Which node the calling code runs on."""

from __future__ import annotations

import threading
from collections.abc import Callable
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


class _Shortcut:
    __slots__ = ("node",)
    node: Node


here = _Here()
"""`here.node` is the node of this OS thread. `enter` sets it."""

# The hottest operations write `shortcut.node if has_shortcut() else here.node`. To ask a lock for its owner
# takes half the time of reading a thread-local, which is a tenth of ping-pong.
shortcut = _Shortcut()
shortcut.node = here.node
_importer = threading.RLock()
_importer.acquire()
has_shortcut: Callable[[], bool] = _importer._is_owned  # type: ignore[attr-defined]


def enter(node: Node) -> None:
    here.node = node
    if has_shortcut():
        shortcut.node = node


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
        enter(cast("Node", self._stand_in))

    def __exit__(self, *details: object) -> None:
        enter(self._before)
