"""Threads as users type and read them: by pid, or by name."""

from __future__ import annotations

import re

from .records import CommandError

MAIN = "<0.1.0>"
THREAD_WORD = r""""[^"]*"|'[^']*'|\S+"""
"""The pattern of a pid or a name in a command."""
_NUMBERS = 32768
"""A thread's number wraps here, which raises its serial."""
_FIELDS = r"([0-9]{1,10})\.([0-9]{1,10})(?:\.([0-9]{1,10}))?"
_FORMS = re.compile(rf"(?:#PID)?<{_FIELDS}>|{_FIELDS}")


def format_pid(node: int, thread_id: int) -> str:
    return f"<{node}.{thread_id % _NUMBERS}.{thread_id // _NUMBERS}>"


def thread_id_of(number: int, serial: int) -> int:
    return serial * _NUMBERS + number


def is_pid(text: str) -> bool:
    return _FORMS.fullmatch(text.strip()) is not None


def parse_pid(text: str) -> tuple[int, int, int]:
    """The node, number and serial of `<1.2.0>`, `#PID<1.2.0>` or `1.2.0`. In `1.2` the serial is 0."""
    match = _FORMS.fullmatch(text.strip())
    if match is None:
        raise CommandError(f"{text!r} is not a pid: write <0.1.0>, #PID<0.1.0>, 0.1.0 or 0.1")
    node, number, serial = [*(int(part) for part in match.groups() if part is not None), 0][:3]
    if number >= _NUMBERS or serial >= 1 << 32:
        raise CommandError(f"{text} is out of range: a number is below {_NUMBERS}, and a serial below 2**32")
    return node, number, serial


def printed_pid(text: str) -> str:
    return "<{}.{}.{}>".format(*parse_pid(text))


def node_of(pid: str) -> int:
    return parse_pid(pid)[0]


def is_os_thread(pid: str) -> bool:
    return parse_pid(pid)[1:] == (0, 0)


def thread_name(text: str) -> str:
    """A name as it is typed, in quotes if need be."""
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] in "'\"" else text


def pid_or_name(text: str) -> str:
    """A typed thread, in the form that filters compare."""
    if not is_pid(text) and re.fullmatch(r"(#PID)?<[0-9.]*>?|[0-9.]+>?|''|\"\"", text.strip()):
        parse_pid(text)  # a slip in a pid must not pass for a name that no thread will have
    return printed_pid(text) if is_pid(text) else thread_name(text)


def as_typed(thread: str) -> str:
    """A pid or a name as one word of a command."""
    if is_pid(thread) or re.fullmatch(r"[^\W\d][\w.:/-]*", thread) and thread not in ("if", "all"):
        return thread
    return f"'{thread}'" if '"' in thread else f'"{thread}"'


def titled(pid: str, name: str | None) -> str:
    return pid if name is None else f"{pid} {name}"
