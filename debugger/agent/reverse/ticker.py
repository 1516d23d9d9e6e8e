"""A timer that breaks into a long computation, which has no event at which to take a checkpoint.

It is a POSIX timer, so the program's own interval timers are left alone, and no child inherits it. In the
program it counts the main OS thread's processor time, so it never cuts a wait short.
"""

from __future__ import annotations

import ctypes
import os
import signal
import sys
import time

_SIGEV_THREAD_ID = 4
_NANOSECONDS = 10**9
_Setting = ctypes.c_long * 4
"""An `itimerspec`: the period, and then the time that is left."""


class _Notification(ctypes.Structure):
    _fields_ = (
        ("value", ctypes.c_void_p),
        ("signal", ctypes.c_int),
        ("how", ctypes.c_int),
        ("os_thread", ctypes.c_int),
        ("padding", ctypes.c_char * 64),
    )


def _library() -> ctypes.PyDLL | None:
    if sys.platform != "linux":
        return None
    own = ctypes.PyDLL(None)
    return own if hasattr(own, "timer_create") else ctypes.PyDLL("librt.so.1")


class Ticker:
    """It rings once for each `set`, with the agent's own signal. Only Linux has one."""

    def __init__(self) -> None:
        self._library = _library()
        self._timer = ctypes.c_void_p()
        self._process = 0
        self._seconds = 0.0
        self._listeners: set[str] = set()

    def set(self, seconds: float, is_copy: bool = False) -> None:
        """Zero stops it. A copy has no waits, and gets the real clock, which is finer."""
        self._seconds = seconds
        if self._library is None:
            return
        if self._process != os.getpid():
            if not seconds:
                return
            clock = time.CLOCK_MONOTONIC if is_copy else time.CLOCK_THREAD_CPUTIME_ID
            how = _Notification(None, signal.SIGIO, _SIGEV_THREAD_ID, os.getpid())
            if self._library.timer_create(clock, ctypes.byref(how), ctypes.byref(self._timer)):
                return
            self._process = os.getpid()
        left = 0 if self._listeners else int(seconds * _NANOSECONDS)
        self._library.timer_settime(self._timer, 0, _Setting(0, 0, *divmod(left, _NANOSECONDS)), None)

    def has_rung(self) -> bool:
        if self._library is None or self._listeners or not self._seconds or self._process != os.getpid():
            return False
        self._library.timer_gettime(self._timer, setting := _Setting())
        return not any(setting)

    def mute(self, means: str, is_listening: bool) -> None:
        """It is silent while the program has some means to hear of the signal."""
        (self._listeners.add if is_listening else self._listeners.discard)(means)
        if self._process == os.getpid():
            self.set(self._seconds)
