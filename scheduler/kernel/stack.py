"""The levels of a node's stack, and the coroutine that a thread's frames hang from."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Generator
from types import CoroutineType, FunctionType, MethodType
from typing import Any, Protocol

from greenlet import getcurrent, greenlet

from .recursion import RESERVE, budget
from .thread import ENDED, Root, Thread
from .wait import CO_COROUTINE, blocking

MAX_STACKED = 64
"""Past this many threads on the stack, a thread waits in the ready queue."""

Call = tuple[Callable[..., Any], tuple[Any, ...]]

send_into: Callable[[Root, Any], Any] = CoroutineType.send  # type: ignore[assignment]
throw_into: Callable[[Root, Any], Any] = CoroutineType.throw  # type: ignore[assignment]


class Level:
    """A place on a stack. Pushing and popping a list would add up to a tenth to a switch."""

    __slots__ = ("_screen_budget", "above", "below", "driver", "height", "screen", "thread")
    thread: Thread
    """None on the floor, and above the top."""

    def __init__(self, below: Level | None) -> None:
        self.below = below
        self.above: Level | None = None
        self.height: int = 0 if below is None else below.height + 1
        self.driver: Root | None = None  # there if the last thread to start here did not block
        self.screen: Any = None  # an idle greenlet, for `screened`
        self._screen_budget = 0
        self.thread = NOBODY

    def grow(self) -> Level | None:
        """The level above, which is made when it is first needed. None if the stack is full."""
        if self.above is None and self.height < MAX_STACKED:
            self.above = Level(self)
        return self.above

    def screened(self, job: Callable[[], Any]) -> Any:
        """Call `job` in another greenlet, for nothing else hides an exception that is being handled."""
        # A greenlet keeps the recursion budget that it began with, so one serves only at about that depth.
        left = budget.frames_left[0]
        if not (self.screen and 0 <= self._screen_budget - left < RESERVE):
            self.screen, self._screen_budget = greenlet(_do_jobs), left  # a new one takes 12 µs
        screen = self.screen
        screen.parent = getcurrent()
        return screen.switch([job]).pop()

    def close(self) -> None:
        """End the idle greenlets of the levels above, which the garbage collector would do at any moment."""
        level = self.above
        while level is not None:
            if level.screen:
                level.screen.parent = getcurrent()
                level.screen.throw()
            level = level.above


def keep_for_ever(value: object) -> None:
    """Python would run the `finally` blocks of a coroutine or greenlet that it freed, even as it exits."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


class _HasStack(Protocol):
    level: Level
    """The top."""


def _do_jobs(box: list[Any]) -> None:
    while True:
        box.append(box.pop()())  # through a list, so that an idle greenlet keeps nothing alive
        box = getcurrent().parent.switch(box)


NOBODY: Any = None


@blocking
def _drive(node: _HasStack) -> Generator[Any, Call, None]:
    while True:
        function, args = yield ENDED
        value = function(*args)
        del function, args
        if type(value) is CoroutineType:
            value = yield from value  # type: ignore[misc]
        node.level.thread._value = value
        del value


def new_driver(node: _HasStack) -> Root:
    """A root that calls one thread's function after another, as each is sent to it.

    It ends a thread with a yield, which saves the StopIteration of a bare coroutine, a sixth of a future's
    cost on 3.11. But a thread that blocks takes it to the heap, where it adds 200 bytes and slows
    each switch.
    """
    driver = _drive(node)
    driver.send(None)
    return driver


def new_root(
    node: _HasStack, level: Level, function: Callable[..., Any], args: tuple[Any, ...]
) -> tuple[Root, Call | None]:
    """The root of a thread that starts on `level`, and the first thing to send it. Runs no program code."""
    if level.driver is None:
        plain = function.__func__ if type(function) is MethodType else function
        if type(plain) is FunctionType and plain.__code__.co_flags & CO_COROUTINE:
            try:
                return function(*args), None
            except TypeError:
                pass  # wrong arguments are the thread's failure, so a driver repeats the call
        level.driver = new_driver(node)
    return level.driver, (function, args)
