"""The descriptors that a search inherits from its caller, as from the fixtures of a test.

A fork shares them with its parent, so a run could write through them, or move their positions. No audit
event and no rule of the kernel would tell.
"""

from __future__ import annotations

import fcntl
import os
import select
import shutil
import signal
import socket
import stat
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import FrameType

from ...boundary.effects import address_words


def disconnect(keep: int, on_send: Callable[[str, FrameType | None], object]) -> list[int]:
    """Replace each descriptor with one that leads nowhere. Returns the files that runs may want to read.

    `on_send` is called with the peer's address when something is sent on what was a connection.
    """
    files: list[int] = []
    peers: dict[int, str] = {}
    for number in _open_descriptors():
        if number <= 2 or number == keep:
            continue
        mode, access = os.fstat(number).st_mode, fcntl.fcntl(number, fcntl.F_GETFL) & os.O_ACCMODE
        if stat.S_ISREG(mode) and access != os.O_WRONLY:
            files.append(number)
        elif stat.S_ISSOCK(mode):
            _replace_socket(number, peers)
        elif sys.platform == "linux" and "[eventpoll]" in os.readlink(f"/proc/self/fd/{number}"):
            with select.epoll() as empty:
                _put(empty.fileno(), number)
        elif stat.S_ISFIFO(mode) or access != os.O_RDONLY:
            with open(os.devnull, "r+b") as null:
                _put(null.fileno(), number)

    def sent(number: int, frame: FrameType | None) -> None:
        for end in select.select(list(peers), [], [], 0)[0]:
            on_send(peers[end], frame)

    if peers:
        signal.signal(signal.SIGIO, sent)
    return files


def copy_files(files: Sequence[int]) -> None:
    """Give this process a position of its own in each file, and a copy of each that it could write."""
    for number in files:
        with suppress(OSError):
            position, flags = os.lseek(number, 0, os.SEEK_CUR), fcntl.fcntl(number, fcntl.F_GETFL)
            with open(f"/dev/fd/{number}", "rb") as original:
                if flags & os.O_ACCMODE == os.O_RDONLY:
                    _put(original.fileno(), number)
                else:
                    with tempfile.TemporaryFile() as copy:
                        original.seek(0)
                        shutil.copyfileobj(original, copy)
                        _put(copy.fileno(), number)
                    fcntl.fcntl(number, fcntl.F_SETFL, flags)
            os.lseek(number, position, os.SEEK_SET)


def _open_descriptors() -> list[int]:
    return [int(name) for name in os.listdir("/dev/fd") if os.path.exists(f"/dev/fd/{name}")]


def _put(source: int, number: int) -> None:
    os.dup2(source, number, os.get_inheritable(number))


def _replace_socket(number: int, peers: dict[int, str]) -> None:
    """With one of a pair. If it had a named peer, data at the other end signals every process here."""
    original, peer = socket.SocketType(fileno=number), ""
    with suppress(OSError):
        peer = address_words(original.getpeername())
    original.detach()
    near, far = socket.socketpair()
    _put(near.fileno(), number)
    near.close()
    end = far.detach()
    if peer:
        peers[end] = peer
        fcntl.fcntl(end, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)
