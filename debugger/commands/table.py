"""The table itself, and finding the command in a line."""

from __future__ import annotations

import ast
import difflib
import inspect
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ..records import CommandError
from .context import Context

Handler = Callable[[Context, str], None]
Group = Literal["Running", "Going back", "Breakpoints", "Looking", "Session"]
Completes = Literal["", "location", "expression", "pid", "message", "command", "path"] | tuple[str, ...]


@dataclass(frozen=True)
class Command:
    name: str
    """One word, or two for such as `info stack`."""
    arguments: str
    group: Group
    handler: Handler
    aliases: tuple[str, ...]
    repeats: bool
    """Whether an empty line does it again."""
    completes: Completes

    @property
    def usage(self) -> str:
        return f"{self.name} {self.arguments}".strip()

    @property
    def help(self) -> str:
        return inspect.getdoc(self.handler) or ""

    @property
    def summary(self) -> str:
        return self.help.partition("\n")[0]


COMMANDS: dict[str, Command] = {}
_ALIASES: dict[str, str] = {}


def command(
    usage: str, group: Group, *aliases: str, repeats: bool = False, completes: Completes = ""
) -> Callable[[Handler], Handler]:
    """Add a command. Its name is the lower-case words that begin `usage`; its help is the docstring."""

    def register(handler: Handler) -> Handler:
        match = re.match(r"[a-z-]+( [a-z-]+(?= |$))?", usage)
        assert match is not None
        name = match[0]
        COMMANDS[name] = Command(
            name, usage[len(name) :].strip(), group, handler, aliases, repeats, completes
        )
        _ALIASES.update(dict.fromkeys(aliases, name))
        return handler

    return register


def parse(line: str) -> tuple[Command, str]:
    """The command of a line, and its argument. Any unambiguous beginning of a name will do."""
    if line.startswith("!"):
        return COMMANDS["call"], line[1:].strip()
    if is_compound(line) or is_assignment(line):
        return COMMANDS["call"], line
    word, rest = split_word(re.sub(r"^(p|print)(?=[/(])", r"\1 ", line))
    first = _ALIASES.get(word) or ("info" if word == "i" else _expand(word, first_words(), ""))
    if first is None:
        near = difflib.get_close_matches(word[:40], first_words(), n=1)
        advice = f"did you mean {near[0]}?" if near else "`help` lists them, and `print EXPR` shows a value"
        raise CommandError(f"there is no command {word!r}: {advice}")
    word, after = split_word(rest)
    choices = second_words(first)
    if first == "set" and word not in choices and is_assignment(rest):
        return COMMANDS["call"], rest
    if first == "thread" and not after and word not in choices:
        return COMMANDS[first], rest  # a thread may be named `a`
    second = _ALIASES.get(f"{first} {word}", "").partition(" ")[2] or _expand(word, choices, f"{first} ")
    if second:
        return COMMANDS[f"{first} {second}"], after
    if first not in COMMANDS:
        raise CommandError(f"`{first}` is followed by one of: {', '.join(choices)}")
    return COMMANDS[first], rest


def first_words() -> list[str]:
    return sorted({name.partition(" ")[0] for name in COMMANDS})


def second_words(first: str) -> list[str]:
    return sorted(name.partition(" ")[2] for name in COMMANDS if name.startswith(f"{first} "))


def _expand(word: str, choices: list[str], before: str) -> str | None:
    matches = (
        [word] if word in choices else [choice for choice in choices if word and choice.startswith(word)]
    )
    if len(matches) > 1:
        raise CommandError(f"`{before}{word}` could be: {', '.join(matches)}")
    return next(iter(matches), None)


def split_word(text: str) -> tuple[str, str]:
    first, *rest = text.split(None, 1) or [""]
    return first, "".join(rest).strip()


def is_compound(line: str) -> bool:
    """Whether a line begins a compound statement. No command's name begins like one."""
    return re.match(r"(async|class|def|for|if|match|try|while|with)\b|@", line) is not None


def is_assignment(line: str) -> bool:
    if "=" not in line:
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(line).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return bool(body) and isinstance(body[0], (ast.Assign, ast.AugAssign, ast.AnnAssign))


def number(text: str, what: str, default: int | None = None, least: int = 0) -> int:
    if not text and default is not None:
        return default
    if not re.fullmatch(r"[0-9]{1,18}", text) or int(text) < least:
        raise CommandError(f"{what} must be a whole number from {least} up, not {text!r}")
    return int(text)


def need(text: str, usage: str) -> str:
    if not text:
        raise CommandError(f"write `{COMMANDS[usage].usage}`")
    return text


def no_argument(text: str, name: str) -> None:
    if text:
        raise CommandError(f"`{name}` takes no argument")


def find(line: str) -> Command | None:
    """The command that a line would run, if any."""
    try:
        return parse(line)[0]
    except CommandError:
        return None
