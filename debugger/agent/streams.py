"""The program's standard streams: what is written goes to the engine with the thread's name.

The streams stay the objects that Python made, with all their types and attributes. Only a method or two are
shadowed in each one's `__dict__`, which is where the layer above looks first.
"""

from __future__ import annotations

import codecs
import fcntl
import os
import stat
import sys
import termios
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

StreamName = Literal["stdout", "stderr"]
Deliver = Callable[[StreamName, str], bool]

_MAX_PIECE, _MAX_PIECES = 4096, 256


class _Sink:
    def __init__(
        self, name: StreamName, deliver: Deliver, notice: Callable[[str], None], muted: Callable[[], bool]
    ) -> None:
        self._name, self._deliver, self._notice, self._muted = name, deliver, notice, muted
        self._text = getattr(sys, name)
        self._buffer = self._text.buffer
        self._write_text, self.flush = self._text.write, self._text.flush
        self._write_bytes, self._flush_bytes = self._buffer.write, self._buffer.flush
        self._descriptor = self._buffer.fileno()
        self._decode = codecs.getincrementaldecoder(sys.getfilesystemencoding())("replace").decode
        status = os.fstat(self._descriptor)
        self._inode, self._is_pipe = status.st_ino, stat.S_ISFIFO(status.st_mode)
        self._pending: deque[bytes] = deque()  # under `python -u`, `print` writes its line in pieces
        self._text.write = self.write_text
        self._buffer.write, self._buffer.flush = self.write_bytes, self.flush_bytes

    def write_text(self, text: str, /) -> int:
        """A line is sent as it ends, while the thread that wrote it is on top."""
        if text != "\n":
            self._notice(text)
        count: int = self._write_text(text)
        if "\n" in text or "\r" in text:
            self.flush()
        return count

    def write_bytes(self, data: Any, /) -> int:
        if self._buffer.closed:
            self._write_bytes(data)  # raises
        self._pending.append(data := memoryview(data).tobytes())
        if b"\n" in data or len(data) > _MAX_PIECE or len(self._pending) > _MAX_PIECES:
            self.flush_bytes()
        return len(data)

    def flush_bytes(self) -> None:
        pieces = []
        with suppress(IndexError):  # another OS thread may be taking them too
            while self._pending:
                pieces.append(self._pending.popleft())
        if (data := b"".join(pieces)) and not (
            self._is_ours() and self._deliver(self._name, self._decode(data))
        ):
            while data:
                data = data[self._write_bytes(data) :]
        self._flush_bytes()

    def _is_ours(self) -> bool:
        """A program that has pointed the descriptor elsewhere means its text to go there."""
        try:
            moved = os.fstat(self._buffer.fileno()).st_ino != self._inode
        except (OSError, ValueError):  # closed or detached, which the stream itself will say
            return False
        if not moved and self._is_pipe:
            _await_reader(self._descriptor)
        return not moved or self._muted()


def _await_reader(descriptor: int) -> None:
    """Give the engine a moment to read what was written straight to the pipe, so that order is kept."""
    for _ in range(100):
        if not any(fcntl.ioctl(descriptor, termios.FIONREAD, b"\0\0\0\0")):
            return
        time.sleep(0.0005)


class Streams:
    """`deliver` returns False in a process that has no engine, whose text then goes to the descriptor.

    `notice` hears of each piece of text as the program writes it. While `muted`, it is the agent that has
    pointed the descriptors elsewhere.
    """

    def __init__(self, deliver: Deliver, notice: Callable[[str], None], muted: Callable[[], bool]) -> None:
        self._sinks = _Sink("stdout", deliver, notice, muted), _Sink("stderr", deliver, notice, muted)

    def flush(self) -> None:
        for sink in self._sinks:
            with suppress(ValueError, OSError):  # the program closed it
                sink.flush()
