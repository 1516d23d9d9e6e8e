"""One run of the program, seen from the engine: its agents, its output and its end."""

from __future__ import annotations

import codecs
import os
import select
import selectors
import signal
import socket
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from ..messages import MessageSocket
from ..protocol import Answer, Config, Hello, HistoryEnded, Mark, NewWaits, Progress, Refusal, Stopped
from ..records import CommandError, Note, Output, Record
from .launch import Launch

if TYPE_CHECKING:
    from ..attach.attachment import Attachment

_NAG_SECONDS = 0.01
_DRAIN_READS = 32
_HEED_SECONDS = 1.5
_UNHEEDED = (
    "The program is inside one long call, and will stop when that returns. Interrupt again to kill it."
)


class AgentLink:
    """The engine's end of one agent."""

    def __init__(self, connection: MessageSocket, hello: Hello) -> None:
        self.connection = connection
        self.lifeline: socket.socket | None = None
        """To the parent of a revived process: see `agent/reaper.py`."""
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
        if self.alive and self.held is None and self.connection.poll(select.POLLOUT):
            self.send(word)

    def close(self) -> None:
        """A held agent exits when its connection closes. A revived one, which may be running, is killed."""
        self.alive = False
        self.connection.close()
        if self.lifeline is not None:
            self.lifeline.close()


