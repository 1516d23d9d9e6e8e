"""Recording the life of each task: its creation, each step, who woke or cancelled it, and its end."""

from __future__ import annotations

from _thread import get_ident
from collections.abc import Callable
from functools import partial
from typing import Any
from weakref import ref

from ...timeline import remember
from ..base import Host, RuntimeEvent
from ..resources import at, tell_blocked
from ..threading.runtime import ThreadingRuntime
from ..threading.waits import NOUNS, QUEUE_WAITS, resource_words
from .inspector import task_of
from .tasks import Cause, LoopNode, TaskThread
from .waits import WORDS, Waits, classify

_ACQUIRERS = ("Lock.acquire", "Semaphore.acquire")
CREATED, YIELDED, UNKNOWN = (
    Cause(None, "its creation"),
    Cause(None, "the loop, in its turn"),
    Cause(None, "a callback"),
)
_OWN_CALLBACK = Cause(None, "a callback of its own")
_CAUSES = {"a timer": "timer", YIELDED.words: "yield"}
_NEVER_IN_CYCLE = frozenset({*WORDS, *QUEUE_WAITS, "condition", "barrier"})


class TaskRecorder:
    """`node_for` gives the node of a loop."""

    def __init__(
        self,
        host: Host,
        threading: ThreadingRuntime,
        node_for: Callable[[Any], LoopNode],
        running_nodes: dict[int, LoopNode],
    ) -> None:
        self._host, self._timeline, self._threading, self._node_for = host, host.timeline, threading, node_for
        self._lifecycle, self._resources = threading.lifecycle, threading.resources
        self.by_task: dict[int, TaskThread] = {}
        self.failed: dict[int, TaskThread] = {}
        """Those that have failed, until they are freed."""
        self.waits = Waits(host, threading.jobs, self.thread_of)
        self.running_nodes = running_nodes
        """By OS thread."""
        self._groups: dict[Any, Any] = {}

    def thread_of(self, task: object) -> TaskThread | None:
        return self.by_task.get(id(task))

    def cause(self) -> Cause:
        """Of whatever is being done now."""
        node = self.running_nodes.get(get_ident())
        if node is None:
            return Cause(self._threading.os_nodes.actor(), "the script")
        return Cause(node.running[-1]) if node.running else node.cause or UNKNOWN

    def create(self, task: Any, coroutine: Any, loop: Any) -> TaskThread:
        node, key = self._node_for(loop), id(task)
        function = getattr(coroutine, "__qualname__", None) or type(coroutine).__name__
        creator_node, creator_id, place, older, length = self._lifecycle.descend()
        place = None if place == self._resources.beneath_loop.get(get_ident()) else place
        ancestry = creator_node, creator_id, place, older, length
        thread = TaskThread(node, ref(task, partial(self._freed, key)), function, ancestry)
        self.by_task[key] = node.tasks[thread.id] = thread
        if function in _ACQUIRERS:
            thread.owner = self._threading.os_nodes.actor()
        return thread

    def announce(self, thread: TaskThread, coroutine: Any) -> None:
        if self._threading.operations.wanted:
            self._lifecycle.announce(thread, thread, coroutine, (), thread.function)

    def _freed(self, key: int, _: object) -> None:
        self.failed.pop(key, None)
        if (thread := self.by_task.pop(key, None)) is not None:
            thread.node.tasks.pop(thread.id, None)
            thread.name = None
            if thread.resource is not None:
                thread.resource.waiters.pop(thread, None)

    def wake(self, thread: TaskThread) -> None:
        """Its next step has joined the ready queue."""
        if thread.node.running and thread.node.running[-1] is thread:
            thread.woken_by = YIELDED
            return
        cause = self.cause()
        thread.woken_by = _OWN_CALLBACK if cause.thread is thread else cause
        if self._threading.operations.wanted:
            self._tell_follow(thread)

    def wake_soon(self, future: Any) -> None:
        """A callback that has joined the ready queue will wake whoever awaits `future`."""
        for callback, _ in future._callbacks or ():
            self._tell_follow(self.thread_of(task_of(callback)))

    def _tell_follow(self, thread: TaskThread | None) -> None:
        if thread and "woke" in self._threading.operations.wanted and (node := self._host.running_node()):
            self._host.report(RuntimeEvent("woke", node, token=thread))

    def enter(self, thread: TaskThread) -> None:
        node, cause, thread.woken_by = thread.node, thread.woken_by or UNKNOWN, None
        node.running.append(thread)
        node.os.running = thread
        if not thread.has_begun:
            thread.has_begun = True
            self._lifecycle.started(thread, thread.function, thread)
            return
        self._threading.deadlocks.suspects.pop(thread, None)
        task = thread.task()
        waiter = getattr(task, "_fut_waiter", None)
        is_cancelled = getattr(task, "_must_cancel", False) or (waiter is not None and waiter.cancelled())
        if (resource := thread.resource) is not None:
            del resource.waiters[thread]
            thread.resource = None
            if thread.purpose == "semaphore" and not is_cancelled:  # the releaser has counted it down
                self._resources.hold(resource, thread, thread.place)
        verb = "was woken to be cancelled by" if is_cancelled else "was woken by"
        waker = cause.thread and (cause.thread.node.index, cause.thread.id)
        detail = verb if waker else (verb, cause.words)
        if self._timeline.record("resume", node.index, thread.id, thread.place, detail, waker):
            self._timeline.ring(_resumed, thread, verb, cause, waiter)

    def leave(self, thread: TaskThread, task: Any) -> None:
        node = thread.node
        try:
            if ended := task.done():
                self._end(thread, task)
        finally:
            node.running.pop()
            node.os.running = node.running[-1] if node.running else None
        if not ended:
            self.suspend(thread, task)
        if "left" in self._threading.operations.wanted:
            text = f"{thread.title} has {'ended' if ended else 'been suspended'}"
            self._host.report(RuntimeEvent("left", node, thread, step_text=text, ended=ended))

    def _end(self, thread: TaskThread, task: Any) -> None:
        thread.is_over, words = True, None
        if task.cancelled():
            cause, place = thread.cancelled or (UNKNOWN, None)
            words = f"was cancelled by {cause}{at(place)}" if thread.cancelled else "was cancelled"
            remember(thread.node.remembered, thread.id, thread)
        elif task._exception is not None:
            self.failed[id(task)] = thread
        try:
            self._lifecycle.ended(thread, task._exception, words)
        finally:
            thread.node.tasks.pop(thread.id, None)

    def suspend(self, thread: TaskThread, task: Any) -> None:
        parked, place, subject = classify(task), None, task._fut_waiter
        purpose = parked.purpose
        for frame in reversed(parked.chain):
            if (place := self._host.code.place(frame)) is not None:
                break
        if place is not thread.place or purpose != thread.purpose:
            thread.purpose, thread.place, group = purpose, place, (place or thread.function, purpose)
            thread.group = self._groups.setdefault(group, group)
        try:
            if parked.frame is not None and purpose in NOUNS:
                subject = self._host.read_locals(parked.frame, ("self",))["self"]
                resource = self._resources.named(subject, NOUNS[purpose], reversed(parked.chain))
                resource.waiters[thread] = None
                what, thread.resource = resource_words(purpose, resource), resource
            else:
                what = self.waits.words(task, parked)
        except Exception:  # this reads asyncio's insides, and another version must not fail the program
            what = "a future"
        if purpose not in _NEVER_IN_CYCLE:
            self._threading.deadlocks.suspects[thread] = None
        tell_blocked(self._host, thread, place, what, thread.resource, subject, "suspended")

    def cancelling(self, task: Any) -> None:
        thread = self.by_task.get(id(task))
        if thread is not None and not thread.is_over:
            cause, place = self.cause(), self._resources.caller()
            thread.cancelled = Cause(cause.thread, "a timeout") if cause.words == "a timer" else cause, place
            by = cause.thread and (cause.thread.node.index, cause.thread.id)
            words = f"was told to cancel by {thread.cancelled[0]}{at(place)}"
            self._timeline.add("cancel", thread.node.index, thread.id, thread.place, words, by)
            self._timeline.count(RuntimeEvent, "noted", thread.node, thread)

    def report_failure(self, error: BaseException, remark: str) -> bool:
        """Stop for an error that nobody will see, if it has been through the program's code."""
        entry, is_shown = error.__traceback__, False
        while entry is not None and not is_shown:
            is_shown, entry = self._host.code.place(entry.tb_frame) is not None, entry.tb_next
        if is_shown := is_shown and isinstance(error, Exception):
            node = self._host.running_node() or self._threading.os_nodes.main
            self._host.report(RuntimeEvent("fatal", node, error=error, step_text=remark))
        return is_shown

    def report_failures(self) -> bool:
        reported = False
        for key, thread in list(self.failed.items()):
            task = thread.task()
            if task is not None and task._log_traceback:
                del self.failed[key]
                reported |= self.report_failure(task._exception, "nobody has awaited its task")
        return reported


def _resumed(thread: TaskThread, verb: str, cause: Cause, waiter: object) -> RuntimeEvent:
    text = f"{verb} {cause}"
    reason = (
        "cancel" if "cancel" in verb else "reply" if cause.thread else _CAUSES.get(cause.words, "message")
    )
    offered = {"wait": waiter, "cause": reason}
    return RuntimeEvent(
        "resumed", thread.node, thread, lambda: (text, offered), f"{thread.title} {text}.", token=thread
    )
