"""Every thread of every node, grouped by where it stands and what it waits for."""

from __future__ import annotations

from ....debugger.records import Focus, Threads
from ....debugger.session import Session
from ..drawing.spans import Line, Span, words
from ..snapshot import Snapshot
from .list_pane import ListPane, Row
from .node_rows import thread_head, thread_state

_GROUPS = 100
_EACH = 3


class ThreadsPane(ListPane[Threads]):
    TITLE = "Threads"
    SLOTS = ("waits", "story")
    EMPTY = "No threads."
    HINTS = {"enter": "select"}

    _each = _EACH

    def ask(self, session: Session, snapshot: Snapshot) -> Threads | None:
        return session.queries.threads(_GROUPS, self._each) if snapshot.alive else None

    def show(self, before: Snapshot) -> None:
        if self.snapshot.moves != before.moves:
            self._each = _EACH
        self.rows = rows = list[Row]()
        for group in self.answer.groups if self.answer else ():
            for thread in group.threads:
                sign = Span("▶ " if thread.pid == self.snapshot.focus.thread else "  ", "accent bold")
                rows.append(
                    Row(
                        [sign, *thread_head(thread), *words(f" {thread_state(thread)}", "muted")],
                        Focus(thread.node, thread.pid),
                    )
                )
            if more := group.count - len(group.threads):
                rows.append(Row([Span(f"   … and {more:,} more at this place", "muted")], more))

    def caption(self) -> Line:
        return [Span(f" {self.answer.total:,} in all ", "muted")] if self.answer else ()

    def choose(self, item: Focus | int) -> None:
        if isinstance(item, Focus):
            self.host.select(item)
        else:
            self._each *= 4
            self.host.ask_again()
