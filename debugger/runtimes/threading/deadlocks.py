"""Looking for a deadlock. The agent has no OS thread of its own, so those that wait take turns to look."""

from __future__ import annotations

import sys
from _thread import allocate_lock
from collections.abc import Callable, Iterable
from time import monotonic

from ...pids import MAIN
from ..base import Event, Host, Thread
from ..cycles import CycleFinder, cycle_event
from .nodes import OsNode, OsNodes

FIRST_SLICE, LONGEST_SLICE = 0.1, 1.0
"""A wait with no end is made of waits of these lengths, with a look between them."""
_OVERHEAD = 10
_LOCK = allocate_lock()
_try_lock, _unlock = _LOCK.acquire, _LOCK.release  # bound before the class is patched


class Deadlocks:
    def __init__(self, host: Host, nodes: OsNodes) -> None:
        self._host, self._nodes = host, nodes
        self._cycles = CycleFinder()
        self._reported_at = -1
        self.due = 0.0
        self.suspects: dict[Thread, None] = {}
        """Tasks that have blocked since the last look."""
        self.report_failures: Callable[[], bool] = lambda: False
        """An error that nobody has looked at is the likelier cause, so it comes first."""

    def look(self) -> None:
        if (began := monotonic()) < self.due or not _try_lock(False):
            return
        try:
            nodes = self._nodes.live()
            suspects, self.suspects = self.suspects, {}
            blocked = (node.running for node in nodes if node.blockage and node.running)
            cycle = self._cycles.find([*suspects, *blocked])
            event = cycle_event(cycle) if cycle else self._standstill(nodes)
            self.due = began + max(FIRST_SLICE / 2, _OVERHEAD * (monotonic() - began))
        finally:
            _unlock()
        if event is not None:
            self._reported_at = self._host.timeline.epoch
            if cycle or not self.report_failures():
                self._host.report(event)

    def _standstill(self, nodes: Iterable[OsNode]) -> Event | None:
        if self._reported_at == self._host.timeline.epoch or self._nodes.starting:
            return None
        stuck = {
            node.ident for node in nodes if (blockage := node.blockage or node.loop) and blockage.is_stuck()
        }
        if sys._current_frames().keys() - stuck or self._host.handles_signals():
            return None
        main = self._nodes.main
        thread = self._host.top() if main.ident == self._nodes.numbers.host else None
        thread = thread or (main.running if main.blockage else main.loop.principal() if main.loop else None)
        thread = thread or self._host.find(MAIN) or main.own
        self._nodes.is_in_use |= thread is main.own
        return Event(
            "deadlock", thread.node, thread, step_text="Deadlock: nothing can ever wake the program."
        )
