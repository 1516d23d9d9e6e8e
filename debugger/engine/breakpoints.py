"""The table of breakpoints, catchpoints and watchpoints. The engine owns it, and agents get copies."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ..records import Breakpoint, CommandError


def check_expression(text: str, what: str) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text.strip(), "<stdb>", "eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise CommandError(f"bad {what} {text!r}: {getattr(error, 'msg', error)}") from None


class BreakpointTable:
    def __init__(self) -> None:
        self._entries: dict[int, Breakpoint] = {}
        self.last = 0

    def __iter__(self) -> Iterator[Breakpoint]:
        return iter(list(self._entries.values()))

    def __contains__(self, number: int) -> bool:
        return number in self._entries

    def __getitem__(self, number: int) -> Breakpoint:
        if number not in self._entries:
            raise CommandError(f"there is no breakpoint {number}")
        return self._entries[number]

    def add(self, entry: Breakpoint) -> Breakpoint:
        """Give an entry the next number, and keep it."""
        if entry.condition is not None:
            check_expression(entry.condition, "condition")
        self.last += 1
        self._entries[self.last] = entry = replace(entry, number=self.last)
        return entry

    def change(self, number: int, **fields: Any) -> Breakpoint:
        if fields.get("condition") is not None:
            check_expression(fields["condition"], "condition")
        self._entries[number] = entry = replace(self[number], **fields)
        return entry

    def remove(self, number: int) -> None:
        del self._entries[self[number].number]

    def count_hits(self, hits: Iterable[tuple[int, int]]) -> None:
        for number, count in hits:
            if entry := self._entries.get(number):
                self.change(number, hits=entry.hits + count, ignore=max(entry.ignore - count, 0))
