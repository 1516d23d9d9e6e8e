"""The program's `sys.stdout` and `sys.stderr`: what is written goes to the engine with the thread's name."""

from __future__ import annotations

import codecs
import fcntl
import io
import os
import stat
import sys
import termios
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

StreamName = Literal["stdout", "stderr"]
Deliver = Callable[[StreamName, str], bool]


class _Sink(io.RawIOBase):
    def __init__(
        self, name: StreamName, descriptor: int, deliver: Deliver, muted: Callable[[], bool]
    ) -> None:
        self.name, self.mode = f"<{name}>", "wb"
        self._stream, self._descriptor, self._deliver = name, descriptor, deliver
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._muted = muted
        status = os.fstat(descriptor)
        self._inode, self._is_pipe = status.st_ino, stat.S_ISFIFO(status.st_mode)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def write(self, data: Any) -> int:
        data = bytes(data)
        # A program that has pointed the descriptor elsewhere means its text to go there.
        moved = os.fstat(self._descriptor).st_ino != self._inode
        if not moved and self._is_pipe:
            _await_reader(self._descriptor)
        if (moved and not self._muted()) or not self._deliver(self._stream, self._decode(data)):
            unwritten = memoryview(data)
            while unwritten:
                unwritten = unwritten[os.write(self._descriptor, unwritten) :]
        return len(data)


def _await_reader(descriptor: int) -> None:
    """Give the engine a moment to read what was written straight to the pipe, so that order is kept."""
    for _ in range(100):
        if not any(fcntl.ioctl(descriptor, termios.FIONREAD, b"\0\0\0\0")):
            return
        time.sleep(0.0005)


class _Source(io.FileIO):
    """Standard input, which announces each read to the audit hooks, so that going back can refuse it."""

    def readinto(self, buffer: Any) -> int | None:
        sys.audit("stackthreads.stdin")
        return super().readinto(buffer)

    def readall(self) -> bytes:
        sys.audit("stackthreads.stdin")
        return super().readall()


class Streams:
    """`deliver` returns False in a process that has no engine, whose text then goes to the descriptor.

    While `muted`, it is the agent that has pointed the descriptors elsewhere.
    """

    def __init__(self, deliver: Deliver, muted: Callable[[], bool]) -> None:
        self._writers = []
        names: tuple[StreamName, ...] = "stdout", "stderr"
        for descriptor, name in enumerate(names, 1):
            sink = _Sink(name, descriptor, deliver, muted)
            writer = io.TextIOWrapper(sink, "utf-8", getattr(sys, name).errors, line_buffering=True)
            setattr(sys, name, writer)
            self._writers.append(writer)
        source = io.BufferedReader(_Source(0, closefd=False))
        sys.stdin = io.TextIOWrapper(source, sys.stdin.encoding, sys.stdin.errors, newline="\n")

    def flush(self) -> None:
        for writer in self._writers:
            with suppress(ValueError, OSError):  # the program closed it
                writer.flush()
