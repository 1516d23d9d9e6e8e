"""The calls in which an OS thread blocks: a lock's `acquire`, a simple queue's `get`, and `join`.

Their types are patched in place, so the program keeps its real locks. A wait that is over at once costs
one Python call.
"""

from __future__ import annotations

import _thread
import re
from _thread import TIMEOUT_MAX
from collections.abc import Callable
from functools import partial
from sys import _getframe
from time import monotonic
from types import FrameType
from typing import Any

from ...timeline import Place
from ..base import Event, Thread
from ..frames import outward
from ..operations import Operations
from ..patches import Patches, hide_frame
from ..resources import PUT, TAKEN, Holder, tell_blocked
from .deadlocks import FIRST_SLICE, LONGEST_SLICE, Deadlocks
from .waits import NOUNS, OsWait, Services, classify

Attempt = Callable[[float], bool]
_OWNER = re.compile(r"owner=(\d+)")
_PATIENCE = 1.0
"""How long the agent's own expression waits for a lock, whose holder is halted and cannot release it."""


def _seconds(blocking: Any = True, timeout: Any = -1) -> float | None:
    """How long a call of `acquire` may wait. Zero for any that the lock itself should answer or refuse."""
    if type(blocking) not in (bool, int) or not blocking or type(timeout) not in (int, float):
        return 0
    return None if timeout == -1 else timeout if 0 < timeout <= TIMEOUT_MAX else 0


