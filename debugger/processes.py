"""A process's descendants, which only Linux lets it keep track of."""

from __future__ import annotations

import os
import signal
import sys
import time
from collections import defaultdict
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36
_KILL_SECONDS = 3


def adopt_orphans() -> None:
    """Become the parent of each descendant whose own parent ends, so that none can get away."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_children() -> None:
    """Kill and reap them, and the orphans that each death brings."""
    deadline = time.monotonic() + _KILL_SECONDS
    with suppress(ChildProcessError):
        while sys.platform == "linux" and time.monotonic() < deadline:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for child in children_by_parent()[os.getpid()]:
                    with suppress(PermissionError):
                        os.kill(child, signal.SIGKILL)
                time.sleep(0.001)


def family_of(pid: int) -> list[int]:
    """A process and its descendants."""
    children, family = children_by_parent(), [pid]
    for member in family:
        family += children[member]
    return family


def children_by_parent() -> defaultdict[int, list[int]]:
    children = defaultdict(list)
    for name in os.listdir("/proc") if sys.platform == "linux" else ():
        with suppress(OSError, ValueError), open(f"/proc/{int(name)}/stat", "rb") as stat:
            children[int(stat.read().rpartition(b")")[2].split()[1])].append(int(name))
    return children
