"""A copy's descriptors. Each of the program's is a *placeholder*: a socket that leads nowhere.

So a checkpoint keeps no connection, pipe or lock of the program alive, and a copy has nothing to write to.
"""

from __future__ import annotations

import fcntl
import os
import resource
from _socket import AF_UNIX, SOCK_DGRAM, socket
from collections.abc import Collection
from contextlib import suppress

_MOST = 2048
_SPARE = 32
_is_fenced = False


def fence() -> int:
    """Under the kernel's guard every descriptor below this is a placeholder, and the debugger's are above."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    return _MOST if hard == resource.RLIM_INFINITY else min(_MOST, hard - _SPARE)


def in_use() -> list[int]:
    return [number for number in map(int, os.listdir("/dev/fd")) if _is_open(number)]


def _is_open(number: int) -> bool:
    try:
        fcntl.fcntl(number, fcntl.F_GETFD)
    except OSError:
        return False
    return True


def _put_placeholder(numbers: Collection[int]) -> None:
    placeholder = socket(AF_UNIX, SOCK_DGRAM).detach()
    for number in numbers:
        if number != placeholder:
            os.dup2(placeholder, number, inheritable=False)
    if placeholder not in numbers:
        os.close(placeholder)


def let_go(but: Collection[int]) -> None:
    """In a checkpoint. Raises OSError if the program has left no descriptor to do it with."""
    if not _is_fenced:
        _put_placeholder([number for number in in_use() if number not in but])


def reserve(number: int) -> bool:
    """The program was given this number here. False if a copy cannot have it."""
    if _is_fenced:
        return number < fence()
    with suppress(OSError):
        _put_placeholder([number])
        return True
    return False


def raise_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft != resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, fence() + _SPARE), hard))


def fill() -> None:
    """Take every number below the fence, so that whatever is really opened lands above it."""
    global _is_fenced
    _put_placeholder(range(fence()))
    _is_fenced = True
