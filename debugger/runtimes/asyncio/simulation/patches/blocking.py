"""A call on a simulated socket that cannot be done yet."""

from __future__ import annotations

import errno
from _socket import MSG_DONTWAIT
from collections.abc import Callable
from socket import socket

from ..network import os_error
from ..world import Simulation, current


def await_socket(
    simulation: Simulation, sock: socket, is_ready: Callable[[], object], flags: int = 0
) -> None:
    """Wait, or raise, as the socket's timeout says."""
    if is_ready():
        return
    seconds = sock.gettimeout()
    if seconds == 0 or flags & MSG_DONTWAIT or current() is None:
        simulation.scheduler.note_poll()
        raise os_error(errno.EAGAIN)
    simulation.scheduler.wait(is_ready, seconds)
    if not is_ready():
        raise TimeoutError("timed out")
