"""Ending program code that the agent has called, and that takes too long."""

from __future__ import annotations

import _thread
import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from ...values import TooSlow
from ..signals import in_main_os_thread

REPR_SECONDS = 0.25
_acquire, _release = _thread.LockType.acquire, _thread.LockType.release  # before a runtime replaces them


def raise_in(os_thread: int, kind: type[BaseException]) -> None:
    """Have an OS thread raise `kind` in the next Python code that it runs.

    Never withdraw that: it leaves a flag set on which Python 3.11 spins for ever in any traced call.
    """
    import ctypes

    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(os_thread), ctypes.py_object(kind))


def time_limit() -> AbstractContextManager[None]:
    """Only the main OS thread can take an alarm. Where another is stopped, one more does no harm."""
    return _by_alarm() if in_main_os_thread() else _by_watchdog()


@contextmanager
def _by_alarm() -> Iterator[None]:
    def expire(*_: object) -> None:
        raise TooSlow

    handler = signal.signal(signal.SIGALRM, expire)
    timer = signal.setitimer(signal.ITIMER_REAL, REPR_SECONDS, REPR_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler or signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, *timer)


@contextmanager
def _by_watchdog() -> Iterator[None]:
    watched, working, watching = _thread.get_ident(), _thread.allocate_lock(), _thread.allocate_lock()

    def watch() -> None:
        while not _acquire(working, True, REPR_SECONDS):
            raise_in(watched, TooSlow)
        _release(watching)

    _acquire(working), _acquire(watching)
    _thread.start_new_thread(watch, ())
    try:
        yield
    finally:
        _release(working)
        _acquire(watching)  # what the watchdog raised at the last moment comes out of this call
