"""Lines into whole commands: Python that is unfinished at the end of its line goes on in the next."""

from __future__ import annotations

import codeop
import io
import re
import tokenize
import warnings
from collections.abc import Iterable, Iterator

from .table import find, is_compound, parse

_CLAUSE = re.compile(r"(else|elif|except|finally)\b|#")
_DEPTHS = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)
_STRING_DEPTHS = {"STRING_START": 1, "STRING_END": -1}
"""From Python 3.12 an f-string or a t-string is many tokens, from such as FSTRING_START to FSTRING_END."""


class CommandReader:
    """Only brackets, quotes and indentation say where a block ends, and not whether its Python is right.

    So the lines after a mistake stay in the block, and its `continue` or `break` is never run as a command.
    """

    def __init__(self) -> None:
        self.discard()

    def discard(self) -> None:
        """Forget the lines that are held."""
        self._lines: list[str] = []
        self._margin = ""  # the first line's indentation
        self._compound = self._decorating = False
        self._unclosed: str | None = None

    @property
    def pending(self) -> bool:
        return bool(self._lines)

    def continues(self, line: str) -> bool:
        """Whether a line belongs to the command that is held. A blank one ends a compound statement."""
        if self._unclosed is not None:
            return True
        if not (self._lines and line.strip()):
            return False
        indented = len(line) - len(line.lstrip()) > len(self._margin)
        return indented or self._decorating or _CLAUSE.match(line.lstrip()) is not None

    def feed(self, line: str, patient: bool = False) -> list[str]:
        """The commands that a line completes: none, one, or a block and the command that follows it.

        If `patient`, even a compound statement that is whole on its line waits for an `else`.
        """
        line = line.removesuffix("\r")
        if self.continues(line):
            self._hold(line.removeprefix(self._margin) if self._unclosed is None else line)
            return [] if self._compound or self._unclosed is not None else self.finish()
        ended = self.finish()
        if (opening := _opening(line.strip(), patient)) is None:
            return [*ended, line]
        self._margin, self._compound = line[: len(line) - len(line.lstrip())], is_compound(opening[1])
        self._hold(opening[1] + line[len(line.rstrip()) :])
        self._lines[0] = f"{opening[0]} {self._lines[0]}"
        return ended

    def finish(self) -> list[str]:
        """The command that is held, if any, as it stands."""
        lines = self._lines
        self.discard()
        return ["\n".join(lines)] if lines else []

    def _hold(self, line: str) -> None:
        if self._unclosed is None and not line.startswith("#"):
            self._decorating = line.startswith("@")
        self._lines.append(line)
        self._unclosed = _left_open(self._unclosed or "", line)


def split_commands(lines: Iterable[str], reader: CommandReader) -> Iterator[tuple[int, str]]:
    """The commands of a whole text, each with the number of its first line. A block may hold blank lines."""
    first = 1
    for number, line in enumerate(lines, 1):
        belongs = reader.continues(line)
        if belongs or line.strip():
            if not belongs:
                yield from ((first, block) for block in reader.finish())
                first = number
            yield from ((first, command) for command in reader.feed(line, patient=True))
    yield from ((first, block) for block in reader.finish())


def _opening(line: str, patient: bool) -> tuple[str, str] | None:
    """If a line ends in unfinished Python: the command that takes it, and that Python."""
    command = find(line)
    if command is not None and command.completes == "expression":
        argument = parse(line)[1]
        form = re.match(r"(/[a-z] +)?", argument)
        assert form is not None
        python = argument[form.end() :]
        if (is_compound(python) and (patient or python.endswith(":"))) or is_unfinished(python):
            return f"{command.name} {form[0]}".strip(), python
    # An assignment is known by its syntax, which is not all here yet: `c = [` is no `continue`.
    assignment = line.removeprefix("set ").lstrip()
    if "=" in line and (command is None or command.name != "input") and is_unfinished(assignment):
        return "call", assignment
    return None


def is_unfinished(python: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            return codeop.compile_command(python, symbol="exec") is None
    except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError) as error:
        return "unterminated triple-quoted f-string" in str(error)  # which early releases of 3.12 refuse


def _left_open(before: str, line: str) -> str | None:
    """None if a line ends its logical line. Else text that opens as much, to be read `before` the next.

    That text leaves out what it can, or a long literal would be read again for each of its lines.
    """
    python, depth, strings = f"{before}{line}\n", 0, 0
    try:
        with warnings.catch_warnings(action="ignore"):
            for token in tokenize.generate_tokens(io.StringIO(python).readline):
                depth += _DEPTHS.get(token.string, 0) if token.type == tokenize.OP else 0
                strings += _STRING_DEPTHS.get(tokenize.tok_name[token.type][1:], 0)
    except tokenize.TokenError as error:
        if "EOF in multi-line statement" in error.args[0] and depth >= 0:
            return python if strings else "(" * depth
        if line.endswith("\\"):
            return python
        if re.search("multi-line string|triple-quoted", error.args[0]):
            return python if strings or re.search("'{3}|\"{3}", line) else before
    except (SyntaxError, ValueError):
        pass
    return None
