"""One run of the program, seen from the engine: its agents, its output and its end."""

from __future__ import annotations

import codecs
import os
import pickle
import select
import selectors
import signal
import socket
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Literal

from ..protocol import Answer, Config, Died, Hello, Joined, Progress, Refusal, Stopped, Written
from ..records import CommandError, Note, Output, Record
from .launch import Launch

_NAG_SECONDS = 0.01
_DRAIN_READS = 32
_HEED_SECONDS = 1.5
_UNHEEDED = (
    "The program is inside one long call, and will stop when that returns. Interrupt again to kill it."
)


class Link:
    """The engine's end of one agent."""

    def __init__(self, connection: Connection, hello: Hello) -> None:
        self.connection = connection
        self.hello = hello
        self.alive = True
        self.held: Stopped | None = None
        self.config: Config | None = None
        """What it was last told."""
        self.mail: deque[Any] = deque()
        self.events = 0

    def send(self, *message: Any) -> None:
        with suppress(OSError):  # its death is noticed by reading
            self.connection.send(message)

    def nag(self, word: str) -> None:
        """Say a word that may be repeated, unless the agent has stopped reading."""
        if self.alive and self.held is None:
            writable = select.poll()
            writable.register(self.connection, select.POLLOUT)
            if writable.poll(0):
                self.send(word)


