"""The recursion budget, which all the threads of a stack share."""

import resource
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from sys import getrecursionlimit, setrecursionlimit
from typing import TypeVarTuple

Args = TypeVarTuple("Args")

RECURSION_LIMIT = 5000
_FRAME_BYTES = 6000
"""C stack for the costliest frame found, `list.sort` calling `__lt__`, with a margin."""

_RESERVE = 100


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


def is_shallow() -> bool:
    """Whether half of the budget is left for a woken thread."""
    limit = getrecursionlimit()
    try:
        # Python refuses a limit below the present depth, which is the only quick way to learn that depth.
        setrecursionlimit(limit >> 1)
    except RecursionError:
        return False
    setrecursionlimit(limit)
    return True


def has_room() -> bool:
    """`is_shallow`, but with too little left even for the runtime's own work it raises RecursionError.

    So an operation that asks before it changes anything either fails whole or succeeds whole.
    """
    limit = getrecursionlimit()
    try:
        setrecursionlimit(limit >> 1)  # in line, since every reply and send comes this way
    except RecursionError:
        pass
    else:
        setrecursionlimit(limit)
        return True
    _descend(_RESERVE)
    return False


def insist(function: Callable[[*Args], object], *args: *Args) -> None:
    """Do bookkeeping that must not fail half way, with borrowed frames if the budget is nearly spent."""
    limit = getrecursionlimit()
    try:
        has_room()
    except RecursionError:
        setrecursionlimit(limit + 2 * _RESERVE)
    else:
        function(*args)
        return
    try:
        function(*args)
    finally:
        setrecursionlimit(limit)


def _descend(frames: int) -> None:
    if frames:
        _descend(frames - 1)
