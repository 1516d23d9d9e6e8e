"""Checkpoints: forked copies of the program that stand still until the engine has one revived."""

from __future__ import annotations

import _signal as signal  # type: ignore[import-not-found]  # `signal` would call a handler's repr
import os
import sys
import time
from collections import deque
from contextlib import suppress

from ..forking import fork_unnoticed, is_alone

_LEAST_SECONDS = 0.02
_OVERHEAD = 10
"""The program runs at least this many times as long as a checkpoint takes, between two of them.

A checkpoint takes about 4 ms, and a step back may run a whole stretch again, which must fit in 100 ms.
"""


class Checkpoints:
    def __init__(self) -> None:
        self._descriptors = _count_descriptors()
        self._due = 0.0
        # The quickest of these counts: one slow fork would leave a long stretch for a step back to run again.
        self._costs: deque[float] = deque(maxlen=3)

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due

    def allow_descriptors(self, count: int) -> None:
        self._descriptors += count

    def possible(self) -> bool:
        """A copy would keep the program's pipes, sockets and locks open, and would lack its OS threads.

        A handler of SIGCHLD would hear of the fork.
        """
        self._due = max(self._due, time.monotonic() + _LEAST_SECONDS)
        unheard = not callable(signal.getsignal(signal.SIGCHLD))
        return unheard and is_alone() and _count_descriptors() <= self._descriptors

    def fork(self) -> bool:
        """True in the copy. It is a grandchild, so that the program's `os.wait` never meets it."""
        began = time.monotonic()
        child = fork_unnoticed()
        if child == 0 and fork_unnoticed():
            os._exit(0)
        if child > 0:
            with suppress(ChildProcessError):  # the program ignores SIGCHLD
                os.waitpid(child, 0)
        ended = time.monotonic()
        self._costs.append(ended - began)
        self._due = ended + max(_LEAST_SECONDS, _OVERHEAD * min(self._costs))
        return child == 0


def _count_descriptors() -> int:
    try:
        return len(os.listdir("/dev/fd"))
    except OSError:  # the program has none to spare
        return sys.maxsize