class Inferior:
    def __init__(
        self, launch: Launch | Attachment, emit: Callable[[Record], None], greet: Callable[[AgentLink], None]
    ) -> None:
        self._launch, self._emit, self._greet = launch, emit, greet
        self._selector = selectors.DefaultSelector()
        self.agents: dict[int, AgentLink] = {}
        """By node. Under `sim` the agent of node 0 has them all."""
        self.spares: list[AgentLink] = []
        """Checkpoints, and revived ones in a rerun."""
        self.exit_code: int | None = None
        self._lifeline = launch.lifeline
        """The one on which the program's exit code will come."""
        self.waiting: AgentLink | None = None
        """The program, while a copy that shows the past stands in `agents` for it."""
        self.in_past = False
        self.last_mark: Mark | None = None
        """Where the program ended, if it could say."""
        self.interrupted = self.has_new_waits = False
        self._warned = self._giving_up = False
        self.last_hits: list[tuple[int, int]] = []
        self._input = bytearray()
        self._input_ends = False
        self._alarm, self._bell = socket.socketpair()
        self._bell.setblocking(False)
        self._pipes: dict[int, Callable[[], bool]] = {}
        self._listen(self._alarm, lambda: self._alarm.recv(4096))
        self._listen(launch.lobby, self._read_lobby)
        self._listen(self._lifeline, self._read_exit_code)
        launch.lobby.setblocking(False)
        if launch.listener is not None:
            self._listen(launch.listener.socket, self._admit)
        if launch.stdin is not None:
            os.set_blocking(launch.stdin.fileno(), False)
        for stream, descriptor in launch.outputs.items():
            self._forward(descriptor, stream)

    # From any OS thread, or a signal handler

    def interrupt(self, insist: bool) -> None:
        self._giving_up = insist and self._warned
        self.interrupted = True
        self._ring()

    def feed(self, text: str | None) -> None:
        """Give the program standard input, or with None its end."""
        if self._launch.stdin is None or self._input_ends:
            raise CommandError("the program's standard input is not open to the debugger")
        self._input += os.fsencode(text or "")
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

    def drain_output(self) -> None:
        for read in list(self._pipes.values()):
            for _ in range(_DRAIN_READS):
                if not read():
                    break

    def _listen(self, source: Any, handler: Callable[[], object]) -> None:
        self._selector.register(source, selectors.EVENT_READ, handler)

    def _forward(self, descriptor: int, stream: Literal["stdout", "stderr"]) -> None:
        decode = codecs.getincrementaldecoder(sys.getfilesystemencoding())("replace").decode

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
        pipe = self._launch.stdin
        if pipe is not None and not pipe.closed:
            try:
                if self._input:
                    del self._input[: pipe.write(self._input[: 1 << 16]) or 0]
            except BrokenPipeError:
                self._input.clear()
            if self._input_ends and not self._input:
                pipe.close()
        return bool(self._input)

    def _read_exit_code(self) -> None:
        self._selector.unregister(self._lifeline)
        self.exit_code = int(self._lifeline.recv(64) or -signal.SIGKILL)  # nothing else ends a parent

    def _read_lobby(self) -> None:
        while True:
            try:
                data, descriptors, _, _ = socket.recv_fds(self._launch.lobby, 1, 2)
            except BlockingIOError:
                return
            if not data:
                self._selector.unregister(self._launch.lobby)
                return
            if len(descriptors) < 2:
                raise CommandError("the debugger has too many open files: raise `ulimit -n`")
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            with suppress(OSError):
                os.write(descriptors[0], b"+")  # the sender may now close its copies
            self._welcome(*descriptors)

    def _admit(self) -> None:
        assert self._launch.listener is not None
        if (descriptor := self._launch.listener.admit()) is not None:
            self._welcome(descriptor)

    def _welcome(self, descriptor: int, lifeline: int | None = None) -> None:
        connection, hello = MessageSocket(descriptor), None
        with suppress(EOFError, OSError):
            hello = connection.recv()
        if lifeline is not None and (hello is None or hello.role != "revived"):
            os.close(lifeline)
            lifeline = None
        if hello is None:
            connection.close()
            return
        link = AgentLink(connection, hello)
        link.lifeline = None if lifeline is None else socket.socket(fileno=lifeline)
        link.held = Stopped()
        self._listen(connection, partial(self._read, link))
        if link.hello.role == "node":
            self.agents[link.hello.node] = link
        else:
            self.spares.append(link)
        self._greet(link)

    def _read(self, link: AgentLink) -> None:
        try:
            notice = link.connection.recv()
        except (EOFError, OSError):
            self.drop(link)
            return
        if isinstance(notice, HistoryEnded):
            self.last_mark = notice.mark
        elif isinstance(notice, Stopped):
            self.drain_output()
            link.held = notice
        elif isinstance(notice, Progress):
            link.events = notice.events
            self.last_hits += notice.hits
        elif isinstance(notice, NewWaits):
            self.has_new_waits = True
        elif isinstance(notice, Record):
            self._emit(notice)
        else:
            link.mail.append(notice)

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

    def ask(self, link: AgentLink, name: str, *args: Any) -> Any:
        """Put a request to a held agent."""
        link.send(name, *args)
        return self.answer(link)

    def answer(self, link: AgentLink) -> Any:
        self.wait(lambda: link.mail or not link.alive or self._cancel(link))
        if not link.mail:
            raise CommandError(f"the process of node {link.hello.node} has died")
        answer = link.mail.popleft()
        if isinstance(answer, Refusal):
            raise CommandError(answer.text)
        assert isinstance(answer, Answer), answer
        return answer.value

    def _cancel(self, link: AgentLink) -> bool:
        if self.interrupted:
            link.send("interrupt")
        return False

    def hold(self, links: list[AgentLink]) -> None:
        """Have running agents stand still where they are."""

        def nag() -> None:
            for link in links:
                link.nag("hold")

        self.wait(lambda: all(link.held is not None or not link.alive for link in links), nag)

    def drop(self, link: AgentLink) -> None:
        """Forget an agent, which ends its process."""
        if link.alive:
            self._selector.unregister(link.connection)
            link.close()
        if link in self.spares:
            self.spares.remove(link)
        if self.agents.get(link.hello.node) is link:
            del self.agents[link.hello.node]

    def show_past(self, copy: AgentLink) -> None:
        """Have a copy answer for the program."""
        self.leave_past()
        self.spares.remove(copy)
        self.waiting, self.agents, self.in_past = self.agents.get(0), {0: copy}, True

    def leave_past(self) -> None:
        if self.in_past:
            for copy in list(self.agents.values()):
                self.drop(copy)
            self.agents = {0: self.waiting} if self.waiting is not None and self.waiting.alive else {}
            self.waiting, self.in_past = None, False

    def outlive(self) -> bool:
        """The program has ended. True if it has left checkpoints, which can then be waited for as before."""
        self.leave_past()
        for link in list(self.agents.values()):
            self.drop(link)
        self.exit_code, self.interrupted = None, False
        return any(link.hello.role == "checkpoint" for link in self.spares)

    def promote(self, revived: AgentLink) -> None:
        """Make a revived process the program, in place of the present one."""
        assert revived.lifeline is not None
        self.leave_past()
        self._selector.unregister(self._lifeline)
        self._close_lifeline()
        self._lifeline, revived.lifeline = revived.lifeline, None
        self._listen(self._lifeline, self._read_exit_code)
        self.drop(self.agents[0])
        self.spares.remove(revived)
        self.agents[0] = revived

    def _close_lifeline(self) -> None:
        if self._lifeline is not self._launch.lifeline:  # which would end the whole run
            self._lifeline.close()

    def close(self) -> None:
        self.leave_past()
        self._selector.close()
        self._launch.close()
        self._close_lifeline()
        for link in (*self.agents.values(), *self.spares):
            link.close()
        self._alarm.close()
        self._bell.close()


class Unresponsive(Exception):
    """The program did not heed an interrupt: it is inside one long call that runs no Python code."""