class Blocking:
    def __init__(self, services: Services, operations: Operations, deadlocks: Deadlocks) -> None:
        self._services, self._operations, self._deadlocks = services, operations, deadlocks
        self._nodes, self._host = services.nodes, services.nodes.host
        self._holders: dict[int, tuple[Thread | None, Place | None]] = {}  # by the id of a plain lock
        self._waits: dict[int, list[OsWait]] = {}  # by the id of what they are blocked in

    def patch_locks(self, patches: Patches) -> None:
        for kind in _thread.LockType, _thread.RLock:
            for name in "__enter__", "acquire":  # in this order, for both call the true `acquire`
                patches.wrap(kind, name, partial(self._acquiring, kind.acquire, kind is _thread.LockType))
        for name in "release", "__exit__":
            patches.wrap(_thread.LockType, name, self._releasing)
        patches.wrap(getattr(_thread, "_ThreadHandle", None), "join", self._joining)

    def patch_queue(self, queue: Any, patches: Patches) -> None:
        patches.wrap(queue.SimpleQueue, "get", lambda original: self._getting(original, queue.Empty))
        for name in "put", "put_nowait":
            patches.wrap(queue.SimpleQueue, name, self._putting)

    def _acquiring(self, original: Callable[..., bool], is_plain: bool, _: object) -> Callable[..., bool]:
        holders, actor, place = self._holders, self._nodes.actor, self._host.code.place

        def acquire(lock: Any, /, *args: Any, **named: Any) -> bool:
            try:
                is_usual = len(args) + len(named) <= 2 and (
                    not named or named.keys() <= {"blocking", "timeout"}
                )
                seconds = None if not args and not named else _seconds(*args, **named) if is_usual else 0
                if seconds == 0:
                    got = original(lock, *args, **named)
                elif not (got := original(lock, False)):
                    got = self._block(lock, "lock", seconds, lambda most: original(lock, True, most))
            except BaseException as error:
                hide_frame(error)
                raise
            if got and is_plain:
                holders[id(lock)] = actor(), place(_getframe().f_back or _getframe())
            return got

        return acquire

    def _releasing(self, original: Callable[..., None]) -> Callable[..., None]:
        holders, waits, resources, actor = (
            self._holders,
            self._waits,
            self._services.resources,
            self._nodes.actor,
        )

        def release(lock: Any, /, *args: Any) -> None:
            holder, _ = holders.pop(id(lock), (None, None))
            if id(lock) in waits:
                self._announce(lock)
            try:
                original(lock, *args)
            except BaseException as error:
                hide_frame(error)
                raise
            if id(lock) in waits:
                self._stir(lock)
            if (resource := resources.known(lock)) is not None:
                resource.is_signal |= holder is not actor()
                resource.holders = []

        return release

    def _joining(self, original: Callable[..., None]) -> Callable[..., None]:
        def join(handle: Any, timeout: Any = None, /) -> None:
            def attempt(most: float) -> bool:
                original(handle, most)
                return bool(handle.is_done())

            try:
                if (seconds := None if timeout is None else _seconds(True, timeout)) == 0:
                    original(handle, timeout)
                elif not attempt(0):
                    self._block(handle, "thread", seconds, attempt)
            except BaseException as error:
                hide_frame(error)
                raise

        return join

    def _getting(self, original: Callable[..., Any], empty: type[Exception]) -> Callable[..., Any]:
        def get(queue: Any, /, block: Any = True, timeout: Any = None) -> Any:
            taken = []

            def attempt(most: float) -> bool:
                try:
                    taken.append(original(queue, True, most))
                except empty:
                    return False
                return True

            try:
                seconds = _seconds(block, -1 if timeout is None else 0 if timeout == -1 else timeout)
                if seconds == 0:
                    taken.append(original(queue, block, timeout))
                elif not (attempt(0) or self._block(queue, "item", seconds, attempt)):
                    raise empty
            except BaseException as error:
                hide_frame(error)
                raise
            self._services.resources.use(queue, "queue", TAKEN)
            return taken.pop()

        return get

    def _putting(self, original: Callable[..., None]) -> Callable[..., None]:
        def put(queue: Any, /, *args: Any, **named: Any) -> None:
            self._services.resources.use(queue, "queue", PUT)
            self._announce(queue)
            original(queue, *args, **named)
            self._stir(queue)

        return put

    def _announce(self, target: object) -> None:
        """Before a waiter can wake: say who woke it, and tell `follow`."""
        waits = self._waits.get(id(target), ())
        for wait in waits:
            wait.woken_by = self._nodes.actor()
        is_awaited = any(wait.purpose not in ("internal", "job") for wait in waits)
        if is_awaited and "woke" in self._operations.wanted and (node := self._host.running_node()):
            self._host.report(Event("woke", node, token=id(target)))

    def _stir(self, target: object) -> None:
        for wait in self._waits.get(id(target), ()):
            wait.stirs += 1

    def _holder_of(self, lock: Any) -> list[Holder]:
        if type(lock) is _thread.LockType:
            holder, place = self._holders.get(id(lock), (None, None))
            return [(holder, place)] if holder is not None and lock.locked() else []
        owner = _OWNER.search(_thread.RLock.__repr__(lock))  # a reentrant lock records its own
        node = self._nodes.by_ident.get(int(owner[1])) if owner else None
        return [] if node is None else [(node.running or node.own, None)]

    def _block(self, target: object, purpose: str, seconds: float | None, attempt: Attempt) -> bool:
        if self._host.in_agent():
            return self._block_agent(purpose, seconds, attempt, _getframe(2))
        frame, node = _getframe(1).f_back or _getframe(), self._nodes.here()
        purpose, subject, is_told = classify(self._services, frame, purpose, target)
        wait, thread = OsWait(self._services, purpose, subject, seconds), self._nodes.actor() or node.own
        if purpose in NOUNS and subject is not None:
            resource = wait.resource = self._services.resources.named(subject, NOUNS[purpose], outward(frame))
            resource.waiters[thread] = None
            if purpose == "lock":
                wait.refresh = lambda: self._refresh(resource, target, thread)
                wait.refresh()
        outer, node.blockage = node.blockage, wait  # a signal handler or a finalizer may block inside a wait
        self._waits[id(target)] = [*self._waits.get(id(target), ()), wait]
        place = self._host.code.caller(1) if is_told else None
        try:
            if is_told:
                self._tell_blocked(thread, wait, place)
            got = self._wait(wait, attempt)
        finally:
            node.blockage = outer
            if others := [other for other in self._waits.pop(id(target), ()) if other is not wait]:
                self._waits[id(target)] = others
            if wait.resource is not None:
                wait.resource.waiters.pop(thread, None)
        if got and type(target) is _thread.LockType:
            self._holders[id(target)] = thread, place
        if is_told:
            self._tell_resumed(thread, wait, place, got, id(target))
        return got

    def _refresh(self, resource: Any, lock: Any, waiter: Thread) -> bool:
        resource.holders = self._holder_of(lock)
        if type(lock) is _thread.LockType:
            return bool(lock.locked())
        return any(holder is not waiter for holder, _ in resource.holders) or self._is_orphaned(lock)

    def _is_orphaned(self, lock: Any) -> bool:
        owner = _OWNER.search(_thread.RLock.__repr__(lock))
        return owner is not None and int(owner[1]) not in (0, *self._nodes.by_ident)

    def _wait(self, wait: OsWait, attempt: Attempt) -> bool:
        if wait.seconds is not None:
            stopped = self._host.clock.stopped
            deadline, left = monotonic() - stopped() + wait.seconds, wait.seconds
            while not attempt(left):
                if (left := deadline - monotonic() + stopped()) <= 0.001:
                    return False
                left = max(left, 0.01)  # the program is stopped, or has been, and that time does not count
            return True
        length = FIRST_SLICE
        while True:
            stirs = wait.stirs
            if attempt(length):
                return True
            wait.stuck_at, length = stirs, min(2 * length, LONGEST_SLICE)
            self._deadlocks.look()

    def _block_agent(self, purpose: str, seconds: float | None, attempt: Attempt, frame: FrameType) -> bool:
        """In slices, so that an interrupt gets through in any OS thread."""
        is_users = any(outer.f_code.co_filename == "<stdb>" for outer in outward(frame))
        wants_lock = is_users and frame.f_code.co_qualname != "Condition.wait" and purpose == "lock"
        began = monotonic()
        while not attempt(FIRST_SLICE if seconds is None else min(seconds, FIRST_SLICE)):
            if seconds is not None and monotonic() - began >= seconds:
                return False
            if seconds is None and wants_lock and monotonic() - began > _PATIENCE:
                raise RuntimeError("this needs a lock that the stopped program holds")
        return True

    def _tell_blocked(self, thread: Thread, wait: OsWait, place: Place | None) -> None:
        self._nodes.is_in_use |= thread is self._nodes.main.own
        tell_blocked(
            self._host, thread, place, wait.wait(thread, False).text, wait.resource, wait.subject, "blocked"
        )

    def _tell_resumed(self, thread: Thread, wait: OsWait, place: Place | None, got: bool, token: int) -> None:
        waker = wait.woken_by if got else None
        words = "was woken by" if waker else "went on" if got else "was woken by its timeout"
        timeline = self._host.timeline
        timeline.add(
            "resume", thread.node.index, thread.id, place, words, waker and (waker.node.index, waker.id)
        )
        timeline.count(_resumed, thread, wait, f"{words} {waker.title}" if waker else words, token)


def _resumed(thread: Thread, wait: OsWait, words: str, token: int) -> Event:
    offered = {
        "wait": wait.subject,
        "cause": "reply" if wait.woken_by else "timer" if "timeout" in words else "result",
    }
    return Event("resumed", thread.node, thread, lambda: (words, offered), token=token)
