"""Each OS thread is a node, and its own code is that node's thread number 0."""

from __future__ import annotations

import re
import sys
from _thread import get_ident
from collections.abc import Callable, Iterable, Sequence
from types import FrameType
from typing import Protocol

from ... import records as r
from ...timeline import Ancestry
from ..base import Host, NodeView, ThreadView, WaitView
from ..frames import frames_of
from ..node_numbers import NodeNumbers
from .system_calls import describe_call

TERMS = r.Terms("threading", "OS thread", "stack", "")
_RAW = "OS thread"
_UNNAMED = re.compile(rf"MainThread|{_RAW}|Thread-\d+( \(.*\))?|ThreadPoolExecutor-\d+_\d+|asyncio_\d+")


class Blockage(Protocol):
    """What an OS thread is blocked in: a lock, say, or an event loop with nothing to do."""

    is_timed: bool

    def is_stuck(self) -> bool:
        """Whether it has lasted a while, and only another OS thread can end it."""

    def principal(self) -> ThreadView | None:
        """The thread that stands for it in a report."""

    def wait(self, waiter: ThreadView, in_full: bool) -> WaitView: ...
    def blockers(self, waiter: ThreadView) -> Iterable[ThreadView]: ...


class OsThread(ThreadView):
    node: OsNode
    id = 0

    def __init__(self, node: OsNode) -> None:
        self.node = node
        self.ancestry: Ancestry | None = None

    @property
    def name(self) -> str | None:  # type: ignore[override]
        return None if _UNNAMED.fullmatch(name := self.node.name) else name

    def state(self) -> r.ThreadState:
        return "ended" if self.node.has_ended else "running" if self._blockage() is None else "blocked"

    def _blockage(self) -> Blockage | None:
        return self.node.loop or self.node.blockage

    def frames(self) -> list[FrameType]:
        return [] if self.node.has_ended else frames_of(self.node.ident)

    def wait(self, in_full: bool = False) -> WaitView | None:
        return None if (blockage := self._blockage()) is None else blockage.wait(self, in_full)

    def system_wait(self) -> str | None:
        return describe_call(self.node.ident)

    def blockers(self) -> Iterable[ThreadView]:
        return () if (blockage := self._blockage()) is None else blockage.blockers(self)

    def has_timeout(self) -> bool:
        return (blockage := self._blockage()) is not None and blockage.is_timed


class OsNode(NodeView):
    terms = TERMS

    def __init__(self, table: OsNodes, name: str = _RAW, ident: int = 0) -> None:
        self.table, self.name, self.ident = table, name, ident
        self.own = OsThread(self)
        self.running: ThreadView | None = self.own
        """Its own code or, while an event loop runs in it, a task or no thread."""
        self.blockage: Blockage | None = None
        self.loop: Blockage | None = None
        self.has_ended = self.is_daemon = self.is_foreign = False

    def stack(self) -> Sequence[ThreadView]:
        return [self.own] if self.table.is_in_use else []

    def find(self, thread_id: int) -> ThreadView | None:
        return self.own if thread_id == 0 else None

    def is_empty(self, leaving: ThreadView | None) -> bool:
        return leaving is self.own or not any(map(self.table.host.code.place, self.own.frames()))

    def queues(self, limit: int) -> r.Queues:
        return self.table.queues(self.index, limit)

    def loose_frames(self) -> list[FrameType]:
        return self.own.frames()


class OsNodes:
    queues: Callable[[int, int], r.Queues]
    """Given a node and a limit: its locks and its jobs."""

    def __init__(self, host: Host, numbers: NodeNumbers) -> None:
        self.host, self.numbers = host, numbers
        self.is_in_use = False
        """Until the program starts an OS thread or waits for one, it is a plain script with no thread."""
        self.starting: set[OsNode] = set()
        self.by_ident: dict[int, OsNode] = {}
        self.begin(0)

    def begin(self, home: int) -> None:
        """With the calling OS thread alone, as at the start and after a fork."""
        self.main = self.numbers.main = OsNode(self, "MainThread", get_ident())
        self.main.index, self.numbers.main_ident = home, self.main.ident
        self.by_ident.clear()
        self.by_ident[self.main.ident] = self.main

    def here(self) -> OsNode:
        """An OS thread that `threading` did not start becomes a node when it is first seen."""
        node = self.by_ident.get(ident := get_ident())
        if node is None:
            node = self.by_ident[ident] = OsNode(self, ident=ident)
            node.is_foreign = node.is_daemon = self.is_in_use = True
            self.numbers.assign(node)
        return node

    def actor(self) -> ThreadView | None:
        node = self.by_ident.get(ident := get_ident())
        if ident == self.numbers.host and (node is None or node.loop is None):
            return self.host.top()
        return None if node is None else node.running

    def end(self, node: OsNode) -> None:
        node.has_ended = True
        self.starting.discard(node)
        self.numbers.drop(node)
        if self.by_ident.get(node.ident) is node:
            del self.by_ident[node.ident]

    def live(self) -> list[OsNode]:
        nodes = list(self.by_ident.values())
        if any(node.is_foreign for node in nodes):
            alive = sys._current_frames()
            for node in nodes:
                if node.is_foreign and node.ident not in alive:
                    self.end(node)
        return [node for node in nodes if not node.has_ended]
