"""Finding threads that wait for each other across processes, where no one agent sees the whole cycle."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import Any

from ..pids import node_of, titled
from ..records import CommandError
from ..runtimes.cycles import NAMED, describe_cycle, from_lowest
from .inferior import Inferior

_PAUSE_SECONDS = 0.5
_PAUSE_FACTOR = 50
"""The pause is at least this many times as long as the last look took."""


class RemoteCycles:
    """`ask` puts a request to an agent, and lets it go on if it was running."""

    def __init__(self, inferior: Inferior, ask: Callable[..., Any]) -> None:
        self._inferior, self._ask = inferior, ask
        self._known: set[str] = set()
        self._due = time.monotonic() + _PAUSE_SECONDS

    def is_due(self) -> bool:
        return self._inferior.has_new_waits and time.monotonic() > self._due

    def look(self) -> None:
        """If there is a new cycle, give one of its agents a stop. Others may be left held, with none."""
        with suppress(CommandError, KeyError):  # a process has ended meanwhile
            if (cycle := self._find()) is not None:
                links = {pid: self._inferior.agents[node_of(pid)] for pid in cycle[: NAMED + 1]}
                titles = [
                    titled(pid, self._ask(link, "names", [pid]).get(pid)) for pid, link in links.items()
                ]
                link = links[cycle[0]]
                stop = self._ask(link, "deadlocked", cycle[0], describe_cycle(titles))
                if link.held is not None and link.held.stop is None:
                    link.held = link.held._replace(stop=stop)

    def _find(self) -> list[str] | None:
        began, self._inferior.has_new_waits = time.monotonic(), False
        cycle = self._new_cycle()
        if cycle is not None:
            # The answers were of different moments, so the waits may never have been there together.
            self._inferior.hold(list(self._inferior.agents.values()))
            cycle = self._new_cycle()
            self._known.update(cycle or ())
            self._inferior.has_new_waits = True  # there may be another
        now = time.monotonic()
        self._due = now + max(_PAUSE_SECONDS, _PAUSE_FACTOR * (now - began))
        return cycle

    def _new_cycle(self) -> list[str] | None:
        waits: dict[str, str] = {}
        for link in list(self._inferior.agents.values()):
            waits |= self._ask(link, "untimed_waits")
        while True:
            try:
                graph = {pid: [other] for pid, other in waits.items() if pid not in self._known}
                TopologicalSorter(graph).prepare()
                return None
            except CycleError as found:
                cycle: list[str] = found.args[1][:0:-1]
            if len({node_of(pid) for pid in cycle}) > 1:
                return from_lowest(cycle)
            del waits[cycle[0]]  # its own agent tells of it
