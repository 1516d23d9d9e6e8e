"""Noticing, before it happens, that running the past again would touch the world outside."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any

_EFFECTS = {
    event: words
    for words, events in {
        "wrote to the file system": "os.chmod os.chown os.link os.mkdir os.remove os.rename os.rmdir "
        "os.symlink os.truncate os.utime os.setxattr os.removexattr sqlite3.connect",
        "used a socket": "socket.bind socket.connect socket.sendmsg socket.sendto socket.getaddrinfo "
        "socket.gethostbyname syslog.syslog",
        "read input": "builtins.input stackthreads.stdin",
        "started a process": "os.exec os.fork os.forkpty os.posix_spawn os.spawn os.system subprocess.Popen "
        "_posixsubprocess.fork_exec",
        "sent a signal": "os.kill os.killpg",
        "started an OS thread": "_thread.start_new_thread _thread.start_joinable_thread",
    }.items()
    for event in events.split()
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


class Guard:
    """An audit hook cannot be removed and slows the tracer, so only a revived checkpoint installs it."""

    def __init__(self) -> None:
        self.refuse: Callable[[str], None] | None = None
        self._installed = False

    def arm(self, refuse: Callable[[str], None]) -> None:
        self.refuse = refuse
        if not self._installed:
            self._installed = True
            sys.addaudithook(self._audit)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if (event == "open" or event in _EFFECTS) and self.refuse is not None:
            if event == "open" and (not args[2] & _WRITING or args[0] == os.devnull or args[0] in (1, 2)):
                return
            if event == "sqlite3.connect" and args[0] == ":memory:":
                return
            if not sys._getframe(1).f_code.co_filename.startswith("<frozen importlib"):  # it caches bytecode
                self.refuse(_EFFECTS.get(event, "wrote a file"))
