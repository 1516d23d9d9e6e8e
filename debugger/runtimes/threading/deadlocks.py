"""Looking for a deadlock. The agent has no OS thread of its own, so those that wait take turns to look."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from time import monotonic

from ...pids import MAIN
from ..base import Host, RuntimeEvent, ThreadView
from ..cycles import CycleFinder, cycle_event
from .nodes import Blockage, OsNode, OsNodes
from .system_calls import count_wakeful

FIRST_SLICE, LONGEST_SLICE = 0.1, 1.0
"""A wait with no end is made of waits of these lengths, with a look between them."""
_OVERHEAD = 10


def _stuck(nodes: Iterable[OsNode]) -> dict[int, Blockage]:
    return {node.ident: wait for node in nodes if (wait := node.blockage or node.loop) and wait.is_stuck()}


class Deadlocks:
    def __init__(self, host: Host, nodes: OsNodes) -> None:
        self._host, self._nodes = host, nodes
        self._cycles = CycleFinder()
        self._looking: dict[None, object] = {}
        self.due = 0.0
        self.suspects: dict[ThreadView, None] = {}
        """Tasks that have blocked since the last look."""
        self.report_failures: Callable[[], bool] = lambda: False
        """An error that nobody has looked at is the likelier cause, so it comes first."""

    def look(self) -> None:
        """A cycle is reported once. A standstill is reported again, for `continue` would never end."""
        if monotonic() < self.due or self._looking.setdefault(None, turn := object()) is not turn:
            return
        try:
            began, nodes = monotonic(), self._nodes.live()
            cycle = self._cycle(nodes)
            event = cycle_event(cycle) if cycle else self._standstill(nodes)
            rest = max(FIRST_SLICE / 2, _OVERHEAD * (monotonic() - began))
            if event is not None and (cycle or not self.report_failures()):
                self._host.report(event)
            self.due = monotonic() + rest
        finally:
            self._looking.clear()

    def renew(self) -> None:
        """In a forked process, whose other OS threads are gone."""
        self._looking.clear()

    def _cycle(self, nodes: Iterable[OsNode]) -> list[ThreadView] | None:
        suspects, self.suspects = self.suspects, {}
        blocked = (node.running for node in nodes if node.blockage)
        cycle = self._cycles.find([*suspects, *filter(None, blocked)]) or []
        # Other OS threads ran during the search, so its first links may have gone before its last came.
        links = zip(cycle, cycle[1:] + cycle[:1], strict=True)
        is_whole = all(held.pid in [each.pid for each in waiter.blockers()] for waiter, held in links)
        return cycle if is_whole else None

    def _standstill(self, nodes: list[OsNode]) -> RuntimeEvent | None:
        stuck = _stuck(nodes)
        if (
            self._nodes.starting
            or sys._current_frames().keys() - stuck.keys()
            or self._host.handles_signals()
        ):
            return None
        if count_wakeful() > len(stuck) or _stuck(nodes) != stuck:
            return None
        thread = self.main_thread()
        return RuntimeEvent(
            "deadlock", thread.node, thread, step_text="Deadlock: nothing can ever wake the program."
        )

    def main_thread(self) -> ThreadView:
        """The one at which a standstill is shown."""
        main = self._nodes.main
        thread = self._host.top() if main.ident == self._nodes.numbers.host else None
        thread = thread or (main.running if main.blockage else main.loop.principal() if main.loop else None)
        thread = thread or self._host.find(MAIN) or main.own
        self._nodes.is_in_use |= thread is main.own
        return thread
