"""OS threads, behind the agent's protocol. Every program has one, so this runtime is always there."""

from __future__ import annotations

from _thread import LockType, RLock, get_ident
from collections.abc import Callable, Hashable, Sequence, Set
from time import monotonic
from types import SimpleNamespace
from typing import Any

from ... import records as r
from ...protocol import Use
from ..base import EventKind, Host, NodeView, Runtime, ThreadView
from ..node_numbers import NodeNumbers
from ..operations import Operation, Operations
from ..patches import Patches
from ..resources import NOTIFIED, PUT, SET, TAKEN, Resources
from . import builtin_waits
from .blocking import Blocking
from .deadlocks import Deadlocks
from .jobs import Jobs
from .lifecycle import Lifecycle
from .locks import Locks
from .nodes import OsNode, OsNodes
from .waits import ThreadingParts


class ThreadingRuntime(Runtime):
    rank = 2

    def __init__(self, host: Host, numbers: NodeNumbers) -> None:
        self._host = host
        self.os_nodes = nodes = OsNodes(host, numbers)
        self.resources = Resources(host, nodes.actor)
        self.operations = Operations(host, self.resources)
        self.lifecycle = Lifecycle(nodes, self.operations)
        self.jobs = Jobs(nodes, self.lifecycle)
        self.deadlocks = Deadlocks(host, nodes)
        self._services = services = ThreadingParts(nodes, self.lifecycle, self.jobs, self.resources)
        self.blocking = Blocking(services, self.operations, self.deadlocks)
        self.locks = Locks(services, self.blocking)
        self._patches = Patches()
        self._latest = 0.0
        self._refresh: Callable[[list[OsNode]], None] = lambda nodes: None
        nodes.queues = self._queues

    def attach(self) -> None:
        if self._patches.closed:  # in a node that has been forked
            self.os_nodes.begin(self.os_nodes.main.index)
            self.deadlocks.renew()
        self._patches = patches = Patches()
        self.locks.patch(patches)
        builtin_waits.patch_join(patches, self.blocking)
        self.lifecycle.patch_raw(patches)
        patches.on_import("threading", self._patch_threading)
        patches.on_import("queue", self._patch_queue)
        patches.on_import("concurrent.futures._base", self._patch_futures)
        patches.on_import("concurrent.futures.thread", lambda module: self.jobs.patch(module, patches))
        patches.on_import("subprocess", lambda module: patches.set(module, "_time", self._time))

    def adopt(self) -> None:
        from . import adoption

        adoption.adopt(self._services)
        self._refresh = adoption.forget_ended_waits

    def detach(self) -> None:
        self.operations.clear()
        self._patches.close()

    def _time(self) -> float:
        """For the deadlines of the standard library: a clock that stands still while the program does."""
        self._latest = max(self._latest, monotonic() - self._host.clock.stopped())
        return self._latest

    def _patch_threading(self, threading: Any) -> None:
        patches, resources = self._patches, self.resources
        self.lifecycle.patch(threading, patches)
        patches.set(threading, "_time", self._time)
        patches.wrap(threading, "_thread_shutdown", lambda original: _joining_first(threading, original))
        resources.record_holders(patches, threading.Semaphore, "_value", "semaphore")
        resources.record_uses(patches, threading.Event, "set", "event", SET)
        resources.record_uses(patches, threading.Condition, "notify", "condition", NOTIFIED)
        self.operations.add(
            Operation(threading.Thread, "join", "OS thread", lambda thread: not thread.is_alive()),
            Operation(threading.Event, "wait", "event", threading.Event.is_set),
            Operation(threading.Condition, "wait", "condition", lambda _: False),
            Operation(threading.Event, "set", "event"),
            Operation(threading.Condition, "notify", "condition"),
            Operation(threading.Condition, "notify_all", "condition"),
            Operation(threading.Semaphore, "release", "semaphore"),
            *(
                Operation(kind, name, "lock")
                for kind in (LockType, RLock)
                for name in ("release", "__exit__")
            ),
        )

    def _patch_queue(self, queue: Any) -> None:
        self._patches.set(queue, "time", self._time)
        builtin_waits.patch_simple_queue(queue, self._patches, self.blocking, self.resources)
        self.resources.record_uses(self._patches, queue.Queue, "put", "queue", PUT)
        self.resources.record_uses(self._patches, queue.Queue, "get", "queue", TAKEN)
        for kind in queue.Queue, queue.SimpleQueue:
            self.operations.add(
                Operation(kind, "get", "queue", lambda each: not each.empty()),
                Operation(kind, "put", "queue"),
                Operation(kind, "put_nowait", "queue"),
            )

    def _patch_futures(self, futures: Any) -> None:
        self.jobs.patch_futures(futures, self._patches)
        self._patches.set(futures, "time", SimpleNamespace(monotonic=self._time))
        self.operations.add(
            Operation(futures.Future, "result", "future", futures.Future.done),
            Operation(futures.Future, "set_result", "future"),
            Operation(futures.Future, "set_exception", "future"),
        )

    def listen(self, kinds: Set[EventKind]) -> None:
        self.operations.listen(kinds)

    def report_failures(self) -> None:
        self.jobs.report_failures()

    def nodes(self) -> Sequence[NodeView]:
        nodes = self.os_nodes
        self._refresh(live := nodes.live())
        return [node for node in live if node.ident != nodes.numbers.host] if nodes.is_in_use else ()

    def running_node(self) -> NodeView | None:
        nodes, ident = self.os_nodes, get_ident()
        if ident == nodes.numbers.host or (ident == nodes.main.ident and not nodes.is_in_use):
            return None
        return nodes.here()

    def _queues(self, index: int, limit: int) -> r.Queues:
        jobs = self.jobs.waiting(index)
        busy = tuple(self.resources.busy(index, limit))
        return r.Queues(index, objects=busy, jobs=tuple(jobs[:limit]), job_count=len(jobs))

    def objects(self, limit: int) -> tuple[list[tuple[r.ObjectInfo, object]], int]:
        busy = self.resources.busy(None, limit)
        return [(info, None) for info in busy], len(busy)

    def uses(self, waiter: ThreadView | None, key: Hashable) -> list[Use]:
        is_mine = isinstance(key, int) and waiter is not None
        return self.resources.uses(key) if is_mine else []

    def thread_for(self, value: object) -> ThreadView | None:
        return self.lifecycle.thread_for(value)


def _joining_first(threading: Any, original: Callable[[], None]) -> Callable[[], None]:
    """From Python 3.13 the wait at the exit is in C. Joining first makes it one that `why` can explain."""

    def is_awaited(thread: Any) -> bool:
        is_other = thread is not threading.current_thread() and thread is not threading.main_thread()
        return is_other and not thread._daemonic and threading.Thread.is_alive(thread)

    def shut_down() -> None:
        while awaited := list(filter(is_awaited, threading.enumerate())):
            for thread in awaited:
                threading.Thread.join(thread)  # not a subclass's, which Python would not call
        original()

    return shut_down
