"""A task as a thread, and an OS thread with its event loops as a node. Neither keeps a task alive."""

from __future__ import annotations

import asyncio
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from types import CodeType, FrameType
from typing import Any, Protocol
from weakref import ref

from ... import records as r
from ...timeline import Ancestry, Place
from ..base import NodeView, ThreadView, WaitView
from ..frames import await_chain, frames_of
from ..resources import Resource, at
from ..threading.nodes import OsNode

TERMS = r.Terms("asyncio", "task", "running", "suspended")


@dataclass(slots=True)
class Cause:
    """What set something off: a thread, or else what `words` say."""

    thread: ThreadView | None
    words: str = ""

    def __str__(self) -> str:
        return self.words if self.thread is None else self.thread.title


class Inspector(Protocol):
    """Finds out what tasks and loops wait for."""

    boundaries: set[int]
    """The ids of the code objects whose frames stand beneath each running task or callback."""

    def wait(self, thread: TaskThread, in_full: bool) -> WaitView: ...
    def blockers(self, thread: TaskThread) -> Iterable[ThreadView]: ...
    def has_timeout(self, thread: TaskThread) -> bool: ...
    def queues(self, node: LoopNode, limit: int) -> r.Queues: ...


def name_of(task: Any) -> str | None:
    # A subclass's method would be the program's code, and an eager task begins before it has its fields.
    is_native = isinstance(task, asyncio.Task)
    return shown_name(asyncio.Task.get_name(task) if is_native else getattr(task, "_name", None))


def shown_name(name: str | None) -> str | None:
    if not name or name == "None" or (name[:5] == "Task-" and name[5:].isdigit()):
        return None
    # anyio names a task by the whole path of its function, which can fill a line.
    return ".".join(name.replace(".<locals>", "").split(".")[-2:]) if "<locals>" in name else str(name)


class TaskThread(ThreadView):
    __slots__ = (
        "ancestry", "cancelled", "function", "group", "has_begun", "id", "is_over", "name", "node", "owner",
        "place", "purpose", "resource", "task", "woken_by",
    )  # fmt: skip
    node: LoopNode
    function: str

    def __init__(self, node: LoopNode, task: ref[Any], function: str, ancestry: Ancestry) -> None:
        self.node, self.id, self.task, self.function = node, next(node.ids), task, function
        self.ancestry: Ancestry | None = ancestry
        self.name = name_of(task())
        """A copy, so that a search among many reads no task."""
        self.has_begun = self.is_over = False
        self.woken_by: Cause | None = None
        """Not None while it is in the ready queue."""
        self.purpose = "start"
        self.resource: Resource | None = None
        self.place: Place | None = None
        self.group: Hashable = function
        self.cancelled: tuple[Cause, Place | None] | None = None
        self.owner: ThreadView | None = None
        """The task for which this one only acquires a lock, as under `wait_for` on Python 3.11."""

    def principal(self) -> ThreadView:
        return self.owner or self

    def state(self) -> r.ThreadState:
        node = self.node
        if self.is_over or self.task() is None:
            return "ended"
        if self not in node.running:
            return "blocked" if self.woken_by is None and self.has_begun else "ready"
        return "stacked" if node.running[-1] is not self else "blocked" if node.os.blockage else "running"

    def frames(self) -> list[FrameType]:
        running, task = self.node.running.copy(), self.task()
        coroutine = None if task is None or self.is_over else getattr(task, "_coro", None)
        if self in running and getattr(coroutine, "cr_running", True):
            segments, beneath = self.node.segments(), running.index(self) + (self.node.cause is not None)
            return segments[min(beneath + 1, len(segments) - 1)]
        return await_chain(coroutine)[::-1]

    def about_to_begin(self) -> CodeType | None:
        return None if self.has_begun else next((frame.f_code for frame in self.frames()), None)

    def wait(self, in_full: bool = False) -> WaitView | None:
        state, blockage = self.state(), self.node.os.blockage
        if state == "ready":
            wait = WaitView("its turn in the ready queue")
        elif state != "blocked":
            wait = WaitView("")
        elif blockage is not None and self in self.node.running:
            wait = blockage.wait(self, in_full)
            wait = wait._replace(details=[*wait.details, "it blocks its whole event loop meanwhile"])
        else:
            wait = self.node.inspector.wait(self, in_full)
        task = self.task()
        if self.cancelled is None or not (self.is_over or (task is not None and task.cancelling())):
            return wait
        cause, place = self.cancelled
        sequel = "" if state in ("ended", "ready") else ", and has gone on"
        return wait._replace(details=[*wait.details, f"it was cancelled by {cause}{at(place)}{sequel}"])

    def system_wait(self) -> str | None:
        return self.node.os.own.system_wait()

    def blockers(self) -> Iterable[ThreadView]:
        running, blockage = self.node.running, self.node.os.blockage
        if self.is_over:
            return ()
        if blockage is not None and running:  # nothing on this loop can move before the running task does
            return blockage.blockers(self) if running[-1] is self else running[-1:]
        return self.node.inspector.blockers(self) if self.state() == "blocked" else ()

    def has_timeout(self) -> bool:
        if (blockage := self.node.os.blockage) is not None and self.node.running:
            return blockage.is_timed
        return self.node.inspector.has_timeout(self)


