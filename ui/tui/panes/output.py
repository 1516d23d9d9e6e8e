"""What the program wrote, beside the thread that wrote it; and the commands typed, with their answers."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from ....debugger import records as r
from ....debugger.text import render
from ..drawing.spans import Line, Span, pid, width_of, words, wrap
from ..snapshot import Snapshot
from ..worker import CommandEcho, Notification
from .base import PaneHost
from .list_pane import Row, TextPane

MAX_LINES = 5000
"""Older lines are dropped."""
_MAX_LINE = 2000
"""A longer line goes on in a new one."""
_NOTICE_LENGTH = 76
"""A key's error that is this short is whole in the notice line."""
_SHOWN_ELSEWHERE = (r.Running, r.Listing, r.Why)
_OF_A_STOP = (r.Stop, r.Display, r.Selected)
_LOOKS = {"stderr": "error", "input": "italic", "typed": "muted bold", "error": "error"}


class OutputLine(NamedTuple):
    text: str
    kind: str
    """A stream, or "input", "typed", "answer" or "error"."""
    thread: str | None = None


class InputEcho(r.Record):
    """The echo of a line that was given to the program."""

    line: str


class OutputPane(TextPane):
    """While it follows the end, only the last page is laid out. Scrolling back holds it still."""

    TITLE = "Output"
    SLOTS = ("output", "story")
    EMPTY = "Nothing written yet."
    HINTS = {"i": "type input", "end": "follow"}

    def __init__(self, host: PaneHost) -> None:
        super().__init__(host)
        self._lines: deque[OutputLine] = deque(maxlen=MAX_LINES)
        self._open = False  # the last line has not had its newline
        self._unread = self._held = False
        self._answer_rows = 0
        self._names: dict[str, str] = {}

    def hear(self, news: Sequence[Notification]) -> None:
        last = self._lines[-1] if self._lines else None
        for record, typed in news:
            if isinstance(record, r.Output):
                self._write(record.text, record.stream, record.thread)
            elif isinstance(record, InputEcho):
                self._write(f"{record.line}\n", "input")
            elif isinstance(record, CommandEcho):
                self._answer_rows, self._held = 0, False
                self._write(f"{record.prompt} {record.line}\n", "typed")
            elif isinstance(record, r.Running) and self._unread and self._open:
                self.host.bring_forward(self)  # the program has written half a line, and may want input
            elif text := _answer(record, typed):
                self._write(f"{text}\n", "error" if isinstance(record, r.Error) else "answer")
                if typed and not isinstance(record, _OF_A_STOP):
                    self._answer_rows += 1 + text.count("\n") + len(text) // max(self.size.width, 80)
                    self.host.bring_forward(self, roomy=self._answer_rows >= max(self.page, 4))
        if self._lines and self._lines[-1] is not last:
            self._unread = self._held or not self.display
            for tab in self.tabs:
                tab.redraw()

    def show(self, before: Snapshot) -> None:
        stop = self.snapshot.stop
        writers = {line.thread for line in self._lines} if self.snapshot.names else ()
        if writers:
            self._names = {
                k: name for k, name in {**self._names, **self.snapshot.names}.items() if k in writers
            }
        if self.snapshot.moves != before.moves:
            self._held = False
            if stop is None or stop.reason == "exception":
                self.host.bring_forward(self)

    def _write(self, text: str, kind: str, thread: str | None = None) -> None:
        if self._open and (kind == "input" or self._lines[-1][1:] == (kind, thread)):
            start, kind, thread = self._lines.pop()
            text = start + text
        lines = text.rsplit("\n", MAX_LINES + 1)[-MAX_LINES - 1 :]
        self._open = bool(lines[-1])
        self._lines.extend(
            OutputLine(line[start : start + _MAX_LINE], kind, thread)
            for line in lines[: None if self._open else -1]
            for start in range(0, len(line) or 1, _MAX_LINE)
        )

    def _lay_out(self, most: int) -> None:
        rows: list[Row] = []
        for text, kind, thread in reversed(self._lines):
            if len(rows) >= most:
                break
            sign = Span("!", "error bold") if kind == "stderr" else Span(" ")
            first = [sign, pid(thread, self._names.get(thread)), Span(" ")] if thread else [sign]
            if thread and width_of(first) > self.size.width // 2:
                first = [sign, pid(thread), Span(" ")]
            indent = Span(" " * (width_of(first) - 1))
            parts = wrap(text.removesuffix("\r"), max(self.size.width - 3 - len(indent.text), 8), _MAX_LINE)
            for index, part in reversed(list(enumerate(parts))):
                rows.append(Row([*([sign, indent] if index else first), *words(part, _LOOKS.get(kind, ""))]))
        self.rows = rows[::-1]
        self.top = len(rows)
        self.cursor = len(rows) - 1

    def paint(self, width: int, height: int) -> Sequence[Line]:
        if not self._held:
            self._unread = False
            self._lay_out(height)
        return super().paint(width, height)

    def scroll_rows(self, rows: int) -> None:
        if rows < 0 and not self._held:
            self._lay_out(2 * MAX_LINES)
            self.top = max(len(self.rows) - self.page, 0)
        self._held = (self._held or rows < 0) and max(self.top + rows, 0) + self.page < len(self.rows)
        super().scroll_rows(rows)

    def label(self) -> str:
        return f"{self.TITLE}{'*' * self._unread}"

    def caption(self) -> Line:
        return [Span(" held still ", "accent")] if self._held else ()


def _answer(record: r.Record, typed: bool) -> str:
    if isinstance(record, r.Stop) and (typed or record.reason == "exception"):
        return record.text
    if isinstance(record, _SHOWN_ELSEWHERE) or (
        not typed and isinstance(record, (*_OF_A_STOP, r.Breakpoint))
    ):
        return ""
    if not typed and isinstance(record, r.Error) and len(record.message) < _NOTICE_LENGTH:
        return ""
    return render(record)
