"""The scheduler's threads and nodes, as the agent sees them. These objects are made on demand."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from types import CodeType, FrameType
from typing import Any, overload

from ....scheduler import view
from ... import records as r
from ...pids import format_pid
from ...protocol import Shared
from ...timeline import Ancestry
from ...values import brief
from ..base import NodeView, ThreadView, WaitView
from ..frames import frames_of, variable_name
from .context import RunContext
from .messages import describe_message

_SEARCHED = 2000
"""How many of a node's objects and messages are searched for holders and for what is shown."""
_MAX_FOLLOWED, _MAX_CHANNELS = 50, 8
CHANNEL_VERBS = "taken from", "replied to"
"""The last taker of a channel that serves as a lock holds its token. Else try the last replier."""


def pid_of(thread: view.Thread) -> str:
    return format_pid(view.node_of(thread).index, thread.id)


class StackThread(ThreadView):
    """A thread's `note` holds its ancestry, and its key for `heap_groups`."""

    __slots__ = ("_context", "id", "thread")

    def __init__(self, context: RunContext, thread: view.Thread) -> None:
        self._context, self.thread, self.id = context, thread, thread.id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StackThread) and other.thread is self.thread

    def __hash__(self) -> int:
        return self.id

    @property
    def node(self) -> NodeView:  # type: ignore[override]
        return StackNode(self._context, view.node_of(self.thread))

    @property
    def pid(self) -> str:
        return pid_of(self.thread)

    @property
    def name(self) -> str | None:  # type: ignore[override]
        return view.name(self.thread)

    @property
    def ancestry(self) -> Ancestry | None:  # type: ignore[override]
        ancestry, _ = self.thread.note or (None, None)
        return ancestry

    def state(self) -> r.ThreadState:
        thread = self.thread
        state, wait = view.state(thread), view.wait_of(thread)
        if wait is not None and state == "running" and view.queued_frame(thread):
            # It has joined an object's queue, and is about to spill.
            return "running" if thread.pid in view.depends_on(wait) else "blocked"
        return state

    def frames(self) -> list[FrameType]:
        return view.frames(self.thread)

    def about_to_begin(self) -> CodeType | None:
        queued = view.queued_frame(self.thread)
        return queued.f_code if queued else getattr(view.unstarted(self.thread), "__code__", None)

    def mail(self) -> int:
        return len(view.mailbox(self.thread))

    def wait(self, in_full: bool = False) -> WaitView | None:
        wait = view.wait_of(self.thread)
        if wait is None:
            return None
        text = view.describe(wait)
        channels = [source for source in view.sources(wait) if isinstance(source, view.Channel)]
        if channels and view.wait_kind(wait) != "any" and (name := self._name_for(channels[0])):
            text += f" ({name})"
        if not in_full or self.state() != "blocked":
            return WaitView(text)
        pids = [str(other) for other in view.depends_on(wait)[:_MAX_FOLLOWED]]
        if (task := self._context.task_of(wait)) is not None:
            pids.append(task.pid)
        shared = [
            Shared(view.describe(channel), view.channel_number(channel), CHANNEL_VERBS)
            for channel in channels[:_MAX_CHANNELS]
        ]
        return WaitView(text, pids, (), shared)

    def _name_for(self, channel: object) -> str | None:
        host = self._context.host
        shown = (frame for frame in self.frames() if host.code.place(frame))
        return next((variable_name(channel, frame, host.read_locals(frame)) for frame in shown), None)

    def blockers(self) -> Iterable[ThreadView]:
        other = sole_blocker(self.thread)
        return () if other is None else (StackThread(self._context, other),)

    def has_timeout(self) -> bool:
        return view.has_timeout(self.thread)


def sole_blocker(thread: view.Thread) -> view.Thread | None:
    """The thread of this process whose result or object a blocked thread waits for."""
    wait = view.wait_of(thread)
    if wait is None or view.wait_kind(wait) not in ("future", "object"):
        return None
    for pid in view.depends_on(wait):
        node = None if pid.node is None else view.node_at(view.node_of(thread), pid.node)
        return None if node is None else view.find(node, pid)
    return None


