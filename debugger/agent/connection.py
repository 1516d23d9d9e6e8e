"""The agent's end of its connection to the engine."""

from __future__ import annotations

import fcntl
import os
import pickle
import select
import socket
import threading
from collections import deque
from multiprocessing.connection import Connection
from typing import Any

from ..protocol import Hello, Moment, Role


class Wire:
    def __init__(self, connection: Connection, lobby: socket.socket | None) -> None:
        self._connection = connection
        self._lobby = lobby
        self._lock = threading.RLock()  # the program's OS threads print
        self._readable = select.poll()
        self._readable.register(connection, select.POLLIN)
        self.inbox: deque[tuple[Any, ...]] = deque()
        self.reading = False
        """The handler of SIGIO must keep out."""
        self.open = True

    @classmethod
    def through(cls, lobby: socket.socket) -> Wire:
        """A new connection, whose other end goes to the engine through the inherited lobby."""
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(lobby, [pickle.dumps(None)], [theirs.fileno()])
        return cls(Connection(ours.detach()), lobby)

    @property
    def can_branch(self) -> bool:
        return self._lobby is not None

    def branch(self) -> Wire:
        """A connection for a forked process. The engine waits for its `Hello`, or for it to close."""
        assert self._lobby is not None
        return Wire.through(self._lobby)

    def introduce(self, role: Role, node: int = 0, moment: Moment | None = None) -> None:
        """The first thing to say on a connection."""
        self.send(Hello(role, os.getpid(), node, moment))

    def ring_on_arrival(self, on: bool) -> None:
        """Whether the kernel sends this process SIGIO when the engine says something."""
        fcntl.fcntl(self._connection, fcntl.F_SETOWN, os.getpid())
        flags = fcntl.fcntl(self._connection, fcntl.F_GETFL)
        fcntl.fcntl(self._connection, fcntl.F_SETFL, flags | os.O_ASYNC if on else flags & ~os.O_ASYNC)

    def send(self, notice: object) -> None:
        data = pickle.dumps(notice)
        with self._lock:
            try:
                self._connection.send_bytes(data)
            except OSError:
                os._exit(1)  # the engine has gone

    def receive(self) -> tuple[Any, ...]:
        self.reading = True
        try:
            if not self.inbox:
                self._read()
            return self.inbox.popleft()
        finally:
            self.reading = False

    def gather(self) -> list[str]:
        """Move what has arrived to the inbox, and return the name of each message there."""
        self.reading = True
        try:
            while self._readable.poll(0):
                self._read()
            return [message[0] for message in self.inbox]
        finally:
            self.reading = False

    def take_words(self) -> list[str]:
        """Empty the inbox of a running agent, which gets only names."""
        return [self.inbox.popleft()[0] for _ in range(len(self.inbox))]

    def _read(self) -> None:
        try:
            self.inbox.append(self._connection.recv())
        except (EOFError, OSError):
            os._exit(1)

    def close(self) -> None:
        self.open = False
        self._connection.close()
