"""The timeline's drawing. Time runs down. Each node has a lane for its messages, then one for each thread.

A thread's lane is solid while it is on the stack, and dotted while it is in the heap.
"""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ....debugger.pids import node_of
from ....debugger.records import Happening
from .spans import Span

_SIGNS = {
    "start": "▲", "resume": "◆", "block": "▼", "queue": "▼", "end": "■", "fail": "✗",
    "send": "●", "take": "○", "drop": "✗", "lost": "✗",
}  # fmt: skip
_AFTER = {"start": "┃", "resume": "┃", "block": "┆", "queue": "┆", "end": " ", "fail": " "}
_BEFORE = {"start": " ", "resume": "┆"}


class Lane(NamedTuple):
    node: int
    thread: str | None = None

    @property
    def label(self) -> str:
        return self.thread.strip("<>").removesuffix(".0") if self.thread else f"n{self.node}"


def ends_of(event: Happening) -> tuple[Lane, Lane | None, Lane | None]:
    """The lane of an event's sign, and those that its arrow comes from or goes to."""
    own = Lane(event.node, None if event.kind in ("take", "lost") else event.thread)
    if event.kind == "send" and event.peer is not None:
        return own, None, Lane(event.peer)
    if event.kind in ("start", "resume") and event.message is not None:
        return own, Lane(event.node), None
    if event.kind in ("start", "resume") and event.other not in (None, event.thread):
        return own, Lane(node_of(event.other or ""), event.other), None
    return own, None, None


class EventIndex:
    """Events, and how each lane looks between them."""

    def __init__(self, events: Sequence[Happening]) -> None:
        self.events = events
        self._changes: dict[Lane, list[tuple[int, str]]] = defaultdict(list)
        waiting: dict[int, set[str | None]] = defaultdict(set)
        for index, event in enumerate(events):
            if event.kind in _AFTER and event.thread:
                changes = self._changes[Lane(event.node, event.thread)]
                changes += [] if changes else [(-1, _BEFORE.get(event.kind, "┃"))]
                changes.append((index, _AFTER[event.kind]))
            elif event.kind == "send" and event.peer is not None:
                waiting[event.peer].add(event.message)
                self._changes[Lane(event.peer)].append((index, "║"))
            elif event.kind == "lost" and event.peer is not None:
                waiting[event.peer].clear()
                for lane, changes in self._changes.items():
                    if lane.node == event.peer:
                        changes.append((index, " " if lane.thread else "│"))
            elif event.kind == "take":
                waiting[event.node].discard(event.message)
                self._changes[Lane(event.node)].append((index, "║" if waiting[event.node] else "│"))

    def stroke(self, lane: Lane, index: int) -> str:
        changes = self._changes.get(lane, [])
        found = bisect.bisect_right(changes, index, key=lambda change: change[0])
        return changes[found - 1][1] if found else "┃" if lane.thread else "│"


class Lanes:
    """The lanes that fit in `width`: those of the rows `shown`, newest first, then other living ones."""

    def __init__(self, history: EventIndex, shown: range, width: int) -> None:
        self._history = history
        events = history.events
        needed = _lanes_of(events[index] for index in reversed(shown))
        earlier = _lanes_of(reversed(events[max(shown.start - 40, 0) : shown.start]))
        living = [lane for lane in earlier if lane not in needed and history.stroke(lane, shown.start) != " "]
        chosen, used = [], 0
        for lane in needed + living:
            used += len(lane.label) + 1
            if used > width:
                break
            chosen.append(lane)
        self._lanes = sorted(chosen, key=lambda lane: (lane.node, len(lane.thread or ""), lane.thread or ""))

    def header(self) -> list[Span]:
        return [Span(f"{lane.label} ", f"{_look(lane)} bold") for lane in self._lanes]

    def row(self, index: int) -> list[Span]:
        event = self._history.events[index]
        own, source, dest = ends_of(event)
        cells: list[Span] = []
        columns: dict[Lane, int] = {}
        for lane in self._lanes:
            columns[lane] = len(cells) + (len(lane.label) - 1) // 2
            cells += [Span(" ")] * (len(lane.label) + 1)
            cells[columns[lane]] = Span(self._history.stroke(lane, index), _look(lane, "faint"))
        tail, head = source or own, dest or own
        if tail != head and tail in columns and head in columns:
            start, end, look = columns[tail], columns[head], _look(tail)
            step = 1 if end > start else -1
            for column in range(start + step, end, step):
                cells[column] = Span("─", look)
            cells[end - step] = Span("→" if step > 0 else "←", look)
            joints = "┠┨" if tail.thread else "├┤"
            cells[start] = Span(joints[step < 0], look)
        if own in columns:
            cells[columns[own]] = Span(_SIGNS[event.kind], _look(own))
        return cells


def _lanes_of(events: Iterable[Happening]) -> list[Lane]:
    return list(dict.fromkeys(lane for event in events for lane in ends_of(event) if lane is not None))


def _look(lane: Lane, otherwise: str = "muted") -> str:
    return f"@{lane.thread}" if lane.thread else otherwise
