"""The queues of a loop, and the timeouts among its timers."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from operator import attrgetter
from types import BuiltinFunctionType, MethodType
from typing import Any

from ... import records as r
from ...values import fields
from ..base import Host, ThreadView, WaitView
from ..sockets import describe_descriptor
from ..threading.lifecycle import function_name
from .tasks import LoopNode, TaskThread
from .waits import Waits

_SEARCHED = 2000
_MAX_CREATORS = 8
_MAX_DEPTH, _MAX_PARTS = 6, 200
_NEVER = float("inf")
_STEPS = frozenset({"task_wakeup", "__step", "__wakeup"})
_END_OF_SLEEP = vars(asyncio.futures)["_set_result_unless_cancelled"]


def task_of(callback: Any) -> object:
    """The task that a callback runs a step of, if it does."""
    kind = type(callback)
    if kind is BuiltinFunctionType or kind is MethodType:
        return callback.__self__ if getattr(callback, "__name__", "") in _STEPS else None
    return callback.__self__ if kind.__name__ == "TaskStepMethWrapper" else None


def _threatened(handle: Any) -> Iterator[object]:
    """The tasks and futures that a timer's callback has in hand, and may cancel or wake."""
    callback = handle._callback
    owner = callback.__self__ if type(callback) in (MethodType, BuiltinFunctionType) else None
    if type(owner) is asyncio.Timeout:
        yield vars(owner)["_task"]
        return
    level = [owner if isinstance(owner, asyncio.Future) else callback, *(handle._args or ())]
    for _ in range(_MAX_DEPTH):
        yield from (value for value in level if isinstance(value, asyncio.Future))
        level = [part for value in level for part in _parts(value)][:_MAX_PARTS]


def _parts(value: Any) -> Iterable[object]:
    """A library's timeout is a method that cancels the tasks of its object, or calls others that do."""
    if type(value) in (set, list, tuple):
        return list(islice(value, _MAX_PARTS))
    if type(value) is not MethodType:
        return ()
    cancels = "cancel" in getattr(getattr(value.__func__, "__code__", None), "co_names", ())
    return [
        item for name, item in fields(value.__self__) if "callback" in name or (cancels and "task" in name)
    ]


class LoopInspector:
    def __init__(
        self, host: Host, waits: Waits, thread_of: Callable[[object], TaskThread | None], boundaries: set[int]
    ) -> None:
        self.boundaries = boundaries
        self._host, self._waits, self._thread_of = host, waits, thread_of
        self._guards: tuple[Any, dict[int, float]] = None, {}

    def blockers(self, thread: TaskThread) -> Iterable[ThreadView]:
        return self._waits.blockers(thread)

    def wait(self, thread: TaskThread, in_full: bool) -> WaitView:
        wait = self._waits.wait(thread, in_full)
        if thread.place is None and ", in " not in wait.text:  # it has no frame to be known by
            wait = wait._replace(text=f"{wait.text}, in {thread.function}")
        if in_full and (guard := self._guard(thread)) is not None:
            owner, seconds = guard
            whose = "a timeout" if owner is thread else f"a timeout of {owner.title}"
            wait = wait._replace(
                details=[*wait.details, f"{whose} ends the wait in {seconds:,.{2 if seconds < 10 else 0}f} s"]
            )
        return wait

    def has_timeout(self, thread: TaskThread) -> bool:
        return self._guard(thread) is not None

    def _guard(self, thread: TaskThread) -> tuple[TaskThread, float] | None:
        """The timeout of a task, or of a creator whose cancellation would reach it."""
        line = [thread]
        while len(line) <= _MAX_CREATORS and (task := line[-1].task()) is not None:
            loop = task.get_loop()
            deadlines = self._deadlines(loop)
            when = min(deadlines.get(id(task), _NEVER), deadlines.get(id(task._fut_waiter), _NEVER))
            if when < _NEVER:
                reaches = all(
                    inner in self._waits.cancels(outer) for inner, outer in zip(line, line[1:], strict=False)
                )
                return (line[-1], max(when - loop.time(), 0)) if reaches else None
            node, creator_id, _, _, _ = line[-1].ancestry or (0, None, None, None, 0)
            creator = thread.node.tasks.get(creator_id or 0) if node == thread.node.index else None
            if creator is None:
                break
            line.append(creator)
        return None

    def _deadlines(self, loop: Any) -> dict[int, float]:
        """By the id of a task or future. One pass over the timers serves until the next event."""
        key = id(loop), self._host.timeline.epoch, len(loop._scheduled)
        if self._guards[0] != key:
            deadlines: dict[int, float] = {}
            for handle in list(loop._scheduled):
                if handle._callback is not _END_OF_SLEEP and not handle._cancelled:
                    for target in _threatened(handle):
                        deadlines[id(target)] = min(handle._when, deadlines.get(id(target), _NEVER))
            self._guards = key, deadlines
        return self._guards[1]

    def queues(self, node: LoopNode, limit: int) -> r.Queues:
        shared = node.os.table.queues(node.index, limit)
        tasks = (task for thread in islice(node.tasks.copy().values(), 1) if (task := thread.task()))
        loop = node.loop or next((task.get_loop() for task in tasks), None)
        if loop is None or not hasattr(loop, "_scheduled"):
            return shared
        ready = [handle for handle in islice(loop._ready.copy(), _SEARCHED) if not handle._cancelled]
        timers = sorted((h for h in loop._scheduled[:_SEARCHED] if not h._cancelled), key=attrgetter("_when"))
        sockets = awaited_descriptors(loop)
        return replace(
            shared,
            ready=tuple(self._title(handle) for handle in ready[:limit]),
            ready_count=len(ready) + max(len(loop._ready) - _SEARCHED, 0),
            timers=tuple(r.TimerInfo(self._title(h), max(h._when - loop.time(), 0)) for h in timers[:limit]),
            timer_count=len(timers) + max(len(loop._scheduled) - _SEARCHED, 0),
            sockets=tuple(map(describe_descriptor, sockets[:limit])),
            socket_count=len(sockets),
        )

    def _title(self, handle: Any) -> str:
        """The task that a callback is for, or else the callback's name."""
        targets = [task_of(handle._callback)]
        for target in _threatened(handle) if isinstance(handle, asyncio.TimerHandle) else ():
            targets += [target, *(task_of(each) for each, _ in getattr(target, "_callbacks", None) or ())]
        thread = next(filter(None, map(self._thread_of, targets)), None)
        return function_name(handle._callback) if thread is None else thread.pid


def awaited_descriptors(loop: Any) -> list[int]:
    """Those that the loop's selector watches, but for its own pipe."""
    watched = getattr(getattr(loop, "_selector", None), "_fd_to_key", {})
    own = loop._ssock.fileno() if getattr(loop, "_ssock", None) else -1
    return [descriptor for descriptor in list(watched) if descriptor != own]
