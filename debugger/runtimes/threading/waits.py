"""What an OS thread waits for. Every wait ends in a lock, and the frames above the lock tell its purpose."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import FrameType
from typing import Any

from ..base import Thread, Wait
from ..frames import outward
from ..resources import MAX_FOLLOWED, NOTIFIED, PUT, SET, TAKEN, Resource, Resources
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
    "Thread.join": "thread", "Thread.start": "internal", "_shutdown": "shutdown", "Future.result": "future",
    "Future.exception": "future", "wait": "futures", "as_completed": "futures",
}  # fmt: skip
QUEUE_WAITS = {
    "item": ("an item of", (PUT, TAKEN)),
    "room": ("room in", (TAKEN, PUT)),
    "drained": ("the end of the work in", (TAKEN, PUT)),
}
"""For each wait at a queue: its words, and the verb whose last user is likeliest to end it."""
_VERBS = {"event": (SET,), "condition": (NOTIFIED,)}
NOUNS = dict.fromkeys(QUEUE_WAITS, "queue") | {
    noun: noun for noun in ("lock", "semaphore", "event", "condition", "barrier")
}


def resource_wait(purpose: str, resource: Resource, in_full: bool) -> Wait:
    """For a wait of either runtime at a lock, a queue or the like."""
    words, verbs = QUEUE_WAITS.get(purpose, ("", _VERBS.get(purpose, ())))
    text = f"{words} {resource}".lstrip()
    if not in_full:
        return Wait(text)
    holders = [holder.pid for holder, _ in resource.holders[:MAX_FOLLOWED]]
    return Wait(text, holders, resource.holder_details(), resource.shared(*verbs) if verbs else ())


@dataclass
class Services:
    nodes: OsNodes
    lifecycle: Lifecycle
    jobs: Jobs
    resources: Resources


class OsWait:
    """It is stuck once a slice of it has passed in which nobody stirred its lock."""

    def __init__(self, services: Services, purpose: str, subject: Any, seconds: float | None) -> None:
        self._services, self.purpose, self.subject = services, purpose, subject
        self.seconds, self.is_timed = seconds, seconds is not None
        self.resource: Resource | None = None
        self.stirs, self.stuck_at = 0, -1
        self.woken_by: Thread | None = None
        self.refresh: Callable[[], bool] = lambda: True
        """Brings a lock's holder up to date. False if the lock is free, or the waiter has it."""

    def principal(self) -> Thread | None:
        return None

    def is_stuck(self) -> bool:
        if self.purpose in ("thread", "shutdown") and not self._threads():
            return False
        return self.stuck_at == self.stirs and not self.is_timed and self.refresh()

    def _threads(self) -> list[Thread]:
        nodes = self._services.nodes
        if self.purpose == "shutdown":
            return [node.own for node in nodes.live() if not node.is_daemon and node is not nodes.main]
        return [thread] if (thread := self._services.lifecycle.thread_for(self.subject)) else []

    def _futures(self) -> list[Any]:
        futures = [self.subject] if self.purpose == "future" else list(self.subject or ())
        return [future for future in futures if future._state in ("PENDING", "RUNNING")]

    def _future_wait(self, future: Any) -> Wait:
        if (job := self._services.jobs.of(future)) is not None:
            return self._services.jobs.wait(job)
        task = self._services.nodes.host.thread_for(future)
        return Wait("a future") if task is None else Wait(f"the task {task.title}", [task.pid])

    def wait(self, waiter: Thread, in_full: bool) -> Wait:
        if self.resource is not None:
            self.refresh()
            wait = resource_wait(self.purpose, self.resource, in_full)
        elif self.purpose in ("thread", "shutdown"):
            threads = self._threads()[:MAX_FOLLOWED]
            named = (
                threads[0].title
                if len(threads) == 1
                else "the other OS threads"
                if threads
                else "an OS thread"
            )
            wait = Wait(f"the end of {named}", [thread.pid for thread in threads])
        elif self.purpose in ("future", "futures"):
            futures = self._futures()
            parts = [self._future_wait(future) for future in futures[:MAX_FOLLOWED]]
            text = parts[0].text if len(futures) == 1 else f"{len(futures):,} futures"
            wait = Wait(
                text, [pid for p in parts for pid in p.threads], [d for p in parts for d in p.details]
            )
        else:
            wait = Wait("a job" if self.purpose == "job" else "a lock of the standard library")
        if self.seconds is None:
            return wait
        return wait._replace(details=[*wait.details, f"with a timeout of {self.seconds:.3g} s"])

    def blockers(self, waiter: Thread) -> Iterable[Thread]:
        if self.stuck_at != self.stirs or not self.refresh():
            return ()
        if self.resource is not None:
            # A plain lock that its holder waits for may be a signal that is yet to come.
            return [holder for holder in self.resource.blockers(waiter) if holder is not waiter]
        if self.purpose != "future":
            return self._threads() if self.purpose in ("thread", "shutdown") else ()
        if (job := self._services.jobs.of(self.subject)) is not None:
            return self._services.jobs.blockers(job)
        return filter(None, [self._services.nodes.host.thread_for(self.subject)])


def classify(services: Services, frame: FrameType, purpose: str, subject: object) -> tuple[str, Any, bool]:
    """The purpose and subject of a call that blocks, and whether the timeline should tell of it."""
    host, name = services.nodes.host, frame.f_code.co_qualname
    if frame.f_globals.get("__name__") not in _LIBRARY or name in _CALLS_OUT:
        return purpose, subject, host.code.place(frame) is not None
    if name == "_worker":
        return "job", None, False
    if name == "Condition.__enter__" and frame.f_back and host.code.place(frame.f_back):
        return purpose, subject, True
    if name not in _PARKS:
        return "internal", None, False
    for outer in outward(frame):
        name = outer.f_code.co_qualname
        if outer.f_globals.get("__name__") not in _LIBRARY or name in _CALLS_OUT:
            break
        if name in _PURPOSES:
            purpose, variables = _PURPOSES[name], host.read_locals(outer)
            subject = (
                variables.get("self") if "." in name else variables.get("pending") or variables.get("fs")
            )
    return purpose, subject, purpose != "internal" and host.code.caller(1) is not None
