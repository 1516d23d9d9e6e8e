"""Ctrl-C. It is raised in program code, and never half way through the runtime's own bookkeeping."""

from __future__ import annotations

import threading
from types import FrameType
from typing import TYPE_CHECKING, Any

from ..kernel.current import running_node
from ..tracebacks import in_runtime
from . import asyncio_loop
from .base import BaseTransport

if TYPE_CHECKING:
    import signal
else:
    # `signal` tries to turn every handler into an enum member, which took a fifth of an empty run.
    import _signal as signal

_READERS = frozenset({"now", "this_node", "node_count", "self_pid"})
"""What a program may call that changes nothing, nor do its helpers. A loop of them reaches no operation."""


class catching_interrupts:
    """Handle Ctrl-C for the length of a run, unless the program or a debugger has a handler of its own."""

    def __init__(self, transport: BaseTransport) -> None:
        self._transport = transport
        self._pressed = False
        self._defaults: dict[int, Any] = {signal.SIGINT: signal.default_int_handler}
        if transport.ctrl_c_is_sigterm:
            self._defaults[signal.SIGTERM] = signal.SIG_DFL

    def __enter__(self) -> None:
        if threading.current_thread() is threading.main_thread():
            for number, default in self._defaults.items():
                if signal.getsignal(number) == default:
                    signal.signal(number, self)

    def __exit__(self, *details: object) -> None:
        if threading.current_thread() is threading.main_thread():
            for number, default in self._defaults.items():
                if signal.getsignal(number) is self:
                    signal.signal(number, default)
        if self._transport.interrupted:
            raise KeyboardInterrupt

    def __call__(self, number: int, frame: FrameType | None) -> None:
        again, self._pressed = self._pressed, True
        node = running_node()
        if again or (node is not None and node.level.height and _in_program(frame)):
            raise KeyboardInterrupt
        self._transport.interrupted = True
        if node is not None:
            node.fuel = 0
        self._transport.stir()


def _in_program(frame: FrameType | None) -> bool:
    called = None  # by the nearest frame that is not the runtime's
    while frame is not None and in_runtime(frame.f_code.co_filename):
        called, frame = frame.f_code.co_qualname, frame.f_back
    if called is not None and called not in _READERS:
        return False
    while frame is not None and not in_runtime(frame.f_code.co_filename):
        frame = frame.f_back
    # What `from_asyncio` has asyncio do for it is bookkeeping too.
    return frame is None or frame.f_code.co_filename != asyncio_loop.__file__