class LoopNode(NodeView):
    """It has the number of its OS thread, unless that is inside our own runtime's `run`."""

    terms = TERMS

    def __init__(self, os: OsNode, inspector: Inspector, is_guest: bool) -> None:
        self.os, self.inspector, self.is_guest = os, inspector, is_guest
        self.name = "asyncio" if is_guest else os.name
        self.ids = count(1)
        self.tasks: dict[int, TaskThread] = {}
        self.remembered: OrderedDict[int, TaskThread] = OrderedDict()
        """The latest tasks that ended by being cancelled."""
        self.running: list[TaskThread] = []
        self.loop: Any = None
        """The one that is running."""
        self.cause: Cause | None = None
        """Of the plain callback that is running."""

    @property
    def index(self) -> int:
        return self._index if self.is_guest else self.os.index

    @index.setter
    def index(self, value: int) -> None:
        self._index = value

    def stack(self) -> Sequence[ThreadView]:
        return self.running.copy() if self.loop is not None or self.is_guest else self.os.stack()

    def heap(self) -> Sequence[ThreadView]:
        tasks = self.tasks.copy()
        for thread in self.running.copy():
            tasks.pop(thread.id, None)
        return list(tasks.values())

    def heap_groups(self, heap: Sequence[Any]) -> list[Hashable]:
        return [thread.group if thread.woken_by is None else (thread.group,) for thread in heap]

    def ended(self) -> Sequence[ThreadView]:
        return list(self.remembered.values())

    def find(self, thread_id: int) -> ThreadView | None:
        if thread_id == 0 and not self.is_guest:
            return self.os.own
        return self.tasks.get(thread_id) or self.remembered.get(thread_id)

    def is_empty(self, leaving: ThreadView | None) -> bool:
        if self.is_guest:
            return len(self.tasks) <= (leaving is not None and leaving.id in self.tasks)
        return self.loop is None and self.os.is_empty(leaving)

    def queues(self, limit: int) -> r.Queues:
        return self.inspector.queues(self, limit)

    def segments(self) -> list[list[FrameType]]:
        """The frames of the script, of the running task or callback, and of each eager task."""
        found: list[list[FrameType]] = [[]]
        for frame in frames_of(self.os.ident):
            found.append([]) if id(frame.f_code) in self.inspector.boundaries else found[-1].append(frame)
        return found[::-1]

    def loose_frames(self) -> list[FrameType]:
        return [] if self.running else self.segments()[-1]
