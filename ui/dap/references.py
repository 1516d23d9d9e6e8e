"""The numbers by which the editor names threads, frames and values."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from ...debugger.records import CommandError, Focus

T = TypeVar("T", bound=Hashable)


class Numbering(Generic[T]):
    """No number is given twice, so one that is out of date is refused and never means something else."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._last = 0
        self._numbers: dict[T, int] = {}
        self._things: dict[int, T] = {}

    def number(self, thing: T) -> int:
        if thing not in self._numbers:
            self._numbers[thing] = self._last = self._last + 1
            self._things[self._last] = thing
        return self._numbers[thing]

    def __getitem__(self, number: int) -> T:
        if number not in self._things:
            why = ": it belongs to an earlier stop" if 0 < number <= self._last else ""
            raise CommandError(f"there is no {self._what} {number}{why}")
        return self._things[number]

    def forget(self) -> None:
        self._numbers.clear()
        self._things.clear()


@dataclass(frozen=True)
class Container:
    """Something that opens into variables: a scope of a frame, or a value's children from `first` on."""

    focus: Focus
    source: Literal["locals", "globals"] | int
    """A scope, or the handle of a value."""
    size: int = 0
    first: int = 0
    nameable: bool = True
    """Whether its children's expressions lead to them from the frame."""
    expressions: dict[str, str] = field(default_factory=dict, compare=False)
    """Of the children that have been shown, by name."""
