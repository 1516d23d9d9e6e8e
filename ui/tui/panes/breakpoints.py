"""The breakpoints, catchpoints and watchpoints."""

from __future__ import annotations

from ....debugger.records import Breakpoint
from ..drawing.spans import Span, words
from ..snapshot import Snapshot
from .base import key
from .list_pane import ListPane, Row


class BreakpointsPane(ListPane[None]):
    TITLE = "Breakpoints"
    SHORT_TITLE = "Breaks"
    SLOTS = ("lists", "values")
    EMPTY = "None yet. Press b on a line, or click beside it."
    HINTS = {"space": "on/off", "x": "delete", "=": "condition"}
    BINDINGS = [key("space", "switch"), key("x,delete", "delete"), key("equals_sign", "condition")]

    def show(self, before: Snapshot) -> None:
        hit = self.snapshot.stop.breakpoints if self.snapshot.stop else ()
        self.rows = [row for entry in self.snapshot.breakpoints for row in _rows(entry, entry.number in hit)]

    def choose(self, item: Breakpoint) -> None:
        if item.places:
            self.host.show_place(item.places[0])

    def action_switch(self) -> None:
        if entry := self.item:
            self.host.run(f"{'disable' if entry.enabled else 'enable'} {entry.number}")

    def action_delete(self) -> None:
        if entry := self.item:
            self.host.run(f"delete {entry.number}")

    def action_condition(self) -> None:
        if entry := self.item:
            command = f"condition {entry.number} "
            self.host.prompt("Stop if", lambda text: self.host.run(command + text), entry.condition or "")


def _rows(entry: Breakpoint, hit: bool) -> list[Row]:
    what = entry.what if entry.kind == "break" else f"{entry.kind} {entry.what}"
    head = [
        Span("▶" if hit else " ", "accent bold"),
        Span("● " if entry.enabled else "○ ", "error"),
        Span(f"{entry.number} ", "muted"),
        Span(what.rpartition("/")[2] if entry.places else what),
        Span(f"  hit {entry.hits:,}×" if entry.hits else "", "muted"),
    ]
    details = [
        f"thread {entry.thread}" if entry.thread else "",
        f"node {entry.node}" if entry.node is not None else "",
        f"if {entry.condition}" if entry.condition else "",
        f"prints {entry.template}" if entry.template else "",
        f"ignores the next {entry.ignore:,}" if entry.ignore else "",
        "only once" if entry.temporary else "",
        *(f"then {line}" for line in entry.commands),
    ]
    lines = [head, *(words(f"     {detail}", "muted") for detail in details if detail)]
    return [Row(line, entry, "" if entry.enabled else "muted") for line in lines]
