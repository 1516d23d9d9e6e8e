"""Room on the stack for the agent's own calls, however near the program is to its recursion limit.

The frames are lent to one OS thread, by raising CPython's count of those that it has left. So the program
sees no change of `sys.getrecursionlimit`, and its other OS threads get no further than they would.
"""

from __future__ import annotations

import ctypes
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import repeat
from operator import add, attrgetter, floordiv, getitem, setitem
from typing import Any

FRAMES = 500
_INT = ctypes.sizeof(ctypes.c_int)
_SEARCHED = 32
"""How many of the first integers of CPython's thread state are searched for the count."""
_COUNTS_C_CALLS = (3, 12) <= sys.version_info < (3, 14)
"""These count the calls of C functions apart, just after the count of frames and the limit."""

thread_state = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))


def _integers() -> memoryview:
    return memoryview((ctypes.c_int * _SEARCHED).from_address(thread_state())).cast("B").cast("i")


def _find_count() -> int | None:
    """It is the integer that a call lowers by one, with the limit after it."""
    fields = _integers()
    outer, inner = fields.tolist(), (lambda: fields.tolist())()
    for index in range(_SEARCHED - 2):
        if inner[index] == outer[index] - 1 and outer[index + 1] == sys.getrecursionlimit():
            return index
    return None


_INDEX = _find_count()


def _loans(counts: Any, places: Callable[[], Iterator[int]]) -> Iterator[None]:
    """Each item that is taken does `counts[place] += FRAMES`, and needs no frame for it."""
    raised = map(add, map(getitem, repeat(counts), places()), repeat(FRAMES))
    return map(setitem, repeat(counts), places(), raised)


class _Budget(threading.local):
    loans: Iterator[None] = repeat(None)
    if _INDEX is not None:  # for an OS thread that is first heard of at its limit: `left` brings quicker ones
        loans = _loans(
            ctypes.cast(_INDEX * _INT, ctypes.POINTER(ctypes.c_int)),
            lambda: map(floordiv, iter(thread_state, None), repeat(_INT)),
        )

    @cached_property
    def left(self) -> memoryview:
        """The count, and then the limit. If they were not found, these are numbers that nothing heeds."""
        left = memoryview(bytearray(3 * _INT)).cast("i") if _INDEX is None else _integers()[_INDEX:]
        self.loans = _loans(left, lambda: repeat(0))
        return left


budget = _Budget()


def depth() -> int:
    """The frames that count against the limit in the caller."""
    return 0 if _INDEX is None else budget.left[1] - budget.left[0] - 1


@contextmanager
def headroom(frames: int = FRAMES) -> Iterator[None]:
    """Let the calling OS thread go that much deeper."""
    if _INDEX is None:
        sys.setrecursionlimit(sys.getrecursionlimit() + frames)
    left, c_calls = budget.left, frames * _COUNTS_C_CALLS
    left[0] += frames
    left[2] += c_calls
    try:
        yield
    finally:
        left[0] -= frames
        left[2] -= c_calls
        if _INDEX is None:
            sys.setrecursionlimit(sys.getrecursionlimit() - frames)


def lending(function: Callable[..., Any]) -> Callable[..., Any]:
    """A callable that lends `FRAMES` and then calls `function`, which must end by taking them back.

    The program's deepest frame has no room even for a function that would borrow. So the loan is made by
    built-in iterators, as `__call__` is looked up. This needs Python 3.12, where they count as no frame.
    """
    loans = map(next, map(attrgetter("loans"), repeat(budget)))
    after_loan = partial(next, map({None: function}.get, loans))
    lender: Callable[..., Any] = type("Lender", (), {"__call__": property(after_loan)})()
    return lender
