"""The one OS thread that uses the session, so that the screen never waits for the program."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from ...debugger import commands
from ...debugger.protocol import Program
from ...debugger.records import CommandError, Error, Exit, Focus, Happening, Output, Record, Stop
from ...debugger.session import Session
from .snapshot import Snapshot, marks_between, with_pending

Question = Callable[[Session, Snapshot], object]

NODE_LIMIT = 12
"""How many entries of each node's lists are fetched, until the user asks for more."""
_POLL_SECONDS = 0.2
_MAX_BACKLOG = 100_000
"""In characters, roughly. A program that writes faster than the screen reads is made to wait."""
_RECORD_WEIGHT = 100


class Told(NamedTuple):
    record: Record
    typed: bool
    """It arose from a command that was typed, and not from a key."""


class Typed(Record):
    """The echo of a command."""

    line: str


class Completions(Record):
    line: str
    options: tuple[str, ...]


@dataclass(frozen=True)
class _Job:
    work: Callable[[], object]
    moves: bool = False
    typed: bool = False


def moves_program(line: str) -> bool:
    try:
        return commands.parse(line.strip())[0].group in ("Running", "Going back")
    except CommandError:
        return False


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
        self._news: list[Told | Snapshot] = []
        self._backlog = 0
        self._closing = False
        self._last = self._last_move = Snapshot()
        self._moves = 0
        self._exit: Exit | None = None
        self._story: deque[Happening] = deque(maxlen=1000)
        self._session = Session(program, self._hear)
        for line in first_commands:
            self.run(line, typed=True)
        self._add(_Job(lambda: self._moves or self._session.execute("start")))
        self._thread = threading.Thread(target=self._serve, name="stdb session", daemon=True)
        self._thread.start()

    @property
    def busy(self) -> bool:
        with self._changed:
            return bool(self._job or self._jobs or self._news)

    @property
    def finished(self) -> bool:
        return self._session.finished

    def run(self, line: str, typed: bool = False) -> None:
        """Queue a command. An empty one repeats the last step."""

        def work() -> None:
            text = line if line.strip() or self._session.collecting else self._session.repeat
            if typed and text:
                self._hear(Typed(text))
            self._session.execute(text)

        self._add(_Job(work, not line.strip() or moves_program(line), typed))

    def select(self, focus: Focus) -> None:
        self._add(_Job(lambda: self._session.look.select(focus)))

    def complete(self, line: str) -> None:
        self._add(_Job(lambda: self._hear(Completions(line, tuple(self._session.complete(line))))))

    def list_files(self, answer: Callable[[list[tuple[str, str]]], object]) -> None:
        """Call `answer`, on the worker's OS thread, with the short name and path of each source file."""
        sources = self._session.engine.sources
        self._add(
            _Job(lambda: answer([(sources.layout.short(path), path) for path in sources.program_files()]))
        )

    def ask_again(self) -> None:
        """Have a fresh snapshot taken, unless one is coming anyway."""
        with self._changed:
            if not self._jobs:
                self._add(_Job(lambda: None))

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

    def take_news(self) -> list[Told | Snapshot]:
        with self._changed:
            news, self._news, self._backlog = self._news, [], 0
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

    def _add(self, job: _Job) -> None:
        with self._changed:
            self._jobs.append(job)
            self._changed.notify_all()

    # On the worker's OS thread

    def _serve(self) -> None:
        with self._session:
            while not self._closing and not self._session.finished:
                with self._changed:
                    self._changed.wait_for(lambda: self._jobs or self._closing, _POLL_SECONDS)
                    self._job = job = self._jobs.popleft() if self._jobs and not self._closing else None
                self._attempt(job.work if job else lambda: None)
                changing = self._moves != self._last.moves or any(node.running for node in self._last.nodes)
                if (job or changing) and not self._closing:
                    self._look()

    def _attempt(self, work: Callable[[], object]) -> None:
        try:
            with self._session.guard():
                work()
        except CommandError as error:
            self._hear(Error(str(error)))
        except Exception as error:  # the screen would wait for ever if this OS thread died
            self._hear(Error(f"a fault in the debugger: {error!r}"))

    def _hear(self, record: Record) -> None:
        if isinstance(record, (Stop, Exit)):
            self._moves += 1
            self._exit = record if isinstance(record, Exit) else None
        elif isinstance(record, Happening):
            self._story.append(record)
        self._tell(Told(record, self._job is not None and self._job.typed))

    def _tell(self, news: Told | Snapshot) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._backlog < _MAX_BACKLOG or self._closing)
            self._news.append(news)
            self._backlog += _RECORD_WEIGHT
            if isinstance(news, Snapshot):
                self._job = None
            elif isinstance(news.record, Output):
                self._backlog += len(news.record.text)
            first = len(self._news) == 1
        if first and not self._closing:
            self.on_news()

    def _look(self) -> None:
        session, engine = self._session, self._session.engine
        if session.interrupted:
            session.execute("")  # an interrupt that came late must not cancel the questions
        if self._moves != self._last_move.moves:
            self.node_limit = NODE_LIMIT
        self._last = Snapshot(
            self._moves,
            engine.alive,
            engine.stop,
            None if engine.alive else self._exit,
            engine.focus,
            marks=self._last_move.marks,
            breakpoints=tuple(engine.breakpoints),
            collecting=session.collecting is not None,
        )
        if engine.alive:
            self._attempt(self._look_at_nodes)
        if self._last.moves != self._last_move.moves:
            marks = marks_between(self._last_move.nodes, self._last.nodes, self._story)
            self._last = self._last_move = replace(self._last, marks=marks)
        self._story.clear()
        self._attempt(self._put_questions)
        self._tell(self._last)

    def _look_at_nodes(self) -> None:
        look = self._session.look
        nodes = tuple(with_pending(node, self._last.stop) for node in look.nodes(self.node_limit).nodes)
        self._last = replace(self._last, nodes=nodes)
        try:
            trace = look.backtrace(first=self._last.focus.frame, count=1)
        except CommandError:
            return  # the selected thread has ended, or its node is lost
        self._last = replace(self._last, place=next(iter(trace.frames), None), depth=trace.total)

    def _put_questions(self) -> None:
        answers: dict[str, object] = {}
        for name, question in self.questions.items():
            try:
                answers[name] = question(self._session, self._last)
            except CommandError as error:
                answers[name] = error
        self._last = replace(self._last, answers=answers)
