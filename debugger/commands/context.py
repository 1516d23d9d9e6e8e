"""What a command's handler works on: the engine, and what a session remembers between commands."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ..engine.engine import Engine
from ..engine.inferior import Unresponsive
from ..engine.queries import Queries
from ..engine.reverse import History
from ..protocol import Program
from ..records import CommandError, Display, Exit, Focus, Note, Record, Stop
from ..timeline_reader import LastPage


class Context(ABC):
    """It knows no command. `Session` adds the reading and running of them."""

    def __init__(self, program: Program, listener: Callable[[Record], None]) -> None:
        self.emit = listener
        self.engine = Engine(program, self._hear)
        self.engine.check_program()
        self.queries = Queries(self.engine)
        self.history = History(self.engine)
        self.displays: dict[int, str] = {}
        self.display_numbers = itertools.count(1)
        self.failed = False
        """Whether a command or the program has failed."""
        self.finished = False
        """Whether `quit` was given."""
        self.collecting: tuple[int, list[str]] | None = None
        """The breakpoint whose `commands` are being typed, and the lines so far."""
        self.listed: tuple[str, int] | None = None
        """The file, and the line at which `list` goes on."""
        self._triggered: deque[str] = deque()
        """The commands of the breakpoints that the program has stopped at, which are yet to run."""
        self._interrupted = False
        self._run_in_past: int | None = None
        """Which run it is, if the last stop showed the past."""

    def _hear(self, record: Record) -> None:
        if isinstance(record, LastPage):
            self.queries.keep_timeline(record)
        else:
            self.emit(record)

    @abstractmethod
    def execute_all(self, lines: Iterable[str], origin: str) -> None:
        """Run the lines of a command file, up to the first that fails."""

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Wrap direct calls of the engine in this: it reports a program that died or hung meanwhile."""
        try:
            yield
        except Unresponsive:
            self.engine.kill()
            self.report(Exit(-9, "The program was killed: it was inside one long call, and could not stop."))
        finally:
            self.poll()

    def poll(self) -> None:
        """Take in what the program has done between commands: output of other nodes, or its death."""
        engine = self.engine
        if engine.alive:
            engine.inferior.pump(0)
            if not engine.inferior.agents:
                engine.inferior.pump(0.25)  # its exit code is on the way
            if engine.inferior.exit_code is not None:
                self.report(engine.finish())

    def report(self, outcome: Stop | Exit) -> None:
        """Tell the listener where a motion ended, and do what goes with a stop."""
        self.listed = None
        self._triggered.clear()
        is_past = isinstance(outcome, Stop) and outcome.past
        if self._run_in_past == self.engine.runs and not is_past:
            self.say("This is the present again.")
        self._run_in_past = self.engine.runs if is_past else None
        if isinstance(outcome, Exit):
            self.failed |= outcome.code != 0
            self.emit(outcome)
            return
        table = self.engine.breakpoints
        entries = [table[number] for number in outcome.breakpoints if number in table]
        for entry in entries:
            self._triggered.extend(line for line in entry.commands if line != "silent")
            if entry.temporary:
                table.remove(entry.number)
        if outcome.reason in ("exception", "deadlock"):
            self.failed = True
            if outcome.reason == "deadlock" or (outcome.value or "").startswith("StepLimit"):
                why = self.queries.why(outcome.thread or self.queries.main_thread(outcome.node))
                outcome = self.engine.stop = replace(outcome, why=why)
        if not entries or not all(entry.commands[:1] == ("silent",) for entry in entries):
            self.emit(outcome)
            for number in self.displays:
                self.emit(self.display(number))

    def display(self, number: int) -> Display:
        try:
            value = self.queries.evaluate(self.displays[number], remember=False).value
        except CommandError as error:
            value = f"<{error}>"
        return Display(number, self.displays[number], value)

    def say(self, text: str) -> None:
        self.emit(Note(text))

    @contextmanager
    def focused_on(self, focus: Focus) -> Iterator[None]:
        """Have commands look somewhere else for a while. If the program moves, its new stop is selected."""
        engine = self.engine
        selected, stop, engine.focus = engine.focus, engine.stop, focus
        try:
            yield
        finally:
            if engine.stop is stop:
                engine.focus = selected

    def interrupt(self, insist: bool = True) -> None:
        """Stop the command in progress. To `insist` kills a program that is known not to be listening."""
        self._interrupted = True
        self.engine.interrupt(insist)

    @property
    def interrupted(self) -> bool:
        """Whether the present command has been interrupted."""
        return self._interrupted

    def begin(self) -> None:
        """A new command or question begins: an earlier interrupt does not apply to it."""
        if not self.engine.in_past:
            self._run_in_past = None  # an assignment may have made the past the present
        self._interrupted = False
        if self.engine.alive:
            self.engine.inferior.interrupted = False

    def send_input(self, text: str | None) -> None:
        """Give the program standard input, or with None its end."""
        self.engine.inferior.feed(text)
