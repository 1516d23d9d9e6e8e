"""The selected thread's frames, those of exceptions related to its failure, and who started it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ....debugger.records import Backtrace, Chained, Focus, Frame, Origin
from ....debugger.session import Session
from ....debugger.text import creator
from ...backtrace_rows import at_row, frames_above, row_count, row_of
from ..drawing.spans import Line, Span, pid, words
from ..snapshot import Snapshot
from .base import PaneHost
from .list_pane import ListPane, Row

_FETCHED = 150


class FramesPane(ListPane[Backtrace]):
    TITLE = "Frames"
    SLOTS = ("lists", "values")
    EMPTY = "No frames."
    HINTS = {"enter": "select", "u": "up", "d": "down"}

    def __init__(self, host: PaneHost) -> None:
        super().__init__(host)
        self._first = 0

    def ask(self, session: Session, snapshot: Snapshot) -> Backtrace | None:
        first = max(min(self._first, snapshot.depth - _FETCHED), 0)
        return session.queries.backtrace(first=first, count=_FETCHED) if snapshot.depth else None

    def show(self, before: Snapshot) -> None:
        if (before.moves, before.focus) != (self.snapshot.moves, self.snapshot.focus):
            frame = self.snapshot.focus.frame
            self.go_to(row_of(self.answer, frame) if self.answer else frame, 1)

    def caption(self) -> Line:
        thread = self.snapshot.focus.thread
        return [Span(" "), pid(thread, self.snapshot.names.get(thread)), Span(" ")] if thread else ()

    def count(self) -> int:
        return row_count(self.answer) if self.answer else 0

    def header(self, width: int, shown: range) -> Sequence[Line]:
        trace = self.answer
        assert trace is not None
        start, stop = frames_above(trace, shown.start), frames_above(trace, shown.stop)
        first = max(start - (_FETCHED - len(shown)) // 2, 0)
        covered = trace.first <= start and stop <= trace.first + len(trace.frames)
        if not covered and first != self._first:
            self._first = first
            self.host.ask_again()
        return ()

    def row(self, index: int, width: int) -> Row:
        trace = self.answer
        assert trace is not None
        item, focus = at_row(trace, index), self.snapshot.focus
        if isinstance(item, Origin):
            line = words(f" started by {creator(trace, item)} ", "muted")
            return Row([*line, *_place(item.place)], item.place)
        if isinstance(item, Chained):
            return Row(words(f" {item.text}", "error"), replace(focus, frame=item.first))
        selected = item == focus.frame
        number = Span(f"{item:>{len(str(trace.total - 1))}} ", "muted")
        frame = trace.frames[item - trace.first] if 0 <= item - trace.first < len(trace.frames) else None
        line = [Span("▶ " if selected else "  ", "accent bold"), number, *_place(frame)]
        return Row(line, replace(focus, frame=item), "bold" if selected else "")

    def choose(self, item: Focus | Frame) -> None:
        if isinstance(item, Focus):
            self.host.select(item)
        else:
            self.host.show_place(item)


def _place(frame: Frame | None) -> Line:
    return [Span(frame.function), Span(f" {frame.file}:{frame.line}", "muted")] if frame else ()
