"""The timeline's drawing. Time runs down, and each thread has a lane.

A lane is solid while its thread is on the stack, and dotted while it waits. A node has a lane for the
messages that no thread sends or takes.
"""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ....debugger.pids import node_of, parse_pid
from ....debugger.records import Happening
from .spans import Span, width_of

_SIGNS = {
    "start": "▲", "resume": "◆", "block": "▼", "queue": "▼", "end": "■", "fail": "✗",
    "send": "●", "take": "○", "drop": "✗", "lost": "✗", "cancel": "×", "slow": "!",
}  # fmt: skip
_AFTER = {"start": "┃", "resume": "┃", "block": "┆", "queue": "┆", "end": " ", "fail": " "}
_BEFORE = {"start": " ", "resume": "┆"}
_LONGEST_LABEL = 10


class Lane(NamedTuple):
    node: int
    thread: str | None = None


def ends_of(event: Happening) -> tuple[Lane, Lane | None]:
    """The lane of an event's sign, and the one that its arrow comes from."""
    own = Lane(event.node, event.thread)
    if event.kind == "message" and event.peer is not None:
        return Lane(event.peer, event.other), own
    if event.kind in ("start", "resume", "cancel") and event.other not in (None, event.thread):
        return own, Lane(node_of(event.other or ""), event.other)
    return own, None


def _effect(event: Happening) -> str:
    return event.steps[-1].kind if event.steps else event.kind


class EventIndex:
    """Events, and how each lane looks between them. That is not known if some are left out."""

    def __init__(self, events: Sequence[Happening], is_whole: bool = True) -> None:
        self.events, self._is_whole = events, is_whole
        self._changes: dict[Lane, list[tuple[int, str]]] = defaultdict(list)
        self._names = {event.other: event.other_name for event in events if event.other_name}
        self._names |= {event.thread: event.name for event in events if event.name}
        for index, event in enumerate(events if is_whole else ()):
            (lane, _), effect = ends_of(event), _effect(event)
            if effect in _AFTER and lane.thread:
                changes = self._changes[lane]
                changes += [] if changes else [(-1, _BEFORE.get(effect, "┃"))]
                changes.append((index, _AFTER[effect]))
            elif effect == "lost":
                for other, changes in self._changes.items():
                    changes += [(index, " ")] if other.node == event.peer else []

    def stroke(self, lane: Lane, index: int) -> str:
        changes = self._changes.get(lane, [])
        found = bisect.bisect_right(changes, index, key=lambda change: change[0])
        return changes[found - 1][1] if found else "│"

    def label(self, lane: Lane) -> Span:
        if lane.thread is None:
            return Span(f"n{lane.node}", "muted bold")
        name = Span(self._names.get(lane.thread, ""), f"@{lane.thread} bold")
        return name if 0 < width_of([name]) <= _LONGEST_LABEL else name._replace(text=_short(lane.thread))


class Lanes:
    """The lanes that fit in `width`: those of the events `shown`, newest first.

    Those of other living threads are added only within the `spare` width, which no words need.
    """

    def __init__(self, history: EventIndex, shown: range, width: int, spare: int = 0) -> None:
        self._history = history
        events = history.events
        needed = _lanes_of(events[index] for index in reversed(shown))
        earlier = _lanes_of(reversed(events[max(shown.start - 40, 0) : shown.start]))
        living = [
            lane for lane in earlier if lane not in needed and history.stroke(lane, shown.start) in "┃┆"
        ]
        chosen, used = [], 0
        for lane in needed + living:
            used += width_of([history.label(lane)]) + 1
            if used > (max(width, spare) if lane in needed else min(width, spare)):
                break
            chosen.append(lane)
        chosen.sort(key=lambda lane: (lane.node, parse_pid(lane.thread)[::-1] if lane.thread else ()))
        self._labels = {lane: history.label(lane) for lane in chosen}

    def header(self) -> list[Span]:
        return [span for label in self._labels.values() for span in (label, Span(" "))]

    def row(self, index: int, bare: bool = False) -> list[Span]:
        """A `bare` row has only the lanes, as they are after the event."""
        event = self._history.events[index]
        cells: list[Span] = []
        columns: dict[Lane, int] = {}
        for lane, label in self._labels.items():
            columns[lane] = len(cells) + (width_of([label]) - 1) // 2
            cells += [Span(" ")] * (width_of([label]) + 1)
            cells[columns[lane]] = Span(self._history.stroke(lane, index), _look(lane, "faint"))
        if bare:
            return cells
        head, tail = ends_of(event)
        if tail is not None and tail != head and tail in columns and head in columns:
            start, end, look = columns[tail], columns[head], _look(tail)
            step = 1 if end > start else -1
            for column in range(start + step, end, step):
                cells[column] = Span("─", look)
            cells[end - step] = Span("→" if step > 0 else "←", look)
            joints = "┠┨" if cells[start].text == "┃" else "├┤"
            cells[start] = Span("●" if event.steps else joints[step < 0], look)
        if head in columns and _effect(event) != "send":
            cells[columns[head]] = Span(_SIGNS[_effect(event)], _look(head))
        return cells


def _short(pid: str) -> str:
    """`<0.1>` for `<0.1.0>`. Commands take that too, and objects are numbered without the brackets."""
    return f"{pid[:-3]}>" if pid.endswith(".0>") else pid


def _lanes_of(events: Iterable[Happening]) -> list[Lane]:
    return list(dict.fromkeys(lane for event in events for lane in ends_of(event) if lane is not None))


def _look(lane: Lane, otherwise: str = "muted") -> str:
    return f"@{lane.thread}" if lane.thread else otherwise
