# cython: binding=False, always_allow_keywords=False
"""Who holds a concurrent object, and the queue of its exclusive calls."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Coroutine
from typing import Any

from ..errors import Deadlock
from ..kernel import tracepoints
from ..kernel.native import frames_left
from ..kernel.node import Node
from ..kernel.recursion import RESERVE
from ..kernel.reference import Address
from ..kernel.stack import insist
from ..kernel.thread import Thread
from ..kernel.wait import Wait
from ..pid import Pid

_TO_LEAVE = 4
"""The frames that `Gate.leave` needs before it can borrow more."""


class Gate:
    """An object's place in the cluster, and who holds it."""

    __slots__ = ("address", "holder", "method", "node", "queue")

    def __init__(self, node: Node | None, address: Address) -> None:
        self.node = node  # None in a proxy
        self.address = address
        self.holder: Thread | None = None
        self.method = ""
        self.queue: OrderedDict[int, QueuedCall] | None = None

    def enter(self, target: object, method: str, body: Coroutine[Any, Any, Any]) -> QueuedCall | None:
        """Take the object for the top thread, or else give the wait for its turn."""
        assert self.node is not None
        if frames_left() < _TO_LEAVE:
            raise RecursionError("maximum recursion depth exceeded")
        thread = self.node.level.thread
        if self.holder is thread:
            raise Deadlock(
                f"{thread.pid} calls {method}() on {object_name(target)}, which it already holds in "
                f"{self.method}(). Move the shared work to a method that is not @exclusive"
            )
        if self.holder is not None:
            return QueuedCall(self, target, method, body, thread)
        self.holder, self.method = thread, method
        return None

    def leave(self) -> None:
        assert self.node is not None
        if frames_left() < RESERVE:
            insist(self.release)
        else:
            self.release()
        if self.node.doomed:
            self.node.deliver_kill()

    def release(self) -> None:
        """Hand the object to the oldest queued call, which runs on top."""
        if not self.queue:
            self.holder = None
            return
        call = self.queue.popitem(False)[1]
        self.holder, self.method = call.thread, call.method
        assert self.node is not None
        self.node.wake(call.thread, None, "release", None)


class QueuedCall(Wait):
    __slots__ = ("body", "gate", "method", "target", "thread")
    _kind = "object"

    def __init__(
        self, gate: Gate, target: object, method: str, body: Coroutine[Any, Any, Any], thread: Thread
    ) -> None:
        self.gate = gate
        self.target = target
        self.method = method
        self.body = body  # not started: its frame stands at the method's first line
        self.thread = thread

    def _enlist(self, thread: Thread) -> None:
        gate = self.gate
        if gate.queue is None:
            gate.queue = OrderedDict()
        gate.queue[self.thread._id] = self
        if tracepoints.queued is not None and gate.holder is not None:
            tracepoints.queued(thread._node, thread, self.target, self.method, gate.holder)

    def _withdraw(self, thread: Thread) -> None:
        queue = self.gate.queue
        assert queue is not None
        del queue[self.thread._id]

    def _refund(self, thread: Thread, value: Any) -> None:
        self.gate.release()

    def _describe(self) -> str:
        holder = self.gate.holder
        return object_name(self.target) + ("" if holder is None else f", held by {holder.pid}")

    def _depends_on(self) -> tuple[Pid, ...]:
        holder = self.gate.holder
        return () if holder is None else (holder.pid,)


def object_name(target: Any) -> str:
    address = target._stackthreads_gate.address
    return f"{target.__class__.__name__} {address.node}.{address.number}"
