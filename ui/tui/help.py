"""The help: how to read the screen, and every key."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from textual.app import ComposeResult
from textual.screen import ModalScreen

from .drawing.spans import Line, Span, fit, wrap
from .keys import KEYS, spelled
from .panes import PANES
from .panes.base import PaneHost, hint_chips, key
from .panes.list_pane import Row, TextPane

_COLUMN = 36
_IDEA = (
    "In stackthreads a node's threads share one stack: a new or woken thread runs on top, and one that "
    "blocks spills to the heap. In asyncio a thread is a task, running or suspended. An OS thread is a node, "
    "and blocks in place. Press s to watch."
)
SIGNS = {
    "Signs": {
        "▲": "A thread was pushed, or started",
        "▼": "It spilled, or was suspended",
        "◆": "It woke",
        "»": "A message that waits",
        "◘": "An object or lock in use",
        "+ *": "New, or changed, at this stop",
        "↻": "Part of a deadlock's cycle",
    },
    "Signs in the source": {
        "▶ ▷": "Stopped here; selected frame",
        "■ □": "Thread on a stack; waiting",
        "● ◐ ○": "Breakpoint; conditional; off",
    },
    "Signs on the timeline": {
        "┃ ┆": "Thread on a stack; waiting",
        "●→ ○": "A message; it wakes nobody",
        "× !": "Cancelled; held the loop long",
        "■ ✗": "A thread ends; fails",
    },
}


class HelpText(TextPane):
    TITLE = "Help"
    SLOTS = ()
    HINTS = {"↑↓": "scroll", "esc": "close"}

    def paint(self, width: int, height: int) -> Sequence[Line]:
        self.rows = [Row(line) for line in _lines(width - 2)]
        return super().paint(width, height)


class HelpScreen(ModalScreen[None]):
    BINDINGS = [key("escape,q,question_mark", "dismiss")]

    def __init__(self, host: PaneHost) -> None:
        super().__init__()
        self._host = host

    def compose(self) -> ComposeResult:
        yield HelpText(self._host)


def _lines(width: int) -> Iterator[Line]:
    yield from ([Span(f" {line}")] for line in wrap(_IDEA, width - 2, 10))
    groups = {name: {spelled(entry.press): entry.help for entry in group} for name, group in KEYS.items()}
    groups |= SIGNS
    count = max(width // _COLUMN, 1)
    columns: list[list[Line]] = [[] for _ in range(count)]
    for name, entries in groups.items():
        column = min(columns, key=len)
        wide = max(map(len, entries)) + 1
        column += [(), [Span(f" {name}", "primary bold")]]
        column += [[Span(f" {sign:<{wide}} ", "key"), Span(text)] for sign, text in entries.items()]
    for cells in zip_longest(*columns, fillvalue=()):
        yield [span for cell in cells for span in fit(cell, width // count)]
    yield from ((), [Span(" Panes, and their own keys", "primary bold")])
    for number, pane in enumerate(PANES, 1):
        yield [Span(f" {number} ", "key"), Span(f"{pane.TITLE:<12}"), *sum(hint_chips(pane.HINTS), [])]
