"""The levels of a node's stack, and the coroutine that a thread's frames hang from."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Generator
from types import CoroutineType, FunctionType
from typing import TYPE_CHECKING, Any

from .waiting import CO_COROUTINE, blocking

if TYPE_CHECKING:
    from .node import Node
    from .thread import Thread

MAX_STACKED = 64
"""Past this many threads on the stack, a thread waits in the ready queue."""

Root = Coroutine[Any, Any, Any]
"""A thread's outermost coroutine: that of its function, or a driver."""
Call = tuple[Callable[..., Any], tuple[Any, ...]]

ENDED: Any = object()
"""What a root gives, in place of a `Wait`, when its thread has returned or raised."""

send_into: Callable[[Root, Any], Any] = CoroutineType.send  # type: ignore[assignment]
throw_into: Callable[[Root, Any], Any] = CoroutineType.throw  # type: ignore[assignment]


class Level:
    """A place on a stack. Pushing and popping a list would cost a tenth of a switch more."""

    __slots__ = ("above", "below", "driver", "height", "thread")
    thread: Thread
    """None on the floor, and above the top."""

    def __init__(self, below: Level | None) -> None:
        self.below = below
        self.above: Level | None = None
        self.height: int = 0 if below is None else below.height + 1
        self.driver: Root | None = None  # there if the last thread to start here did not block
        self.thread = NOBODY

    def grow(self) -> Level | None:
        """The level above, which is made when it is first needed. None if the stack is full."""
        if self.above is None and self.height < MAX_STACKED:
            self.above = Level(self)
        return self.above


NOBODY: Any = None


@blocking
def _drive(node: Node) -> Generator[Any, Call, None]:
    while True:
        function, args = yield ENDED
        value = function(*args)
        del function, args
        if type(value) is CoroutineType:
            value = yield from value  # type: ignore[misc]
        node.level.thread._value = value
        del value


def new_driver(node: Node) -> Root:
    """A root that calls one thread's function after another, as each is sent to it.

    It ends a thread with a yield, which saves the StopIteration of a bare coroutine, a sixth of a future's
    cost. But a thread that blocks takes it to the heap, where it adds 200 bytes and slows each switch.
    """
    driver = _drive(node)
    driver.send(None)
    return driver


def new_root(
    node: Node, level: Level, function: Callable[..., Any], args: tuple[Any, ...]
) -> tuple[Root, Call | None]:
    """A thread's root on a level with no driver, and the first thing to send it. Runs no program code."""
    if type(function) is FunctionType and function.__code__.co_flags & CO_COROUTINE:
        try:
            return function(*args), None
        except TypeError:
            pass  # wrong arguments are the thread's failure, so a driver repeats the call
    level.driver = new_driver(node)
    return level.driver, (function, args)