class Inferior:
    def __init__(self, launch: Launch, emit: Callable[[Record], None], greet: Callable[[Link], None]) -> None:
        self._launch, self._emit, self._greet = launch, emit, greet
        self._selector = selectors.DefaultSelector()
        self.agents: dict[int, Link] = {}
        """By node. Under `sim` the agent of node 0 has them all."""
        self.spares: list[Link] = []
        """Checkpoints, and revived ones on an errand."""
        self.transport: str | None = launch.program.transport
        self.exit_code: int | None = None
        self.main_pid: int | None = None
        self.shown = 0
        """How much of node 0's output has been passed on. A second execution repeats it."""
        self.interrupted = False
        self._warned = self._giving_up = False
        self.last_hits: list[tuple[int, int]] = []
        self._input = bytearray()
        self._input_ends = False
        self._alarm, self._bell = socket.socketpair()
        self._bell.setblocking(False)
        self._pipes: dict[int, Callable[[], bool]] = {}
        self._listen(self._alarm, lambda: self._alarm.recv(4096))
        self._listen(launch.lobby, self._read_lobby)
        launch.lobby.setblocking(False)
        if launch.doorway is not None:
            self._listen(launch.doorway.socket, self._admit)
        if launch.keeper.stdin is not None:
            os.set_blocking(launch.keeper.stdin.fileno(), False)
        assert launch.keeper.stdout is not None and launch.keeper.stderr is not None
        self._forward(launch.keeper.stdout.fileno(), "stdout")
        self._forward(launch.keeper.stderr.fileno(), "stderr")

    # From any OS thread, or a signal handler

    def interrupt(self, insist: bool) -> None:
        self._giving_up = insist and self._warned
        self.interrupted = True
        self._ring()

    def feed(self, text: str | None) -> None:
        """Give the program standard input, or with None its end."""
        if self._launch.keeper.stdin is None or self._input_ends:
            raise CommandError("the program's standard input is not open to the debugger")
        self._input += (text or "").encode(errors="surrogateescape")
        self._input_ends = text is None
        self._ring()

    def _ring(self) -> None:
        with suppress(OSError):
            self._bell.send(b"!")

    # Listening

    def pump(self, seconds: float) -> None:
        """Wait up to `seconds` for something to happen, and take in all that has."""
        ready = self._selector.select(min(seconds, _NAG_SECONDS) if self._write_input() else seconds)
        for key, _ in ready:
            if key.fd in self._selector.get_map() and key.fd not in self._pipes:
                key.data()
        if all(key.fd in self._pipes for key, _ in ready):  # what agents sent earlier comes first
            for key, _ in ready:
                key.data()
        if not ready and self.exit_code is None and self._launch.keeper.poll() is not None:
            self._read_lobby()
            self.exit_code = self._launch.keeper.returncode if self.exit_code is None else self.exit_code

    def drain_output(self) -> None:
        for read in list(self._pipes.values()):
            for _ in range(_DRAIN_READS):
                if not read():
                    break

    def _listen(self, source: Any, handler: Callable[[], object]) -> None:
        self._selector.register(source, selectors.EVENT_READ, handler)

    def _forward(self, descriptor: int, stream: Literal["stdout", "stderr"]) -> None:
        decode = codecs.getincrementaldecoder("utf-8")("replace").decode

        def read() -> bool:
            try:
                data = os.read(descriptor, 1 << 16)
            except BlockingIOError:
                return False
            if text := decode(data, not data):
                self._emit(Output(stream, text))
            if not data:
                self._selector.unregister(descriptor)
                del self._pipes[descriptor]
            return bool(data)

        os.set_blocking(descriptor, False)
        self._pipes[descriptor] = read
        self._listen(descriptor, read)

    def _write_input(self) -> bool:
        pipe = self._launch.keeper.stdin
        if pipe is not None and not pipe.closed:
            try:
                if self._input:
                    del self._input[: pipe.write(self._input[: 1 << 16]) or 0]
            except BrokenPipeError:
                self._input.clear()
            if self._input_ends and not self._input:
                pipe.close()
        return bool(self._input)

    def _read_lobby(self) -> None:
        while True:
            try:
                data, descriptors, _, _ = socket.recv_fds(self._launch.lobby, 1 << 20, 1)
            except (BlockingIOError, ConnectionError):
                return
            notice = pickle.loads(data)
            if descriptors:
                os.set_inheritable(descriptors[0], False)
                self._welcome(Connection(descriptors[0]))
            elif not isinstance(notice, Died):
                self.main_pid = self._launch.group = notice
            elif notice.os_pid == self.main_pid:
                self.exit_code = notice.code

    def _admit(self) -> None:
        assert self._launch.doorway is not None
        if (connection := self._launch.doorway.admit()) is not None:
            self._welcome(connection)

    def _welcome(self, connection: Connection) -> None:
        try:
            link = Link(connection, connection.recv())
        except (EOFError, OSError):
            connection.close()
            return
        link.held = Stopped()
        self._listen(connection, partial(self._read, link))
        if link.hello.role == "node":
            self.agents[link.hello.node] = link
        else:
            self.spares.append(link)
        self._greet(link)

    def _read(self, link: Link) -> None:
        try:
            notice = link.connection.recv()
        except (EOFError, OSError):
            self.drop(link)
            return
        if isinstance(notice, Written):
            self._show(link, notice)
        elif isinstance(notice, Stopped):
            self.drain_output()
            link.held = notice
        elif isinstance(notice, Progress):
            link.events = notice.events
            self.last_hits += notice.hits
        elif isinstance(notice, Joined):
            self.transport = notice.transport or self.transport
        elif isinstance(notice, Record):
            self._emit(notice)
        else:
            link.mail.append(notice)

    def _show(self, link: Link, written: Written) -> None:
        output = written.output
        if link.hello.node == 0:
            fresh, self.shown = written.end - self.shown, max(self.shown, written.end)
            if fresh <= 0:
                return
            output = Output(output.stream, output.text[-fresh:], output.thread)
        self._emit(output)

    # Talking

    def wait(self, done: Callable[[], object], nag: Callable[[], None] | None = None) -> None:
        """Pump until `done()`, or the program's end.

        An interrupt that goes unheeded gets a warning, and one more after that raises `Unresponsive`.
        """
        heard = None
        self._warned = self._giving_up = False
        while not done() and self.exit_code is None:
            if self._giving_up:
                raise Unresponsive
            if nag is not None:
                nag()
            if self.interrupted and not self._warned:
                heard = heard or time.monotonic()
                if time.monotonic() - heard > _HEED_SECONDS:
                    self._warned = True
                    self._emit(Note(_UNHEEDED))
            self.pump(_NAG_SECONDS if nag or self.interrupted else 0.25)

    def ask(self, link: Link, name: str, *args: Any) -> Any:
        """Put a request to a held agent."""
        link.send(name, *args)
        self.wait(lambda: link.mail or not link.alive or self._cancel(link))
        if not link.mail:
            raise CommandError(f"the process of node {link.hello.node} has died")
        answer = link.mail.popleft()
        if isinstance(answer, Refusal):
            raise CommandError(answer.text)
        assert isinstance(answer, Answer), answer
        return answer.value

    def _cancel(self, link: Link) -> bool:
        if self.interrupted:
            link.send("interrupt")
        return False

    def hold(self, links: list[Link]) -> None:
        """Have running agents stand still where they are."""

        def nag() -> None:
            for link in links:
                link.nag("hold")

        self.wait(lambda: all(link.held is not None or not link.alive for link in links), nag)

    def drop(self, link: Link) -> None:
        """Forget an agent. A checkpoint, which is held, exits when its link closes."""
        if link.alive:
            link.alive = False
            self._selector.unregister(link.connection)
            link.connection.close()
        if link in self.spares:
            self.spares.remove(link)
        if self.agents.get(link.hello.node) is link:
            del self.agents[link.hello.node]

    def discard(self, link: Link) -> None:
        """Kill a local agent's process alone."""
        if link.alive:
            with suppress(ProcessLookupError):
                os.kill(link.hello.os_pid, signal.SIGKILL)
        self.drop(link)

    def close(self) -> None:
        self._selector.close()
        self._launch.close()
        for link in (*self.agents.values(), *self.spares):
            link.alive = False
            link.connection.close()
        self._alarm.close()
        self._bell.close()


class Unresponsive(Exception):
    """The program did not heed an interrupt: it is inside one long call that runs no Python code."""
