"""Small tools for code objects."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from types import CodeType
from typing import Generic, TypeVar
from weakref import ref

T = TypeVar("T")


class ByCode(Generic[T]):
    """Values for live code objects. They go by identity, since those of two files can compare equal."""

    def __init__(self) -> None:
        self.by_id: dict[int, T] = {}  # a subclass of dict would be slower to read
        self._reapers: dict[int, ref[CodeType]] = {}

    def add(self, code: CodeType, value: T) -> T:
        key = id(code)
        self._reapers[key] = ref(code, partial(self.by_id.pop, key))  # in C: it cannot fail or be traced
        self.by_id[key] = value
        return value


def inner_code(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if type(constant) is CodeType]


def family(code: CodeType) -> Iterator[CodeType]:
    """The code, and all that is nested in it."""
    pending = [code]
    while pending:
        yield (code := pending.pop())
        pending += inner_code(code)
