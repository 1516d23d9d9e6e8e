"""A debugging session: what every front end drives.

Use it from one OS thread. Only `interrupt` and `send_input` may come from another, or while a command runs.
"""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Self

from . import commands
from .engine.engine import Engine
from .engine.inferior import Unresponsive
from .engine.queries import Looker
from .engine.reverse import History
from .pids import MAIN
from .protocol import Program
from .records import CommandError, Display, Error, Exit, Note, Record, Stop

MAX_COMMAND_LENGTH = 100_000
_MAX_NESTING = 16


class Session:
    """`listener` gets every record as it arises: output, what happened, stops, answers and errors.

    Raises `CommandError` if the program is missing or does not compile.
    """

    def __init__(self, program: Program, listener: Callable[[Record], None]) -> None:
        self.emit = listener
        self.engine = Engine(program, listener)
        self.engine.check_program()
        self.look = Looker(self.engine)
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
        self.repeat = ""
        """What an empty line at an interactive prompt stands for."""
        self._triggered: deque[str] = deque()
        self._nesting = 0
        self._interrupted = False

    def execute(self, line: str) -> bool:
        """Run one command, and then those of any breakpoint that it stops at. False if one failed."""
        if self._nesting == 0:
            self.begin()
        try:
            with self.guard():
                self.dispatch(line)
                while self._triggered and not self._interrupted:
                    self.dispatch(self._triggered.popleft())
        except CommandError as error:
            self.failed = True
            self.emit(Error(str(error)))
            return False
        finally:
            self._triggered.clear()
        return True

    def dispatch(self, line: str) -> None:
        """Run one command alone. Raises `CommandError`."""
        line = line.strip()
        if len(line) > MAX_COMMAND_LENGTH:
            raise CommandError(f"a command has at most {MAX_COMMAND_LENGTH:,} characters")
        if self.collecting is not None:
            self._collect(line)
        elif line and not line.startswith("#"):
            command, argument = commands.parse(line)
            if self._nesting == 0 and not self._triggered:
                self.repeat = (command.name if command.name == "list" else line) if command.repeats else ""
            command.handler(self, argument)

    def execute_all(self, lines: Iterable[str], origin: str) -> None:
        """Run the lines of a command file, up to the first that fails."""
        if self._nesting >= _MAX_NESTING:
            raise CommandError(f"command files are nested more than {_MAX_NESTING} deep")
        self._nesting += 1
        try:
            for number, line in enumerate(lines, 1):
                if self.finished or self._interrupted:
                    return
                if not self.execute(line):
                    raise CommandError(f"{origin} was given up at line {number}")
            if self.collecting is not None:
                self.collecting = None
                raise CommandError(f"{origin} ends inside `commands`: add a line that says `end`")
        finally:
            self._nesting -= 1

    def _collect(self, line: str) -> None:
        assert self.collecting is not None
        number, lines = self.collecting
        if line == "end":
            self.collecting = None
            self.engine.breakpoints.change(number, commands=tuple(lines))
        elif line:
            lines.append(line)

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
                outcome = self.engine.stop = replace(outcome, why=self.look.why(outcome.thread or MAIN))
        if not entries or not all(entry.commands[:1] == ("silent",) for entry in entries):
            self.emit(outcome)
            for number in self.displays:
                self.emit(self.display(number))

    def display(self, number: int) -> Display:
        try:
            value = self.look.evaluate(self.displays[number], remember=False).value
        except CommandError as error:
            value = f"<{error}>"
        return Display(number, self.displays[number], value)

    def say(self, text: str) -> None:
        self.emit(Note(text))

    def complete(self, line: str) -> list[str]:
        """What the last word of a partly typed command could be."""
        return commands.complete(self, line)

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
        self._interrupted = False
        if self.engine.alive:
            self.engine.inferior.interrupted = False

    def send_input(self, text: str | None) -> None:
        """Give the program standard input, or with None its end."""
        self.engine.inferior.feed(text)

    def close(self) -> None:
        self.engine.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()
