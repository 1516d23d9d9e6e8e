"""Who waits for whom, as a tree. It opens by itself on a deadlock."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....debugger.records import Focus, WaitEntry, Why
from ....debugger.session import Session
from ..drawing.spans import Span, pid, words, wrap
from ..snapshot import Snapshot
from ..worker import Notification
from .list_pane import ListPane, Row
from .node_rows import thread_head, thread_state

_MAX_INDENT = 8


class WaitsPane(ListPane[Why]):
    TITLE = "Waits"
    SLOTS = ("waits", "story")
    EMPTY = "No threads."
    HINTS = {"enter": "select", "w": "start from the selected thread"}

    _root: tuple[int, str] | None = None
    """A thread that was asked about, and the stop for which that holds."""
    _width = 0

    def ask(self, session: Session, snapshot: Snapshot) -> Why | None:
        root = self._root
        if root is not None and root[0] == snapshot.moves:
            return session.queries.why(root[1])
        if snapshot.stop is not None and snapshot.stop.why is not None:
            return snapshot.stop.why
        if not snapshot.nodes:
            return None
        listed = (thread for node in snapshot.nodes for thread in (*node.stack.threads, *node.heap.threads))
        if any(thread.pid == snapshot.focus.thread and thread.waiting for thread in listed):
            return session.queries.why(snapshot.focus.thread)
        return session.queries.why(session.queries.main_thread(snapshot.nodes[0].index))

    def hear(self, news: Sequence[Notification]) -> None:
        for record, _ in news:
            if isinstance(record, Why) and record.waits:
                self._root = self.snapshot.moves, record.waits[0].thread.pid
                self.host.bring_forward(self, roomy=True)
                self.host.ask_again()

    def show(self, before: Snapshot) -> None:
        stop, self._width = self.snapshot.stop, 0
        if self.snapshot.moves != before.moves:
            self.go_to(0)
            if stop is not None and stop.why is not None:
                self.host.bring_forward(self, roomy=True)

    def count(self) -> int:
        if self._width != self.size.width:
            self._width = self.size.width
            self.rows = list(_tree(self.answer, self._width - 2)) if self.answer else []
        return len(self.rows)

    def choose(self, item: Focus) -> None:
        if self.answer is not None:
            self._root = self.snapshot.moves, self.answer.waits[0].thread.pid  # the tree stays as it is
        self.host.select(item)


def _tree(why: Why, width: int) -> Iterator[Row]:
    waits = why.waits
    trunk: list[str] = []
    for index, wait in enumerate(waits):
        later = next((other.depth for other in waits[index + 1 :] if other.depth <= wait.depth), -1)
        has_sibling = later == wait.depth
        has_child = index + 1 < len(waits) and waits[index + 1].depth > wait.depth
        del trunk[max(wait.depth - 1, 0) :]
        lead = " " + "".join(trunk[-_MAX_INDENT:])
        branch = ("├─" if has_sibling else "└─") if wait.depth else ""
        trunk += ["│ " if has_sibling else "  "] if wait.depth else []
        beneath = lead + (trunk[-1] if wait.depth else "") + ("│ " if has_child else "  ")
        yield from _thread(wait, lead + branch, beneath, width)
    if why.cut_short:
        yield Row(words(f" The chain goes on: why {waits[-1].thread.pid}", "muted"))


def _thread(wait: WaitEntry, lead: str, beneath: str, width: int) -> Iterator[Row]:
    thread = wait.thread
    focus = Focus(thread.node, thread.pid)
    head = [Span(lead, "muted"), *([Span("↻ ", "error bold")] if wait.in_cycle else [])]
    if wait.repeated:
        ending = Span(" again: a cycle", "error bold") if wait.in_cycle else Span(", as above", "muted")
        yield Row([*head, pid(thread.pid, thread.name), ending], focus)
        return
    head += thread_head(thread)
    state = thread_state(thread)
    fits = sum(len(span.text) for span in head) + len(state) < width
    yield Row([*head, *words(f" {state}")] if fits else head, focus)
    for text, look in [*([] if fits else [(state, "")]), *((detail, "muted") for detail in wait.details)]:
        for line in wrap(text, width - len(beneath), 3):
            yield Row([Span(beneath, "muted"), *words(line, look)], focus)
