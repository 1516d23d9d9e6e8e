"""What a tool call answers: text, of a length that an assistant can take in."""

from __future__ import annotations

from ...debugger.records import Output, Record, Running
from ...debugger.text import printable, render

KEPT = 10_000
"""How many characters are kept from the beginning of an answer, and how many from its end."""


class Transcript:
    """The program's output is marked, so that it cannot pass for the debugger's words."""

    def __init__(self) -> None:
        self._head = self._tail = ""
        self._length = 0
        self._open_stream: str | None = None  # whose last line has not ended

    def hear(self, record: Record) -> None:
        if isinstance(record, Output):
            for line in printable(record.text).splitlines(keepends=True):
                if self._open_stream != record.stream:
                    self.write(f"[{record.stream}] ")
                self._append(line)
                self._open_stream = None if line.endswith("\n") else record.stream
        elif not isinstance(record, Running) and (text := render(record)):
            self.write(text + "\n")

    def write(self, text: str) -> None:
        """At the beginning of a line."""
        self._append(text if self._open_stream is None else "\n" + text)
        self._open_stream = None

    def _append(self, text: str) -> None:
        room = KEPT - len(self._head)
        self._length += len(text)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-KEPT:]

    def take(self) -> str:
        left_out = self._length - len(self._head) - len(self._tail)
        text = self._head + (f"\n[{left_out:,} characters are left out]\n" if left_out else "") + self._tail
        self._head = self._tail = ""
        self._length, self._open_stream = 0, None
        return text.rstrip("\n")
