"""The Trace Event Format, which Perfetto opens. A node is a process there, and each thread has a track."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..pids import node_of, titled
from ..records import Happening
from ..text import printable, where

HEADER = '{"otherData": {"writer": "stdb"}, "displayTimeUnit": "ns", "traceEvents": [\n'

_GAP = 100
"""The least nanoseconds between two events. Many share a reading of the clock, and a slice needs a length."""
_INSIDE = 10
"""An end of a flow belongs to the slice around it, so it stands this far inside."""
_LEAVING = ("block", "queue", "end", "fail")


@dataclass
class _Track:
    ids: dict[str, int]
    label: str
    function: str | None = None
    entered: tuple[int, str, dict[str, str]] | None = None
    """While the thread is on the stack: since when, the slice's name, and its arguments."""
    left: int | None = None


def trace_json(happenings: Iterable[Happening]) -> str:
    """`happenings` are oldest first, with the steps of each message apart."""
    writer = _TraceWriter()
    for happening in happenings:
        writer.add(happening)
    return HEADER + ",\n".join(map(json.dumps, writer.finish())) + "\n]}\n"


class _TraceWriter:
    def __init__(self) -> None:
        self._events: list[dict[str, Any]] = []
        self._tracks: dict[tuple[int, str | None], _Track] = {}
        self._first: int | None = None
        self._now = 0
        self._flows = 0
        self._sent: dict[str, tuple[_Track, int, str]] = {}
        self._taken: dict[str, tuple[_Track, int]] = {}

    def add(self, event: Happening) -> None:
        self._now = now = max(self._now + _GAP, round(event.elapsed * 1e9))
        self._first = self._first or now
        track = self._track(event.node, event.thread, event.name)
        if event.kind in ("start", "resume"):
            self._enter(track, event)
        elif event.kind in _LEAVING:
            self._leave(self._seen_running(track, event), now, event.text)
        else:
            name = event.kind if event.payload is None else f"{event.kind} {event.payload}"
            self._slice(track, now, now + _GAP // 2, name, _arguments(event))
            if event.kind == "send" and event.message:
                self._sent[event.message] = track, now + _INSIDE, event.payload or "message"
            elif event.kind == "take" and event.message:
                self._taken[event.message] = track, now + _INSIDE

    def _track(self, node: int, thread: str | None, name: str | None) -> _Track:
        label = f"node {node}" if thread is None else titled(thread, name)
        ids = {"pid": node + 1, "tid": len(self._tracks) + 5000}  # 0 is the idle task's; no tid is a pid
        track = self._tracks.setdefault((node, thread), _Track(ids, label))
        track.label = track.label if name is None else label
        return track

    def _seen_running(self, track: _Track, event: Happening | None) -> _Track:
        """The main OS thread has no start, nor has a thread that is older than the history."""
        if track.entered is None and track.left is None:
            name = event.place.function if event and event.place else "running"
            track.entered = (self._first or 0) - _GAP // 2, name, {}
        return track

    def _enter(self, track: _Track, event: Happening) -> None:
        now = self._now
        self._leave(track, now, "")
        if event.kind == "start":
            track.function = event.payload
        name = track.function or (event.place.function if event.place else "running")
        track.entered = now, name, _arguments(event)
        if sent := self._sent.pop(event.message or "", None):
            self._flow("message", *sent, track, now + _INSIDE)
        elif event.other is not None and event.other != event.thread:
            source = self._seen_running(
                self._track(node_of(event.other), event.other, event.other_name), None
            )
            until = now if source.entered or source.left is None else source.left
            kind = "start" if event.kind == "start" else "wake"
            self._flow(kind, source, until - _INSIDE, kind, track, now + _INSIDE)

    def _leave(self, track: _Track, now: int, words: str) -> None:
        if track.entered is not None:
            since, name, arguments = track.entered
            self._slice(track, since, now, name, arguments | ({"then": printable(words)} if words else {}))
            track.entered, track.left = None, now

    def _slice(self, track: _Track, since: int, until: int, name: str, arguments: dict[str, str]) -> None:
        times = {"ts": since / 1000, "dur": (until - since) / 1000}
        self._events.append({"ph": "X", "name": printable(name), **track.ids, **times, "args": arguments})

    def _flow(self, kind: str, source: _Track, since: int, name: str, target: _Track, until: int) -> None:
        self._flows += 1
        shared = {"cat": kind, "name": printable(name), "id": self._flows}
        self._events.append({"ph": "s", **shared, **source.ids, "ts": since / 1000})
        self._events.append({"ph": "f", "bp": "e", **shared, **target.ids, "ts": until / 1000})

    def finish(self) -> list[dict[str, Any]]:
        for message, sent in self._sent.items():  # those that started and woke nothing
            if message in self._taken:
                self._flow("message", *sent, *self._taken[message])
        names = [
            {"ph": "M", "name": "process_name", "pid": node + 1, "args": {"name": f"node {node}"}}
            for node in sorted({node for node, _ in self._tracks})
        ]
        for track in self._tracks.values():
            self._leave(track, self._now + _GAP, "")
            label = printable(f"{track.label} {track.function or ''}".rstrip())
            names.append({"ph": "M", "name": "thread_name", **track.ids, "args": {"name": label}})
        return names + sorted(self._events, key=lambda event: event["ts"])


def _arguments(event: Happening) -> dict[str, str]:
    place = {} if event.place is None else {"place": printable(where(event.place))}
    return {"event": printable(f"#{event.index} {event.text}"), **place}
