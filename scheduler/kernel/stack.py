"""The levels of a node's stack, the room left on it, and the root that a thread's frames hang from."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from sys import getrecursionlimit, setrecursionlimit
from types import MethodType
from typing import Any, TypeVarTuple

from greenlet import getcurrent, greenlet

from .coroutines import call_as_root
from .native import frames_left, is_async_def
from .recursion import RESERVE
from .thread import Root, Thread

Args = TypeVarTuple("Args")

MAX_STACKED = 64
"""Past this many threads on the stack, a thread waits in the ready queue."""


class Level:
    """A place on a stack. Pushing and popping a list would add up to a tenth to a switch."""

    __slots__ = ("_screen_budget", "above", "below", "height", "screen", "thread")
    thread: Thread
    """None on the floor, and above the top."""

    def __init__(self, below: Level | None) -> None:
        self.below = below
        self.above: Level | None = None
        self.height: int = 0 if below is None else below.height + 1
        self.screen: Any = None  # an idle greenlet, for `screened`
        self._screen_budget = 0
        self.thread = None  # type: ignore[assignment]

    def grow(self) -> Level | None:
        """The level above, which is made when it is first needed. None if the stack is full."""
        if self.above is None and self.height < MAX_STACKED:
            self.above = Level(self)
        return self.above

    def screened(self, job: Callable[[], Any]) -> Any:
        """Call `job` in another greenlet, for nothing else hides an exception that is being handled."""
        # A greenlet keeps the recursion budget that it began with, so one serves only at about that depth.
        left = frames_left()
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


def _do_jobs(box: list[Any]) -> None:
    while True:
        box.append(box.pop()())  # through a list, so that an idle greenlet keeps nothing alive
        box = getcurrent().parent.switch(box)


def new_root(function: Callable[..., Any], args: tuple[Any, ...]) -> Root:
    """The outermost coroutine of a thread that is to call `function`. Runs no program code."""
    if is_async_def(function) or (type(function) is MethodType and is_async_def(function.__func__)):
        try:
            root: Root = function(*args)
            return root
        except TypeError:
            pass  # wrong arguments are the thread's failure, so it repeats the call
    return call_as_root(function, args)


def check_room() -> None:
    """Raise RecursionError if too little is left even for the runtime's own work.

    So an operation that asks before it changes anything either fails whole or succeeds whole.
    """
    if frames_left() < RESERVE:
        raise RecursionError("maximum recursion depth exceeded")


def insist(function: Callable[[*Args], object], *args: *Args) -> None:
    """Do bookkeeping that must not fail half way, with borrowed frames if the budget is nearly spent."""
    if frames_left() >= RESERVE:
        function(*args)
        return
    limit = getrecursionlimit()
    setrecursionlimit(limit + 2 * RESERVE)
    try:
        function(*args)
    finally:
        setrecursionlimit(limit)