class _Heap(Sequence[ThreadView]):
    def __init__(self, context: RunContext, threads: list[view.Thread]) -> None:
        self._context, self.threads = context, threads

    def __len__(self) -> int:
        return len(self.threads)

    @overload
    def __getitem__(self, index: int) -> ThreadView: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[ThreadView]: ...
    def __getitem__(self, index: int | slice) -> ThreadView | Sequence[ThreadView]:
        if isinstance(index, slice):
            return _Heap(self._context, self.threads[index])
        return StackThread(self._context, self.threads[index])

    def index(self, value: Any, start: int = 0, stop: int = 0) -> int:
        return list(map(id, self.threads)).index(id(getattr(value, "thread", None)))


class StackNode(NodeView):
    terms = r.Terms()

    def __init__(self, context: RunContext, node: view.Node) -> None:
        self._context, self.node = context, node
        self.index, self.name, self.creation = node.index, node.name, node.creation

    def stack(self) -> Sequence[ThreadView]:
        return [StackThread(self._context, thread) for thread in view.stack(self.node)]

    def top(self) -> ThreadView | None:
        thread = view.top(self.node)
        return None if thread is None else StackThread(self._context, thread)

    def heap(self) -> Sequence[ThreadView]:
        return _Heap(self._context, list(view.heap(self.node)))

    def heap_groups(self, heap: Sequence[ThreadView]) -> list[Hashable]:
        assert isinstance(heap, _Heap)
        # The recorder noted each thread's place and sort of wait as it blocked, so no frame is visited here.
        keys: list[Hashable] = [thread.note[1] for thread in heap.threads]
        if ready := set(map(id, view.ready(self.node))):
            pairs = zip(heap.threads, keys, strict=True)
            keys = [("ready", key) if id(thread) in ready else key for thread, key in pairs]
        return keys

    def find(self, thread_id: int) -> ThreadView | None:
        thread = view.find(self.node, view.pid_at(self.node, self.index, thread_id))
        return None if thread is None else StackThread(self._context, thread)

    def is_empty(self, leaving: ThreadView | None) -> bool:
        others = (thread for thread in self.stack() if thread != leaving and thread.state() != "ended")
        return not (view.heap(self.node) or any(others) or any(m.shown for m in view.inbox(self.node)))

    def loose_frames(self) -> list[FrameType]:
        running, host = view.running_node(), self._context.numbers.host
        return frames_of(host) if host and (running is None or view.top(running) is None) else []

    def queues(self, limit: int) -> r.Queues:
        node, heap = self.node, view.heap(self.node)
        inbox, ready = view.inbox(node), view.ready(node)
        front = [message for message in islice(inbox, _SEARCHED) if message.shown]
        timer_count, timers = view.timers(node)
        held = (target for target in view.objects(node, _SEARCHED) if view.holding(target).holder is not None)
        ends = [*view.stack(node), *islice(heap, 100), *reversed(list(islice(reversed(heap), 100)))]
        boxes = (
            r.MailboxInfo(pid_of(thread), tuple(brief(m, 40) for m in islice(mail, 5)), len(mail))
            for thread in {id(thread): thread for thread in ends}.values()
            if (mail := view.mailbox(thread))
        )
        return r.Queues(
            node.index,
            tuple(map(describe_message, front[:limit])),
            len(front) + max(len(inbox) - _SEARCHED, 0),
            tuple(object_info(target, limit) for target in islice(held, limit)),
            tuple(map(pid_of, islice(ready, limit))),
            len(ready),
            tuple(r.TimerInfo(pid_of(t), max(due - view.clock(node), 0)) for due, t in islice(timers, limit)),
            timer_count,
            tuple(islice(boxes, limit)),
        )


def object_info(target: view.Concurrent, limit: int) -> r.ObjectInfo:
    holder, method, queue = view.holding(target)
    return r.ObjectInfo(
        view.object_name(target),
        view.address(target).node,
        None if holder is None else r.Call(pid_of(holder), method),
        tuple(r.Call(pid_of(call.thread), call.method) for call in islice(queue, limit)),
        len(queue),
    )
