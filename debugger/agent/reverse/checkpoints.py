"""Checkpoints: forked copies of the program that stand still until the engine has one revived."""

from __future__ import annotations

import os
import random
import threading
import time
import warnings
from collections import deque

_LEAST_SECONDS = 0.02
_OVERHEAD = 10
"""The program runs at least this many times as long as a checkpoint takes, between two of them.

A checkpoint takes about 4 ms, and a step back may run a whole stretch again, which must fit in 100 ms.
"""


class Checkpoints:
    def __init__(self) -> None:
        self.forking = False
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
        """A copy would keep the program's pipes, sockets and locks open, and would lack its OS threads."""
        self._due = max(self._due, time.monotonic() + _LEAST_SECONDS)
        return threading.active_count() == 1 and _count_descriptors() <= self._descriptors

    def fork(self) -> bool:
        """True in the copy. It is a grandchild, so that the program's `os.wait` never meets it."""
        began, state = time.monotonic(), random.getstate()
        self.forking = True
        try:
            with warnings.catch_warnings(action="ignore"):
                child = os.fork()
                if child == 0:
                    try:
                        if os.fork():
                            os._exit(0)
                    except OSError:
                        os._exit(1)
                    random.setstate(state)  # a fork reseeds it
                    return True
            os.waitpid(child, 0)
        except OSError:  # no memory or processes to spare, or the program reaps children itself
            pass
        finally:
            self.forking = False
            ended = time.monotonic()
            self._costs.append(ended - began)
            self._due = ended + max(_LEAST_SECONDS, _OVERHEAD * min(self._costs))
        return False


def _count_descriptors() -> int:
    return len(os.listdir("/dev/fd"))
