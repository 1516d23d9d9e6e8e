"""What has happened, an event a row, beside the lanes of the threads. Choosing an event goes back to it."""

from __future__ import annotations

from collections.abc import Sequence

from ....debugger.records import Happening
from ....debugger.session import Session
from ..drawing.spans import Line, Span, words
from ..drawing.timeline_lanes import EventIndex, Lanes
from ..snapshot import Snapshot
from .base import PaneHost
from .list_pane import ListPane, Row

_LATEST = 60
MAX_EVENTS = 1000
"""Fetched only when the user looks further back than the latest."""


class TimelinePane(ListPane[tuple[Happening, ...]]):
    TITLE = "Timeline"
    SLOTS = ("story",)
    EMPTY = "No events."
    HINTS = {"↑↓": "show its line", "enter": "go back to it"}
    HEADER_ROWS = 1

    def __init__(self, host: PaneHost) -> None:
        super().__init__(host)
        self._history = EventIndex(())
        self._lanes = Lanes(self._history, range(0), 0)
        self._looking_back = -1  # the stop at which the user did
        self._old: set[tuple[int, int]] = set()
        self._moves = 0

    def ask(self, session: Session, snapshot: Snapshot) -> tuple[Happening, ...] | None:
        limit = MAX_EVENTS if self._looking_back == snapshot.moves else _LATEST
        return session.queries.timeline(limit) if snapshot.alive else None

    def show(self, before: Snapshot) -> None:
        if self.answer is None:
            return
        old, self._history = self._history.events, EventIndex(self.answer)
        if self._moves != self.snapshot.moves:
            self._moves, self._old = self.snapshot.moves, {_name(event) for event in old}
            self.go_to(self.count())
        elif old and len(self.answer) > len(old) and _name(old[-1]) == _name(self.answer[-1]):
            earlier = len(self.answer) - len(old)
            self._old.update(map(_name, self.answer[:earlier]))
            self.top, self.cursor = self.top + earlier, self.cursor + earlier
        elif self.cursor >= len(old) - 1:
            self.go_to(self.count())

    def on_resize(self) -> None:
        self.go_to(self.cursor)
        self.redraw()

    def caption(self) -> Line:
        return [Span(" as it was last seen ", "muted")] if self.snapshot.exit and self.count() else ()

    def count(self) -> int:
        return len(self._history.events)

    def header(self, width: int, shown: range) -> Sequence[Line]:
        if shown.start == 0 and self.count() == _LATEST and self._looking_back != self.snapshot.moves:
            self._looking_back = self.snapshot.moves
            self.host.ask_again()
        self._lanes = Lanes(self._history, shown, width * 48 // 100)
        return [[Span("  "), *self._lanes.header()]]

    def row(self, index: int, width: int) -> Row:
        event = self._history.events[index]
        fresh = _name(event) not in self._old
        look = "error" if event.kind in ("fail", "lost", "drop") else "" if fresh else "muted"
        sign = Span("+ " if fresh else "  ", "accent bold")
        return Row([sign, *self._lanes.row(index), *words(event.text, look)], event)

    def moved(self) -> None:
        if (event := self.item) is not None:
            self.host.say(event.text)
            if event.place is not None:
                self.host.show_place(event.place)

    def row_clicked(self, times: int) -> None:
        if times == 2:
            self.action_choose()

    def choose(self, item: Happening) -> None:
        self.host.run(f"goto {item.index}")


def _name(event: Happening) -> tuple[int, int]:
    return event.node, event.index
