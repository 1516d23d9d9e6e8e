"""A request from the editor, and its arguments, whose types are checked as they are read."""

from __future__ import annotations

from typing import TypeVar

from ...debugger.records import CommandError
from .framing import FramingError, Json

T = TypeVar("T")

_KINDS = {str: "a string", int: "a whole number", bool: "true or false", list: "a list", dict: "an object"}


class Arguments:
    """A JSON object. A field that is null counts as absent, and a wrong one raises `CommandError`."""

    def __init__(self, fields: object) -> None:
        self._fields = fields

    def _field(self, name: str) -> object:
        return _checked(self._fields, dict, "`arguments`").get(name)

    def holds(self, name: str, kind: type) -> bool:
        return type(self._field(name)) is kind

    def optional(self, name: str, kind: type[T]) -> T | None:
        value = self._field(name)
        return None if value is None else _checked(value, kind, f"`{name}`")

    def get(self, name: str, default: T) -> T:
        value = self.optional(name, type(default))
        return default if value is None else value

    def need(self, name: str, kind: type[T]) -> T:
        value = self.optional(name, kind)
        if value is None:
            raise CommandError(f"`{name}` is missing")
        return value

    def count(self, name: str) -> int:
        """A position or a size, which is zero if absent."""
        value = self.get(name, 0)
        if not 0 <= value < 1 << 53:
            raise CommandError(f"`{name}` is out of range")
        return value

    def each(self, name: str, kind: type[T]) -> list[T]:
        return [_checked(item, kind, f"each of `{name}`") for item in self.optional(name, list) or ()]

    def objects(self, name: str) -> list[Arguments]:
        return [Arguments(item) for item in self.each(name, dict)]


class Request(Arguments):
    def __init__(self, message: Json) -> None:
        if type(message.get("seq")) is not int or type(message.get("command")) is not str:
            raise FramingError("a request must have a number `seq` and a string `command`")
        super().__init__(message.get("arguments") or {})
        self.seq: int = message["seq"]
        self.command: str = message["command"]
        self.answered = False


class NotStopped(CommandError):
    def __init__(self) -> None:
        super().__init__("the program is running: pause it first")


def _checked(value: object, kind: type[T], what: str) -> T:
    if not isinstance(value, kind) or type(value) is not kind:  # to isinstance, true is a whole number
        raise CommandError(f"{what} must be {_KINDS[kind]}, not {repr(value)[:60]}")
    return value
