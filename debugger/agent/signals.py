"""Keeping the program's signal handlers and alarms waiting while it is stopped."""

from __future__ import annotations

import _signal as signal  # type: ignore[import-not-found]  # `signal` would make an enum member of each number
import os
import sys
from _thread import get_ident
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from ..source.places import is_debuggers_function

_NUMBERS = sorted(signal.valid_signals() - {signal.SIGIO, signal.SIGSYS})
"""Those two are the agent's own."""
main_os_thread = get_ident()


def _adopt_os_thread() -> None:
    global main_os_thread
    main_os_thread = get_ident()


os.register_at_fork(after_in_child=_adopt_os_thread)


def in_main_os_thread() -> bool:
    return get_ident() == main_os_thread


def program_handlers() -> dict[int, Callable[[int, FrameType | None], Any]]:
    handlers = ((number, signal.getsignal(number)) for number in _NUMBERS)
    return {number: each for number, each in handlers if callable(each) and not is_debuggers_function(each)}


def can_wake_program() -> bool:
    """Ctrl-C is the user's, whichever handler Python or a runtime has given it."""
    handlers = program_handlers()
    on_interrupt = handlers.pop(signal.SIGINT, None)
    module = getattr(getattr(on_interrupt, "func", on_interrupt), "__module__", None) or "_signal"
    return bool(handlers) or not module.startswith(("_signal", "asyncio.runners", "stackthreads."))


class HeldSignals:
    """Handlers run in the main OS thread, so they need holding only while the agent has that one.

    At any other time a handler is program code like the rest, and halts before its first statement.
    """

    def __init__(self) -> None:
        self.pending: dict[int, None] = {}

    @contextmanager
    def holding(self) -> Iterator[None]:
        handlers = program_handlers() if in_main_os_thread() else {}
        note = self._note
        for number in handlers:
            signal.signal(number, note)
        try:
            yield
        finally:
            for number, handler in handlers.items():
                if signal.getsignal(number) is note:  # unless the user has set another at the prompt
                    signal.signal(number, handler)

    def _note(self, number: int, frame: FrameType | None) -> None:
        self.pending[number] = None

    def deliver(self, frame: FrameType | None) -> None:
        """Run the handlers that were kept waiting. What one raises goes to the program."""
        while self.pending and in_main_os_thread():
            del self.pending[number := next(iter(self.pending))]
            if callable(handler := signal.getsignal(number)):
                sys.call_tracing(handler, (number, frame))


@contextmanager
def all_blocked() -> Iterator[None]:
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, ())  # apart, since a handler can raise in either call
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@contextmanager
def alarm_paused() -> Iterator[None]:
    left = signal.setitimer(signal.ITIMER_REAL, 0)
    try:
        yield
    finally:
        if any(left):
            signal.setitimer(signal.ITIMER_REAL, *left)
