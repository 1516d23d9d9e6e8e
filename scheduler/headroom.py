"""The recursion budget, which all the threads of a stack share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from sys import getrecursionlimit, setrecursionlimit

RECURSION_LIMIT = 5000
"""Python 3.11 spends C stack on each await and each call through C. This many fit in 8 MB."""

_RESERVE = 60


@contextmanager
def raised_recursion_limit() -> Iterator[None]:
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


def has_room() -> bool:
    """Whether half of the budget is left for a woken thread.

    With too little left even for the runtime's own work this raises RecursionError, so an operation
    that asks before it changes anything either fails whole or succeeds whole.
    """
    limit = getrecursionlimit()
    try:
        # Python refuses a limit below the present depth, which is the only quick way to learn that depth.
        setrecursionlimit(limit >> 1)
    except RecursionError:
        pass
    else:
        setrecursionlimit(limit)
        return True
    _descend(_RESERVE)
    return False


def _descend(frames: int) -> None:
    if frames:
        _descend(frames - 1)
