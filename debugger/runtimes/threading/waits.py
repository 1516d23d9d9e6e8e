"""What an OS thread waits for. Every wait ends in a lock, and the frames above the lock tell its purpose."""

from __future__ import annotations

from _thread import LockType
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import FrameType
from typing import Any, NamedTuple

from ..base import Host, ThreadView, WaitView
from ..frames import outward
from ..resources import MAX_FOLLOWED, NOTIFIED, PUT, SET, TAKEN, Resource, Resources
from ..stand_ins import is_stand_in
from .holds import Hold, gives_back, will_give_back
from .jobs import Jobs
from .lifecycle import Lifecycle
from .nodes import OsNodes

_LIBRARY = frozenset({"threading", "queue", "concurrent.futures._base", "concurrent.futures.thread"})
_PARKS = frozenset({"Condition.wait", "Thread._wait_for_tstate_lock", "Thread.join", "_shutdown"})
"""The functions that block on purpose. Any other that blocks merely wants a lock."""
_CALLS_OUT = frozenset({"Thread.run", "_WorkItem.run", "WorkerContext.run"})
_PURPOSES = {
    "Condition.wait": "condition", "Event.wait": "event", "Semaphore.acquire": "semaphore",
    "Barrier.wait": "barrier", "Queue.get": "item", "Queue.put": "room", "Queue.join": "drained",
    "Thread.join": "thread", "Thread.start": "start", "_shutdown": "shutdown", "Future.result": "future",
    "Future.exception": "future", "wait": "futures", "as_completed": "futures",
}  # fmt: skip
QUEUE_WAITS = {
    "item": ("an item of", (PUT, TAKEN)),
    "room": ("room in", (TAKEN, PUT)),
    "drained": ("the end of the work in", (TAKEN, PUT)),
}
"""For each wait at a queue: its words, and the verb whose last user is likeliest to end it."""
_WORDS = {"job": "a job", "start": "its new OS thread to begin", "internal": "a lock of the standard library"}
_VERBS = {"event": (SET,), "condition": (NOTIFIED,)}
NOUNS = dict.fromkeys(QUEUE_WAITS, "queue") | {
    noun: noun for noun in ("lock", "semaphore", "event", "condition", "barrier")
}


def resource_words(purpose: str, resource: Resource) -> str:
    return f"{QUEUE_WAITS[purpose][0]} {resource.title}" if purpose in QUEUE_WAITS else resource.title


def resource_wait(purpose: str, resource: Resource, in_full: bool) -> WaitView:
    """For a wait of either runtime at a lock, a queue or the like."""
    _, verbs = QUEUE_WAITS.get(purpose, ("", _VERBS.get(purpose, ())))
    text = resource_words(purpose, resource)
    if not in_full:
        return WaitView(text)
    holders = [holder.pid for holder, _ in resource.holders[:MAX_FOLLOWED]]
    return WaitView(text, holders, resource.holder_details(), resource.shared(*verbs) if verbs else ())


@dataclass
class ThreadingParts:
    nodes: OsNodes
    lifecycle: Lifecycle
    jobs: Jobs
    resources: Resources


class Blocker(NamedTuple):
    """The built-in object that an OS thread blocks in."""

    target: object
    purpose: str
    attempt: Callable[[float], bool]
    """Waits for so many seconds at most, and says whether it got through."""
    is_shut: Callable[[], bool]
    hold: Callable[[], Hold | None] = lambda: None
    is_scoped: bool = False
    """A `with` statement waits."""
    simulated_for: FrameType | None = None
    """Under a replay, the frame that waits. One attempt is then the whole wait, in virtual time."""


