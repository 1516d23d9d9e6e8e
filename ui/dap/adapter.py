"""What the handlers of requests share: the editor, the session, and the state between the two."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from ...debugger.pids import MAIN
from ...debugger.protocol import Program
from ...debugger.records import GLOBALS_FRAME, CommandError, Focus, Frame, Record
from ...debugger.session import Session
from .breakpoint_sync import BreakpointSync
from .client import Client
from .framing import Json
from .references import Container, Numbering
from .request import Request
from .sources import SourceNames


@dataclass
class Options:
    """What the editor has asked of the run."""

    stop_on_entry: bool = False
    stop_on_uncaught: bool = True
    debugging: bool = True
    commands: list[str] = field(default_factory=list)


@dataclass
class ConsoleCommand:
    """A command from the debug console that has not been answered, and what it has said so far."""

    request: Request
    focus: Focus
    """Where its Python is evaluated."""
    records: list[Record] = field(default_factory=list)


class Adapter:
    def __init__(self, client: Client, listener: Callable[[Record], None]) -> None:
        self.client = client
        self.options = Options()
        self.breakpoints = BreakpointSync(client, self.place)
        self.sources = SourceNames()
        self.threads: Numbering[Focus] = Numbering("thread")
        """Each is its thread's innermost frame. What a node runs outside every thread counts as one."""
        self.frames: Numbering[Focus] = Numbering("frame")
        self.containers: Numbering[Container] = Numbering("value")
        self.running = False
        """Whether the editor believes that the program runs, and so waits to hear of a stop."""
        self.chosen_frame: Focus | None = None
        """The frame that the editor had selected at the last command of this stop."""
        self.chosen_thread = 1
        """The thread that the editor has selected, as far as is known."""
        self.typed: ConsoleCommand | None = None
        self.finished = False
        self._listener = listener
        self._session: Session | None = None
        self.threads.number(Focus(0, MAIN))

    @property
    def launched(self) -> bool:
        return self._session is not None

    @property
    def session(self) -> Session:
        if self._session is None:
            raise CommandError("there is no program yet: `launch` comes first")
        return self._session

    def open(self, program: Program) -> None:
        self._session = Session(program, self._listener)

    def interrupt(self, insist: bool) -> None:
        """Safe from any OS thread. To `insist` kills a program that cannot stop."""
        if self._session is not None:
            self._session.interrupt(insist)

    def close(self) -> None:
        if self._session is not None:
            self._session.close()

    def thread_id(self, focus: Focus) -> int:
        return self.threads.number(Focus(focus.node, focus.thread))

    def frame_of(self, request: Request) -> Focus:
        """The frame that a request names, or else the globals."""
        number = request.optional("frameId", int)
        if number is None:
            return Focus(self.session.engine.focus.node, None, GLOBALS_FRAME)
        return self.frames[number]

    def place(self, frame: Frame) -> Json:
        source = self.sources.describe(self.session.engine.sources, frame.path)
        return {"source": source, "line": frame.line - 1 + self.client.first_line}

    def move(self, request: Request, command: str) -> None:
        """Answer a request, and then run a command that moves the program, until it stops."""
        self.client.respond(request, {"allThreadsContinued": True} if request.command == "continue" else None)
        self.running = True
        self.session.reader.discard()
        self.session.execute(command)
