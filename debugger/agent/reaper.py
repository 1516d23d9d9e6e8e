"""The parent of the program. It reports how processes end, and ends them all when the engine goes."""

from __future__ import annotations

import os
import pickle
import select
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from ..protocol import Died

_PR_SET_CHILD_SUBREAPER = 36


@contextmanager
def kept(lobby: socket.socket, lifeline: int, launcher: list[str]) -> Iterator[None]:
    """Only the program's process enters the block, which runs while the keeper gets ready.

    With a launcher, that process then becomes the launcher.
    """
    go_ahead, adopting = os.pipe()
    child = os.fork()
    if child:
        os.close(go_ahead)
        _watch(child, lobby, lifeline, adopting)
    os.setpgid(0, 0)
    os.close(lifeline)
    os.close(adopting)
    lobby.send(pickle.dumps(os.getpid()))
    yield
    os.read(go_ahead, 1)
    os.close(go_ahead)
    if launcher:
        os.execv(launcher[0], launcher)


def _watch(group: int, lobby: socket.socket, lifeline: int, adopting: int) -> NoReturn:
    if sys.platform == "linux":
        import ctypes

        # Checkpoints and the program's own orphans then become our children, and none can get away.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    alarm, bell = os.pipe()
    os.set_blocking(bell, False)
    signal.set_wakeup_fd(bell, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    os.close(adopting)
    os.close(0)
    lobby.setblocking(True)
    while lifeline not in select.select([lifeline, alarm], [], [])[0]:
        os.read(alarm, 4096)
        with suppress(OSError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                lobby.send(pickle.dumps(Died(ended[0], os.waitstatus_to_exitcode(ended[1]))))
    _end_all(group)
    os._exit(0)


def _end_all(group: int) -> None:
    deadline = time.monotonic() + 3
    while time.monotonic() < deadline:
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)
        try:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for stray in _children():
                    with suppress(OSError):
                        os.kill(stray, signal.SIGKILL)
                time.sleep(0.001)
        except ChildProcessError:
            return


def _children() -> list[int]:
    """Adopted processes that have left the group, such as MPI ranks. Only Linux adopts, and has /proc."""
    found = []
    for name in os.listdir("/proc") if sys.platform == "linux" else ():
        with suppress(OSError, ValueError), open(f"/proc/{int(name)}/stat", "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(name))
    return found