class OsWait:
    """It is stuck once a slice of it has passed in which nobody stirred its gate."""

    def __init__(
        self,
        services: ThreadingParts,
        gate: Blocker,
        seconds: float | None,
        purpose: str,
        subject: Any,
        is_told: bool,
    ) -> None:
        self._services, self.gate, self.purpose, self.subject = services, gate, purpose, subject
        self.seconds, self.is_timed, self.is_told = seconds, seconds is not None, is_told
        self.resource: Resource | None = None
        self.stirs, self.stuck_at = 0, -1
        self.woken_by: ThreadView | None = None

    def principal(self) -> ThreadView | None:
        return None

    def is_stuck(self) -> bool:
        if self.purpose in ("thread", "shutdown") and not self._threads():
            return False
        return self.stuck_at == self.stirs and self.gate.is_shut()

    def leave(self, waiter: ThreadView) -> None:
        if (resource := self.resource) is not None:
            resource.waiters.pop(waiter, None)
            if self.purpose == "lock":
                self._refresh(resource)

    def _refresh(self, resource: Resource) -> None:
        """A lock's holder changes too often to be kept up to date there, and matters only to a waiter."""
        holder, place, _ = self.gate.hold() or (None, None, None)
        resource.holders = [(holder, place)] if holder and resource.waiters and self.gate.is_shut() else []

    def _threads(self) -> list[ThreadView]:
        nodes = self._services.nodes
        if self.purpose == "shutdown":
            return [node.own for node in nodes.live() if not node.is_daemon and node is not nodes.main]
        return [thread] if (thread := self._services.lifecycle.thread_for(self.subject)) else []

    def _futures(self) -> list[Any]:
        futures = [self.subject] if self.purpose == "future" else list(self.subject or ())
        return [future for future in futures if future._state in ("PENDING", "RUNNING")]

    def _future_wait(self, future: Any) -> WaitView:
        if (job := self._services.jobs.of(future)) is not None:
            return self._services.jobs.wait(job)
        task = self._services.nodes.host.thread_for(future)
        if task is not None:
            return WaitView(f"the task {task.title}", [task.pid])
        return WaitView(str(self._services.resources.known(future) or "a future"))

    def wait(self, waiter: ThreadView, in_full: bool) -> WaitView:
        if self.resource is not None:
            if self.purpose == "lock":
                self._refresh(self.resource)
            wait = resource_wait(self.purpose, self.resource, in_full)
            if self.purpose == "barrier":
                wait = wait._replace(details=[f"{self.subject._count} of {self.subject._parties} have come"])
        elif self.purpose in ("thread", "shutdown"):
            threads = self._threads()[:MAX_FOLLOWED]
            named = (
                threads[0].title
                if len(threads) == 1
                else "the other OS threads"
                if threads
                else "an OS thread"
            )
            wait = WaitView(f"the end of {named}", [thread.pid for thread in threads])
        elif self.purpose in ("future", "futures"):
            futures = self._futures()
            parts = [self._future_wait(future) for future in futures[:MAX_FOLLOWED]]
            text = parts[0].text if len(futures) == 1 else f"{len(futures):,} futures"
            wait = WaitView(
                text, [pid for p in parts for pid in p.threads], [d for p in parts for d in p.details]
            )
        else:
            wait = WaitView(_WORDS.get(self.purpose, _WORDS["internal"]))
        if self.seconds is None:
            return wait
        return wait._replace(details=[*wait.details, f"with a timeout of {self.seconds:.3g} s"])

    def _lock_blockers(self, waiter: ThreadView) -> list[ThreadView]:
        """None for a lock that may be a signal, which a third thread will give."""
        holder, _, code = self.gate.hold() or (None, None, None)
        if holder is None or (self.resource is not None and self.resource.is_signal):
            return []
        if type(self.gate.target) is not LockType:  # only its holder can release a reentrant lock
            return [holder]
        if holder is waiter:
            return [holder] if code is None and self.gate.is_scoped else []
        return [holder] if code is None or gives_back(code) else []

    def blockers(self, waiter: ThreadView) -> Iterable[ThreadView]:
        if not self.is_stuck():
            return ()
        if self.purpose in ("lock", "internal"):
            return self._lock_blockers(waiter)
        if (resource := self.resource) is not None:
            code = self._services.nodes.host.code
            is_guard = all(will_give_back(code, *holder) for holder in resource.holders[:MAX_FOLLOWED])
            return resource.blockers(waiter) if is_guard else ()
        if self.purpose != "future":
            return self._threads() if self.purpose in ("thread", "shutdown") else ()
        if (job := self._services.jobs.of(self.subject)) is not None:
            return self._services.jobs.blockers(job)
        return filter(None, [self._services.nodes.host.thread_for(self.subject)])


def classify(host: Host, frame: FrameType, gate: Blocker) -> tuple[str, Any, bool]:
    """The purpose and subject of a call that blocks, and whether the timeline should tell of it."""
    purpose, subject, name = gate.purpose, gate.target, frame.f_code.co_qualname
    if frame.f_globals.get("__name__") not in _LIBRARY or name in _CALLS_OUT:
        return purpose, subject, host.code.place(frame) is not None
    if name == "_worker":
        return "job", None, False
    if name == "Condition.__enter__" and frame.f_back and host.code.place(frame.f_back):
        return purpose, subject, True
    if name == "Condition._acquire_restore" or (name == "Condition.wait" and type(subject) is not LockType):
        return purpose, subject, False  # it has been notified, and wants its lock back
    if name not in _PARKS:
        return "internal", None, False
    for outer in outward(frame):
        name = outer.f_code.co_qualname
        if is_stand_in(outer):
            continue
        if outer.f_globals.get("__name__") not in _LIBRARY or name in _CALLS_OUT:
            break
        if name in _PURPOSES:
            purpose, variables = _PURPOSES[name], host.read_locals(outer)
            subject = (
                variables.get("self") if "." in name else variables.get("pending") or variables.get("fs")
            )
    return purpose, subject, purpose != "start" and host.code.caller(1) is not None
