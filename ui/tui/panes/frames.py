"""The selected thread's frames, however many, and then the threads that started it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ....debugger.records import Backtrace, Focus, Frame
from ....debugger.session import Session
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
        return session.look.backtrace(first=first, count=_FETCHED) if snapshot.depth else None

    def show(self, before: Snapshot) -> None:
        if (before.moves, before.focus) != (self.snapshot.moves, self.snapshot.focus):
            self.go_to(self.snapshot.focus.frame, 1)

    def caption(self) -> Line:
        thread = self.snapshot.focus.thread
        return [Span(" "), pid(thread), Span(" ")] if thread else ()

    def count(self) -> int:
        return self.answer.total + len(self.answer.origins) if self.answer else 0

    def header(self, width: int, shown: range) -> Sequence[Line]:
        trace = self.answer
        assert trace is not None
        first = max(shown.start - (_FETCHED - len(shown)) // 2, 0)
        covered = trace.first <= shown.start and min(shown.stop, trace.total) <= trace.first + len(
            trace.frames
        )
        if not covered and first != self._first:
            self._first = first
            self.host.ask_again()
        return ()

    def row(self, index: int, width: int) -> Row:
        trace = self.answer
        assert trace is not None
        if index >= trace.total:
            origin = trace.origins[index - trace.total]
            line = words(f" started by {origin.creator or 'run()'} ", "muted")
            return Row([*line, *_place(origin.place)], origin.place)
        selected = index == self.snapshot.focus.frame
        number = Span(f"{index:>{len(str(trace.total - 1))}} ", "muted")
        frame = trace.frames[index - trace.first] if 0 <= index - trace.first < len(trace.frames) else None
        line = [Span("▶ " if selected else "  ", "accent bold"), number, *_place(frame)]
        return Row(line, replace(self.snapshot.focus, frame=index), "bold" if selected else "")

    def choose(self, item: Focus | Frame) -> None:
        if isinstance(item, Focus):
            self.host.select(item)
        else:
            self.host.show_place(item)


def _place(frame: Frame | None) -> Line:
    return [Span(frame.function), Span(f" {frame.file}:{frame.line}", "muted")] if frame else ()
