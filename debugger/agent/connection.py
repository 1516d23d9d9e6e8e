"""The agent's end of its connection to the engine."""

from __future__ import annotations

import fcntl
import os
import resource
import select
import signal
import socket
from _thread import RLock
from collections import deque
from typing import Any

from ..messages import MessageSocket
from ..program import SECRET_VARIABLE
from ..protocol import Hello
from .reaper import fork_revived

_F_SETSIG = 10


class EngineConnection:
    """The *lobby* is a socket that all local agents inherit, on which each passes the engine a connection."""

    def __init__(self, descriptor: int, lobby: socket.socket | None, lifeline: int | None = None) -> None:
        self._connection = MessageSocket(_out_of_the_way(descriptor))
        self._lobby, self._lifeline = lobby, lifeline
        self._lock = RLock()  # any of the program's OS threads may send
        self.inbox: deque[tuple[Any, ...]] = deque()
        self.reading = False
        """The handler of SIGIO must keep out."""
        self.open = True

    @classmethod
    def inherited(cls, lobby: int) -> EngineConnection:
        """The connection of the program's first process."""
        return cls._through(socket.socket(fileno=_out_of_the_way(lobby)))

    @classmethod
    def dial(cls, place: str, port: str | None = None) -> EngineConnection:
        """The connection of an MPI rank, to a path or to a host and port."""
        from multiprocessing.connection import Client

        secret = bytes.fromhex(os.environ.pop(SECRET_VARIABLE))
        with Client(place if port is None else (place, int(port)), authkey=secret) as client:
            return cls(os.dup(client.fileno()), None)

    @classmethod
    def _through(cls, lobby: socket.socket) -> EngineConnection:
        (ours, theirs), (lifeline, their_lifeline) = socket.socketpair(), socket.socketpair()
        with ours, theirs, lifeline, their_lifeline:
            for end in ours, theirs, lifeline, their_lifeline:
                end.setblocking(True)  # whatever the program has told `setdefaulttimeout`
            try:
                socket.send_fds(lobby, [b"+"], [theirs.fileno(), their_lifeline.fileno()])
            except ConnectionError:
                os._exit(1)  # the engine has gone
            # On macOS a descriptor that is closed before its receiver has it can arrive closed.
            poller = select.poll()
            poller.register(ours, select.POLLIN)
            poller.register(lobby, select.POLLIN)  # only its end can come
            if lobby.fileno() in dict(poller.poll()):
                os._exit(1)
            ours.recv(1)
            return cls(ours.detach(), lobby, lifeline.detach())

    @property
    def can_branch(self) -> bool:
        return self._lobby is not None

    def branch(self) -> EngineConnection:
        """A connection for a forked process. The engine waits for its `Hello`, or for it to close."""
        assert self._lobby is not None
        return self._through(self._lobby)

    def introduce(self, hello: Hello) -> None:
        """The first thing to say on a connection."""
        self._close_lifeline()
        self.send(hello)

    def introduce_revived(self, has_parent: bool) -> None:
        """The process ends when the engine closes its lifeline: Linux can see to that, or else a parent."""
        assert self._lifeline is not None
        lifeline, self._lifeline = self._lifeline, None
        if has_parent:
            fork_revived(lifeline, self.close)
        else:
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
            fcntl.fcntl(lifeline, _F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
            self._lifeline = lifeline
        self.send(Hello("revived"))

    def descriptors(self) -> list[int]:
        lobby = None if self._lobby is None else self._lobby.fileno()
        return [each for each in (self._connection.fileno(), lobby, self._lifeline) if each is not None]

    def move_lobby(self, lowest: int) -> None:
        assert self._lobby is not None
        with self._lobby as old:
            self._lobby = socket.socket(fileno=fcntl.fcntl(old, fcntl.F_DUPFD_CLOEXEC, lowest))
        self._lobby.setblocking(True)

    def send_descriptors(self, numbers: list[int]) -> None:
        with self._as_socket() as connection:
            socket.send_fds(connection, [b"+"], numbers)

    def receive_descriptors(self, count: int) -> list[int]:
        with self._as_socket() as connection:
            return socket.recv_fds(connection, 1, count)[1]

    def _as_socket(self) -> socket.socket:
        connection = socket.socket(fileno=os.dup(self._connection.fileno()))
        connection.setblocking(True)
        return connection

    def ring_on_arrival(self, on: bool) -> None:
        """Whether the kernel sends this process SIGIO when the engine says something."""
        fcntl.fcntl(self._connection, fcntl.F_SETOWN, os.getpid())
        flags = fcntl.fcntl(self._connection, fcntl.F_GETFL)
        fcntl.fcntl(self._connection, fcntl.F_SETFL, flags | os.O_ASYNC if on else flags & ~os.O_ASYNC)

    def send(self, notice: object) -> None:
        with self._lock:
            try:
                self._connection.send(notice)
            except OSError:
                self._lose()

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
            while self._connection.poll():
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
            self._lose()

    def _lose(self) -> None:
        """The engine has gone."""
        os._exit(1)

    def close(self) -> None:
        self.open = False
        self._connection.close()
        self._close_lifeline()

    def _close_lifeline(self) -> None:
        if self._lifeline is not None:
            os.close(self._lifeline)
            self._lifeline = None


def _out_of_the_way(descriptor: int) -> int:
    """Renumber a descriptor, so that the program's own get the numbers that they would without it."""
    lowest = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0], 256) - 16
    try:
        moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, lowest)
    except OSError:  # the program has taken all of those
        return descriptor
    os.close(descriptor)
    return moved
