"""What the program wrote, beside the thread that wrote it; and the commands typed, with their answers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ....debugger import records as r
from ....debugger.text import render
from ..pane import Host, ListPane, Row
from ..snapshot import Snapshot
from ..spans import Line, Span, clean, pid, words, wrap
from ..worker import Told, Typed

MAX_ROWS = 5000
"""Older rows are dropped."""
_NOTICE_LENGTH = 76
"""A key's error that is this short is whole in the notice line."""
_SHOWN_ELSEWHERE = (r.Running, r.Listing, r.Why)
_ONLY_IF_TYPED = (r.Happening, r.Stop, r.Display, r.Selected, r.Breakpoint)


class Written(NamedTuple):
    text: str
    kind: str
    """A stream, or "typed", "input", "answer" or "error"."""
    thread: str | None = None
    goes_on: bool = False
    """It is the rest of the row before."""


class Input(r.Record):
    """The echo of a line that was given to the program."""

    line: str


class OutputPane(ListPane[None]):
    TITLE = "Output"
    SLOTS = ("output", "story")
    EMPTY = "Nothing written yet."
    HINTS = {"i": "type input", "end": "follow"}

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.written: list[Written] = []
        self._open = False  # the last row has not had its newline
        self._held = ""  # its final carriage return, which a newline may yet follow
        self._unread = False
        self._width = 80
        self._dropped = 0
        self._answer_rows = 0

    def hear(self, news: Sequence[Told]) -> None:
        following = self.top + self.page >= len(self.written) or not self.display
        count = len(self.written), self.written[-1:]
        for record, typed in news:
            if isinstance(record, r.Output):
                self._write(record)
            elif isinstance(record, r.Running) and self._unread and self._open:
                self.host.bring_forward(self)  # it has written half a line, and may be asking for input
            elif isinstance(record, Input):
                self._write(r.Output("stdout", record.line + "\n"), "input")
            elif isinstance(record, Typed):
                self._answer_rows, following = 0, True
                self._add(f"(stdb) {record.line}", "typed")
            elif text := _answer(record, typed):
                start = len(self.written)
                self._add(text, "error" if isinstance(record, r.Error) else "answer")
                self._answer_rows += len(self.written) - start
                if typed and not isinstance(record, _ONLY_IF_TYPED[:2]):
                    self.host.bring_forward(self, roomy=self._answer_rows >= max(self.page, 4))
        if count != (len(self.written), self.written[-1:]):
            self._unread = not self.display
            self._trim()
            if following:
                self.go_to(len(self.written))

    def show(self, before: Snapshot) -> None:
        stop = self.snapshot.stop
        if self.snapshot.moves != before.moves and (stop is None or stop.reason == "exception"):
            self.host.bring_forward(self)

    def _write(self, output: r.Output, kind: str = "") -> None:
        kind, thread, text = kind or output.stream, output.thread, output.text[-MAX_ROWS * self._width :]
        last = self.written[-1] if self._open else None
        goes_on = False
        if last and (kind == "input" or (last.kind, last.thread) == (kind, thread)):
            text, kind, thread, goes_on = self.written.pop().text + self._held + text, *last[1:]
        lines = text.rsplit("\n", MAX_ROWS + 1)[-MAX_ROWS - 1 :]
        for line in lines[:-1]:
            self._add_line(line.removesuffix("\r"), kind, thread, goes_on)
            goes_on = False
        self._open = bool(lines[-1])
        if self._open:
            self._held = "\r" * lines[-1].endswith("\r")
            self._add_line(lines[-1].removesuffix("\r"), kind, thread, goes_on)

    def _add(self, text: str, kind: str) -> None:
        self._open = False
        for line in text.split("\n")[-MAX_ROWS:]:
            self._add_line(line, kind, None, False)

    def _add_line(self, text: str, kind: str, thread: str | None, goes_on: bool) -> None:
        room = max(self._width - 2 - (len(thread) + 1 if thread else 0), 8)
        text = clean(text)
        if len(text) <= room // 2 or (len(text) <= room and text.isascii()):
            self.written.append(Written(text, kind, thread, goes_on))
        else:
            parts = enumerate(wrap(text, room, len(text)))
            self.written += [Written(part, kind, thread, goes_on or index > 0) for index, part in parts]

    def _trim(self) -> None:
        extra = max(len(self.written) - MAX_ROWS, 0)
        del self.written[:extra]
        self._dropped += extra
        self.top, self.cursor = max(self.top - extra, 0), max(self.cursor - extra, 0)

    def paint(self, width: int, height: int) -> Sequence[Line]:
        self._unread = False
        following = self.cursor >= len(self.written) - 1
        if self._width != width - 2:
            self._width, old, self.written = width - 2, self.written, []
            starts = [index for index, row in enumerate(old) if index == 0 or not row.goes_on]
            for start, end in zip(starts, [*starts[1:], len(old)], strict=False):
                self._add_line("".join(row.text for row in old[start:end]), *old[start][1:])
            self._trim()
            if following:
                self.go_to(len(self.written))
        return super().paint(width, height)

    def on_resize(self) -> None:
        self.action_move(len(self.written) if self.cursor >= len(self.written) - 1 else 0)

    def label(self) -> str:
        return f"{self.TITLE}{'*' * self._unread}"

    def caption(self) -> Line:
        return [Span(f" last {MAX_ROWS:,} rows ", "muted")] if self._dropped else ()

    def count(self) -> int:
        return len(self.written)

    def row(self, index: int, width: int) -> Row:
        text, kind, thread, goes_on = self.written[index]
        line = [Span("!", "error bold") if kind == "stderr" else Span(" ")]
        if thread:
            line += [Span(" " * len(thread)) if goes_on else pid(thread), Span(" ")]
        if kind in ("stdout", "stderr", "input"):
            return Row([*line, Span(text, {"stderr": "error", "input": "italic"}.get(kind, ""))])
        return Row([*line, *words(text, {"typed": "muted bold", "error": "error"}.get(kind, ""))])


def _answer(record: r.Record, typed: bool) -> str:
    if isinstance(record, r.Stop) and (typed or record.reason == "exception"):
        return record.text
    if isinstance(record, _SHOWN_ELSEWHERE) or (not typed and isinstance(record, _ONLY_IF_TYPED)):
        return ""
    if not typed and isinstance(record, r.Error) and len(record.message) < _NOTICE_LENGTH:
        return ""
    if not typed and isinstance(record, r.Note) and record.text.endswith("events are not shown)"):
        return ""  # it introduces the events, which the timeline shows
    return render(record)
