"""Ctrl-C. It is raised in program code, and never half way through the runtime's own bookkeeping."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import TYPE_CHECKING

from . import outside
from .here import running_node
from .tracebacks import in_runtime

if TYPE_CHECKING:
    from .transports.base import Transport

_READERS = frozenset({"now", "real_clock", "this_node", "node_count", "self_pid", "pid"})
"""Runtime functions that change nothing. A loop of them would never reach an operation."""


@contextmanager
def catching_interrupts(transport: Transport) -> Iterator[None]:
    """Handle SIGINT for the length of a run, unless the program or a debugger has a handler of its own."""
    pressed = False

    def handle(number: int, frame: FrameType | None) -> None:
        nonlocal pressed
        again, pressed = pressed, True
        node = running_node()
        if again or (node is not None and node.level.height and _in_program(frame)):
            raise KeyboardInterrupt
        transport.interrupted = True
        if node is not None:
            node.fuel = 0
        transport.stir()

    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    ):
        yield
        return
    signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is handle:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if transport.interrupted:
            raise KeyboardInterrupt


def _in_program(frame: FrameType | None) -> bool:
    while frame is not None and in_runtime(frame.f_code.co_filename):
        if frame.f_code.co_name not in _READERS:
            return False
        frame = frame.f_back
    while frame is not None and not in_runtime(frame.f_code.co_filename):
        frame = frame.f_back
    # What `from_asyncio` has asyncio do for it is bookkeeping too.
    return frame is None or frame.f_code.co_filename != outside.__file__
