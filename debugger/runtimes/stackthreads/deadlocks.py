"""Noticing a cycle of waits while other threads go on. When none does, the scheduler itself says so."""

from __future__ import annotations

from collections import Counter

from ....scheduler import view
from ...pids import MAIN
from ..cycles import CycleFinder, cycle_event
from .context import RunContext
from .threads import StackThread, pid_of

_OTHERS_RUN = 1000
"""With no timer pending, so many later events show that the rest of the program goes on."""


class DeadlockWatch:
    def __init__(self, context: RunContext) -> None:
        self._context, self._timeline = context, context.host.timeline
        self.clear()

    def clear(self, is_spread: bool = False) -> None:
        self._finder = CycleFinder()
        self._awaits: dict[int, int] = {}
        """The id of the thread that each waits for; 0 for an object's holder."""
        self._awaited: Counter[int] = Counter()
        self._suspects: dict[int, view.Thread] = {}
        self._since = 0
        self._must_tell = is_spread
        """Whether the engine has to hear of the next wait that could close a cycle across processes."""

    def untimed_waits(self, node: view.Node) -> dict[str, str]:
        """Of a node that has a process to itself."""
        self._must_tell = True
        found: dict[str, str] = {}
        for thread_id in list(self._awaits):
            thread = view.find(node, view.pid_at(node, node.index, thread_id))
            if thread is not None and view.state(thread) == "blocked" and not view.has_timeout(thread):
                wait = view.wait_of(thread)
                found |= {pid_of(thread): str(other) for other in (view.depends_on(wait) if wait else ())}
        return found

    def blocked(self, thread: view.Thread, wait: view.Wait) -> None:
        kind = view.wait_kind(wait)
        if kind == "future" or kind == "object":
            other = view.id_of(view.depends_on(wait)[0]) if kind == "future" else 0
            self._awaits[thread.id] = other
            self._awaited[other] += 1
            # Only a thread that is waited for can close a cycle. That keeps a long chain of futures linear.
            if thread.id in self._awaited or 0 in self._awaited:
                self._since = self._since if self._suspects else self._timeline.epoch
                self._suspects[thread.id] = thread
            # Another process can wait for any thread's result but that of `main`.
            if self._must_tell and (thread.id in self._suspects or pid_of(thread) != MAIN):
                self._must_tell = False
                self._context.host.tell_of_waits()
        if self._suspects and self._is_time(view.node_of(thread), kind):
            suspects, self._suspects = self._suspects, {}
            cycle = self._finder.find(StackThread(self._context, each) for each in suspects.values())
            if cycle is not None:
                self._context.host.report(cycle_event(cycle))

    def _is_time(self, node: view.Node, kind: str) -> bool:
        if view.is_ending(node):
            return False
        is_late = self._timeline.epoch - self._since > _OTHERS_RUN + len(self._awaits)
        return is_late or kind == "asyncio" or any(view.timers(each)[0] for each in view.nodes(node))

    def resumed(self, thread: view.Thread) -> None:
        if (other := self._awaits.pop(thread.id, None)) is not None:
            self._suspects.pop(thread.id, None)
            self._awaited[other] -= 1
            if not self._awaited[other]:
                del self._awaited[other]
