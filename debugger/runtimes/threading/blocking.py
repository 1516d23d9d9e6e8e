"""The one path by which an OS thread blocks and is woken, whether in a lock, a simple queue or a `join`."""

from __future__ import annotations

from _thread import TIMEOUT_MAX
from collections.abc import Callable
from sys import _getframe
from time import monotonic
from types import FrameType
from typing import Any

from ...source.places import DEBUGGER_FOLDER
from ...timeline import Place
from ..base import RuntimeEvent, ThreadView
from ..frames import outward
from ..operations import Operations
from ..resources import tell_blocked
from .deadlocks import FIRST_SLICE, LONGEST_SLICE, Deadlocks
from .waits import NOUNS, Blocker, OsWait, ThreadingParts, classify

_AGENT_FOLDER = DEBUGGER_FOLDER + "agent"
_BRIEF = 0.05
"""A wait for a library's own lock is recorded only after this long, for most are over at once."""
_PATIENCE = 1.0
"""How long the user's expression waits for a lock, whose holder is halted and cannot release it."""


def seconds_of(blocking: Any = True, timeout: Any = -1, *more: Any, **others: Any) -> float | None:
    """How long a call of `acquire` may wait. Zero for any that the lock itself should answer or refuse."""
    if more or others or not (isinstance(blocking, int) and blocking and isinstance(timeout, (int, float))):
        return 0
    return None if timeout == -1 else timeout if 0 < timeout <= TIMEOUT_MAX else 0


class Blocking:
    def __init__(self, services: ThreadingParts, operations: Operations, deadlocks: Deadlocks) -> None:
        self._services, self._operations, self._deadlocks = services, operations, deadlocks
        self._nodes, self._host = services.nodes, services.nodes.host
        self.waits: dict[int, dict[OsWait, None]] = {}
        """By the id of what they are blocked in."""

    def announce(self, target: object) -> None:
        """Before a waiter can wake: say who woke it, and tell `follow`."""
        if not (waits := list(self.waits.get(id(target), ()))):
            return
        waker = self._nodes.actor()
        for wait in waits:
            wait.woken_by = waker
        is_followed = "woke" in self._operations.wanted and any(wait.is_told for wait in waits)
        if is_followed and (node := self._host.running_node()):
            self._host.report(RuntimeEvent("woke", node, token=id(target)))

    def stir(self, target: object) -> None:
        """After a waiter may have woken."""
        for wait in list(self.waits.get(id(target), ())):
            wait.stirs += 1

    def block(self, gate: Blocker, seconds: float | None) -> bool:
        """For the function that stands in a built-in method's place. False if the time ran out."""
        frame = gate.simulated_for or _getframe(1).f_back or _getframe(1)
        if self._host.in_agent() or frame.f_code.co_filename.startswith(_AGENT_FOLDER):
            return _block_agent(gate, seconds, frame)
        purpose, subject, is_told = classify(self._host, frame, gate)
        if purpose in ("internal", "lock") and not is_told and seconds is None and gate.attempt(_BRIEF):
            return True
        node, wait = self._nodes.here(), OsWait(self._services, gate, seconds, purpose, subject, is_told)
        thread, key = self._nodes.actor() or node.own, id(gate.target)
        if wait.purpose in NOUNS and wait.subject is not None:
            wait.resource = self._services.resources.named(wait.subject, NOUNS[wait.purpose], outward(frame))
            wait.resource.waiters[thread] = None
        elif wait.purpose == "future" and self._services.jobs.of(wait.subject) is None:
            self._services.resources.named(wait.subject, "future", outward(frame))
        place = self._host.code.caller(1) if wait.is_told else None
        none: dict[OsWait, None] = {}
        outer, waits = node.blockage, self.waits  # a signal handler may block inside a wait
        try:
            if key not in waits:  # no call comes between a test and its change, so no other OS thread does
                waits[key] = none
            waits[key][wait], node.blockage = None, wait
            if wait.is_told:
                self._tell_blocked(thread, wait, place)
            if gate.simulated_for is not None:
                got = gate.attempt(0)
            else:
                got = self._wait_long(wait) if seconds is None else self._wait_timed(gate.attempt, seconds)
        finally:
            node.blockage = outer
            del waits[key][wait]
            if not waits[key]:
                del waits[key]
            wait.leave(thread)
        if wait.is_told:
            self._tell_resumed(thread, wait, place, got)
        return got

    def _wait_timed(self, attempt: Callable[[float], bool], seconds: float) -> bool:
        """The time for which the program is stopped does not count."""
        stopped = self._host.clock.stopped
        deadline, left = monotonic() - stopped() + seconds, seconds
        while not attempt(left):
            if (left := deadline - monotonic() + stopped()) <= 0:
                return False
            left = max(left, 0.01)
        return True

    def _wait_long(self, wait: OsWait) -> bool:
        length = FIRST_SLICE
        while True:
            stirs = wait.stirs
            if wait.gate.attempt(length):
                return True
            wait.stuck_at, length = stirs, min(2 * length, LONGEST_SLICE)
            self._deadlocks.look()

    def _tell_blocked(self, thread: ThreadView, wait: OsWait, place: Place | None) -> None:
        self._nodes.is_in_use |= thread is self._nodes.main.own
        what = wait.wait(thread, False).text
        tell_blocked(self._host, thread, place, what, wait.resource, wait.subject, "blocked")

    def _tell_resumed(self, thread: ThreadView, wait: OsWait, place: Place | None, got: bool) -> None:
        waker = wait.woken_by if got else None
        words = "was woken by" if waker else "went on" if got else "was woken by its timeout"
        cause = "timer" if not got else "reply" if waker and wait.resource else "result"
        timeline = self._host.timeline
        timeline.add(
            "resume", thread.node.index, thread.id, place, words, waker and (waker.node.index, waker.id)
        )
        timeline.count(_resumed, thread, wait, f"{words} {waker.title}" if waker else words, cause)


def _resumed(thread: ThreadView, wait: OsWait, words: str, cause: str) -> RuntimeEvent:
    offered = {"wait": wait.subject, "cause": cause}
    return RuntimeEvent("resumed", thread.node, thread, lambda: (words, offered), token=id(wait.gate.target))


def _block_agent(gate: Blocker, seconds: float | None, frame: FrameType) -> bool:
    """In slices, so that an interrupt gets through in any OS thread."""
    wants_lock = (
        gate.purpose == "lock"
        and frame.f_code.co_qualname != "Condition.wait"
        and not frame.f_code.co_filename.startswith(_AGENT_FOLDER)
        and any(outer.f_code.co_filename == "<stdb>" for outer in outward(frame))
    )
    began = monotonic()
    while not gate.attempt(FIRST_SLICE if seconds is None else min(seconds, FIRST_SLICE)):
        if seconds is not None and monotonic() - began >= seconds:
            return False
        if seconds is None and wants_lock and monotonic() - began > _PATIENCE:
            raise RuntimeError("this needs a lock that the stopped program holds")
    return True
