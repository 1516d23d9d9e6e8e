"""The recursion budget, which all the threads of a stack share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from sys import getrecursionlimit, setrecursionlimit
from typing import TypeVarTuple

Args = TypeVarTuple("Args")

RECURSION_LIMIT = 5000
"""Python 3.11 spends C stack on each await and each call through C. This many fit in 8 MB."""

_RESERVE = 100


@contextmanager
def raised_recursion_limit() -> Iterator[None]:
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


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
