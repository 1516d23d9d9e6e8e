"""Which node the calling code runs on."""

from __future__ import annotations

from ..errors import NoRuntime
from .native import current as current
from .native import current_node
from .node import Node

_OUTSIDE = (
    "this call works only inside run(): put it in `async def main()` and call `run(main)`. "
    "Another OS thread cannot make it either; hand its result over with from_asyncio"
)


def here() -> Node:
    """The node of this OS thread. Raises `NoRuntime` where operations are not allowed."""
    node = current_node()
    if type(node) is not Node:
        raise NoRuntime(_OUTSIDE if node is None else node.reason)
    return node


def operate() -> Node:
    """Count the start of a runtime operation, and return the node that it is on."""
    found = current_node()
    node = found if type(found) is Node else here()
    node.fuel -= 1
    if node.fuel < 0:
        node.pause()
    return node


def running_node() -> Node | None:
    """The node whose code is running in this OS thread, if any, also while it is frozen."""
    node: Node | Frozen | None = current_node()
    return node.running if isinstance(node, Frozen) else node


def readable_node() -> Node:
    """`here`, for a call that changes nothing, and so is allowed while the node is frozen."""
    return running_node() or here()


class entered:
    """Make a node this OS thread's own for the length of a `with` block."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def __enter__(self) -> Node:
        self._before, current.node = current.node, self._node
        return self._node

    def __exit__(self, *details: object) -> None:
        current.node = self._before


class Frozen:
    """Inside this block runtime operations raise `NoRuntime(reason)`; `this_node()` and its like answer."""

    __slots__ = ("_before", "reason", "running")

    def __init__(self, reason: str, node: Node | None = None) -> None:
        self.reason, self.running = reason, node

    def __enter__(self) -> None:
        self.running = self.running or running_node()
        self._before, current.node = current.node, self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        current.node = self._before
