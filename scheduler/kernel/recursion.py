"""The recursion budget, which all the threads of a stack share."""

import ctypes
import resource
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from sys import getrecursionlimit, setrecursionlimit
from typing import TypeVarTuple

Args = TypeVarTuple("Args")

RECURSION_LIMIT = 5000
_FRAME_BYTES = 6000
"""C stack for the costliest frame found, `list.sort` calling `__lt__`, with a margin."""

AMPLE = RECURSION_LIMIT // 2
"""With more frames left than this, `is_shallow` and `has_room` are true and need not be called."""
RESERVE = 100
"""The frames that the runtime and its listeners need for an operation."""
_COUNTERS = 32
"""How many of the first integers of CPython's thread state are searched for its recursion counter."""


@contextmanager
def raised_recursion_limit() -> Iterator[None]:
    before = sys.getrecursionlimit()
    with _c_stack() as frames:
        sys.setrecursionlimit(max(before, min(RECURSION_LIMIT, frames)))
        try:
            yield
        finally:
            sys.setrecursionlimit(before)


@contextmanager
def _c_stack() -> Iterator[int]:
    """Let the C stack grow if it can, and give the number of frames that it surely holds."""
    if sys.version_info >= (3, 14):  # Python watches the C stack itself
        yield RECURSION_LIMIT
        return
    before = soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    wanted = RECURSION_LIMIT * _FRAME_BYTES
    if threading.current_thread() is not threading.main_thread():
        yield 0  # its stack is fixed, and of a size that cannot be asked for
    elif soft == resource.RLIM_INFINITY or soft >= wanted:
        yield RECURSION_LIMIT
    elif sys.platform == "linux" and (hard == resource.RLIM_INFINITY or hard >= wanted):
        resource.setrlimit(resource.RLIMIT_STACK, (wanted, hard))
        try:
            yield RECURSION_LIMIT
        finally:
            resource.setrlimit(resource.RLIMIT_STACK, before)
    else:
        yield soft // _FRAME_BYTES


def _find_counter() -> memoryview:
    """A read-only view of CPython's count of the frames that this OS thread has left.

    Python's only other way to tell the depth in constant time is to refuse a lower limit, but setting
    the limit, even for a moment, sets it for every OS thread.
    """
    state = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))()
    fields = memoryview((ctypes.c_int * _COUNTERS).from_address(state)).cast("B").cast("i").toreadonly()
    # Its place differs between versions. It is the one that a call lowers by one, with the limit after it.
    outer, inner = fields.tolist(), (lambda: fields.tolist())()
    for index in range(_COUNTERS - 1):
        if inner[index] == outer[index] - 1 and outer[index + 1] >= outer[index] > 0:
            return fields[index : index + 1]
    raise RuntimeError(f"stackthreads cannot read the recursion depth of Python {sys.version}")


class _Budget(threading.local):
    def __init__(self) -> None:
        self.frames_left = _find_counter()
        self._mortal: set[None] = set()  # freed with the OS thread, just before the memory that is viewed
        weakref.finalize(self._mortal, self.frames_left.release).atexit = False


budget = _Budget()


def is_shallow() -> bool:
    """Whether a woken thread would have half of the budget, or `AMPLE` frames."""
    left = budget.frames_left[0]
    return left > AMPLE or 2 * left > getrecursionlimit()


def has_room() -> bool:
    """`is_shallow`, but with too little left even for the runtime's own work it raises RecursionError.

    So an operation that asks before it changes anything either fails whole or succeeds whole.
    """
    left = budget.frames_left[0]
    if left < RESERVE:
        raise RecursionError("maximum recursion depth exceeded")
    return left > AMPLE or is_shallow()


def insist(function: Callable[[*Args], object], *args: *Args) -> None:
    """Do bookkeeping that must not fail half way, with borrowed frames if the budget is nearly spent."""
    if budget.frames_left[0] >= RESERVE:
        function(*args)
        return
    limit = getrecursionlimit()
    setrecursionlimit(limit + 2 * RESERVE)
    try:
        function(*args)
    finally:
        setrecursionlimit(limit)
