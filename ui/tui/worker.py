"""The one OS thread that uses the session, so that the screen never waits for the program."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from ...debugger import commands
from ...debugger.protocol import Program
from ...debugger.records import CommandError, Error, Exit, Happening, Output, Record, Stop, Untold
from ...debugger.session import Session
from .snapshot import NODE_LIMIT, Snapshot, marks_between, with_pending

Question = Callable[[Session, Snapshot], object]

_POLL_SECONDS = 0.2
_MAX_BACKLOG = 100_000
"""In characters, roughly. A program that writes faster than the screen reads is made to wait."""
_RECORD_WEIGHT = 100
_MAX_WRITERS = 200


class Notification(NamedTuple):
    record: Record
    typed: bool
    """It arose from a command that was typed, and not from a key."""


class CommandEcho(Record):
    """The echo of a command."""

    prompt: str
    line: str


class Completions(Record):
    line: str
    options: tuple[str, ...]


@dataclass(frozen=True)
class _Job:
    work: Callable[[Session], object]
    moves: bool
    typed: bool


def moves_program(line: str) -> bool:
    command = commands.find(line.strip())
    return not line.strip() or (command is not None and command.group in ("Running", "Going back"))


def _is_story(record: Record) -> bool:
    """Whether it is part of what a motion tells of its way. The timeline shows that."""
    return isinstance(record, (Happening, Untold))


class Worker:
    """Runs jobs in order, and takes a snapshot after each. The screen calls its public methods."""

    def __init__(self, program: Program, first_commands: Sequence[str] = ()) -> None:
        self.questions: Mapping[str, Question] = {}
        self.node_limit = NODE_LIMIT
        self.on_news: Callable[[], object] = lambda: None
        """Called, on the worker's OS thread, when `take_news` has something."""
        self._changed = threading.Condition()
        self._jobs: deque[_Job] = deque()
        self._job: _Job | None = None
        self._news: list[Notification | Snapshot] = []
        self._backlog = 0
        self._closing = self._rung = self._went_back = False
        self._began = time.monotonic()
        self._last = self._last_move = Snapshot()
        self._moves = 0
        self._exit: Exit | None = None
        self._story: deque[Happening] = deque(maxlen=1000)
        self._writers: deque[str | None] = deque(maxlen=_MAX_WRITERS)
        self._session = Session(program, self._hear)
        sources = self._session.engine.sources
        self._news.append(Snapshot(main=sources.read(sources.layout.main)))
        for line in first_commands:
            self.run(line, typed=True)
        self.perform(Session.end_block, typed=True)
        self.perform(lambda session: self._moves or session.execute("start"), moves=True)
        self._thread = threading.Thread(target=self._serve, name="stdb session", daemon=True)
        self._thread.start()

    @property
    def busy(self) -> bool:
        with self._changed:
            return bool(self._job or self._jobs or self._news)

    @property
    def seconds_at_work(self) -> float:
        return time.monotonic() - self._began if self._job else 0

    @property
    def finished(self) -> bool:
        return self._session.finished

    def perform(self, work: Callable[[Session], object], moves: bool = False, typed: bool = False) -> None:
        """Queue a job. An interrupt forgets one that `moves` the program, if it has not begun."""
        with self._changed:
            self._jobs.append(_Job(work, moves, typed))
            self._changed.notify_all()

    def run(self, line: str, typed: bool = False) -> None:
        """Queue a command. An empty one repeats the last step."""
        self.perform(lambda _: self._execute(line, typed), moves_program(line), typed)

    def discard_block(self) -> None:
        self.perform(lambda session: session.reader.discard())

    def complete(self, line: str) -> None:
        self.perform(lambda session: self._hear(Completions(line, tuple(session.complete(line)))))

    def ask_again(self) -> None:
        """Have a fresh snapshot taken, unless one is coming anyway."""
        with self._changed:
            if not self._jobs:
                self.perform(lambda _: None)

    def send_input(self, text: str | None) -> None:
        """Raises `CommandError` if the program cannot take it."""
        self._session.send_input(text)

    def interrupt(self) -> bool:
        """Stop what is going on, and forget the motions that were typed ahead. False if nothing was."""
        with self._changed:
            self._jobs = deque(job for job in self._jobs if not job.moves)
            if self._job is not None:
                self._session.interrupt()
            return self._job is not None

    def take_news(self) -> list[Notification | Snapshot]:
        with self._changed:
            news, self._news, self._backlog, self._rung = self._news, [], 0, False
            self._changed.notify_all()
        return news

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        while self._thread.is_alive():
            self.interrupt()  # again and again, for a job that is just beginning forgets an interrupt
            self._thread.join(0.05)

    # On the worker's OS thread

    def _serve(self) -> None:
        with self._session:
            while not self._closing and not self._session.finished:
                with self._changed:
                    self._changed.wait_for(lambda: self._jobs or self._closing, _POLL_SECONDS)
                    self._began = time.monotonic()
                    self._job = job = self._jobs.popleft() if self._jobs and not self._closing else None
                self._attempt(job.work if job else lambda _: None)
                changing = self._moves != self._last.moves or any(node.running for node in self._last.nodes)
                if (job or changing) and not self._closing:
                    self._look()

    def _execute(self, line: str, typed: bool) -> None:
        session = self._session
        if not typed:  # a key is never part of a block, or one of a breakpoint's commands
            session.reader.discard()
            if session.collecting:
                session.execute("end")
        collecting = session.collecting
        line = session.or_repeated(line)
        if typed and line:
            self._hear(CommandEcho(session.prompt, line))
        session.execute(line)
        if session.collecting and not collecting:
            session.say("Type a command a line, and then `end`.")
        if self._moves != self._last_move.moves and (command := commands.find(line.strip())):
            self._went_back = command.group == "Going back"
            if command.name in ("run", "start"):
                self._last_move = replace(self._last_move, nodes=())

    def _attempt(self, work: Callable[[Session], object]) -> None:
        try:
            with self._session.guard():
                work(self._session)
        except CommandError as error:
            self._hear(Error(str(error)))
        except Exception as error:  # the screen would wait for ever if this OS thread died
            self._hear(Error(f"a fault in the debugger: {error!r}"))

    def _hear(self, record: Record) -> None:
        if isinstance(record, (Stop, Exit)):
            self._moves += 1
            self._exit = record if isinstance(record, Exit) else None
        elif isinstance(record, Output):
            self._writers.append(record.thread)
        job = self._job
        if job is not None and job.moves and _is_story(record):
            self._story += [record] if isinstance(record, Happening) else []
        else:
            self._tell(Notification(record, job is not None and job.typed))

    def _tell(self, news: Notification | Snapshot) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._backlog < _MAX_BACKLOG or self._closing)
            if self._closing:
                return
            self._news.append(news)
            self._backlog += _RECORD_WEIGHT
            if isinstance(news, Snapshot):
                self._job = None
            elif isinstance(news.record, Output):
                self._backlog += len(news.record.text)
            # A snapshot follows a stop. Drawing before it comes would only hold it up.
            ring = not self._rung and not (isinstance(news, Notification) and isinstance(news.record, Stop))
            ring |= self._backlog >= _MAX_BACKLOG
            self._rung |= ring
        if ring:
            self.on_news()

    def _look(self) -> None:
        session, engine = self._session, self._session.engine
        if session.interrupted:
            session.begin()  # an interrupt that came late must not cancel the questions
        if self._moves != self._last_move.moves:
            self.node_limit = NODE_LIMIT
        self._last = Snapshot(
            moves=self._moves,
            prompt=session.prompt,
            alive=engine.alive,
            stop=engine.stop,
            exit=None if engine.alive else self._exit,
            focus=engine.focus,
            node_limit=self.node_limit,
            went_back=self._last_move.went_back,
            marks=self._last_move.marks,
            breakpoints=tuple(engine.breakpoints),
        )
        if engine.alive:
            self._attempt(self._look_at_nodes)
        if self._last.moves != self._last_move.moves:
            marks = (
                {} if self._went_back else marks_between(self._last_move.nodes, self._last.nodes, self._story)
            )
            self._last = self._last_move = replace(self._last, marks=marks, went_back=self._went_back)
            self._went_back = False
        self._story.clear()
        self._attempt(self._put_questions)
        self._tell(self._last)

    def _look_at_nodes(self, session: Session) -> None:
        queries = session.queries
        nodes = tuple(with_pending(node, self._last.stop) for node in queries.nodes(self.node_limit).nodes)
        names = queries.names([self._last.focus.thread, *self._writers])
        self._writers.clear()
        self._last = replace(self._last, nodes=nodes, names=names)
        try:
            trace = queries.backtrace(first=self._last.focus.frame, count=1)
        except CommandError:
            return  # the selected thread has ended, or its node is lost
        self._last = replace(self._last, place=next(iter(trace.frames), None), depth=trace.total)

    def _put_questions(self, session: Session) -> None:
        answers: dict[str, object] = {}
        for name, question in self.questions.items():
            try:
                answers[name] = question(session, self._last)
            except CommandError as error:
                answers[name] = error
        self._last = replace(self._last, answers=answers)
