"""A debugging session: what every front end drives.

Use it from one OS thread. Only `interrupt` and `send_input` may come from another, or while a command runs.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Self

from . import commands
from .commands.context import Context
from .commands.reader import CommandReader, split_commands
from .protocol import Program
from .records import Breakpoint, CommandError, Error, Focus, Record

MAX_COMMAND_LENGTH = 100_000
PROMPT = "(stdb)"
BLOCK_PROMPT = "..."
INDENT = "    "
"""What Tab gives at the beginning of a line of a block."""
_MAX_NESTING = 16


class Session(Context):
    """`listener` gets every record as it arises: output, what happened, stops, answers and errors.

    Raises `CommandError` if the program is missing or does not compile.
    """

    def __init__(self, program: Program, listener: Callable[[Record], None]) -> None:
        super().__init__(program, listener)
        self.reader = CommandReader()
        """Holds the lines of a block of Python while it is being typed."""
        self._repeat = ""
        self._nesting = 0

    @property
    def prompt(self) -> str:
        """What to put before the next line that is typed."""
        return BLOCK_PROMPT if self.reader.pending else ">" if self.collecting else PROMPT

    def or_repeated(self, line: str) -> str:
        """At an interactive prompt, an empty line stands for the last step."""
        return line if line.strip() or self.prompt != PROMPT else self._repeat

    def execute(self, text: str) -> bool:
        """Take a line of input, and run the commands that it completes. False if one failed.

        Several lines are taken as a whole, like a file: a block ends with them, and a failure ends them.
        After `call` or `!`, all of them are Python.
        """
        if "\n" not in text:
            outcomes = [self.execute_command(command) for command in self.reader.feed(text)]
            return all(outcomes)
        if not self.reader.pending and re.match(r"\s*(!|call\s)", text):
            return self.execute_command(text)
        self.begin()
        return self._execute_each(split_commands(text.split("\n"), self.reader)) is None

    def end_block(self) -> bool:
        """No more lines are coming: run the block that is being typed, if any. False if it failed."""
        return all(map(self.execute_command, self.reader.finish()))

    def execute_command(self, command: str) -> bool:
        """Run one whole command, and then those of any breakpoint that it stops at. False if one failed."""
        if self._nesting == 0:
            self.begin()
        try:
            with self.guard():
                self.dispatch(command)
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
        """Run one whole command alone. Raises `CommandError`."""
        line = line.strip()
        if len(line) > MAX_COMMAND_LENGTH:
            raise CommandError(f"a command has at most {MAX_COMMAND_LENGTH:,} characters")
        if self.collecting is not None:
            self._collect(line)
        elif line and not line.startswith("#"):
            command, argument = commands.parse(line)
            if self._nesting == 0 and not self._triggered:
                self._repeat = (command.name if command.name == "list" else line) if command.repeats else ""
            command.handler(self, argument)

    def execute_all(self, lines: Iterable[str], origin: str) -> None:
        if self._nesting >= _MAX_NESTING:
            raise CommandError(f"command files are nested more than {_MAX_NESTING} deep")
        self._nesting += 1
        try:
            if number := self._execute_each(split_commands(lines, CommandReader())):
                raise CommandError(f"{origin} was given up at line {number}")
            if self.collecting is not None:
                self.collecting = None
                raise CommandError(f"{origin} ends inside `commands`: add a line that says `end`")
        finally:
            self._nesting -= 1

    def _execute_each(self, numbered: Iterable[tuple[int, str]]) -> int | None:
        """Returns the line of the command that failed."""
        for number, command in numbered:
            if self.finished or self._interrupted:
                break
            if not self.execute_command(command):
                return number
        return None

    def _collect(self, line: str) -> None:
        assert self.collecting is not None
        number, lines = self.collecting
        if line == "end":
            self.collecting = None
            self.engine.breakpoints.change(number, commands=tuple(lines))
        elif line:
            lines.append(line)

    def complete(self, line: str) -> list[str]:
        """What the last word of a partly typed command could be."""
        return commands.complete(self, f"call {line}" if self.reader.pending else line)

    def follow_selection(self, focus: Focus) -> None:
        """Take over a front end's own selection. If there is no such frame, the next command says so."""
        self.engine.focus = focus

    def run_to(self, location: str) -> None:
        """Run until any thread reaches a location, or something else stops the program."""
        table = self.engine.breakpoints
        places, _ = self.engine.sources.locate(location)
        number = table.add(Breakpoint(0, "break", location, places, temporary=True)).number
        self.execute_command("continue" if self.engine.alive else "run")
        if number in table:
            table.remove(number)

    def publish_breakpoints(self) -> None:
        """Have agents that are running take up the table now. Any question tells them of it."""
        if self.engine.alive:
            with suppress(CommandError):  # the program has just ended
                self.engine.ask_all("loaded_files")

    def close(self) -> None:
        self.engine.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()
