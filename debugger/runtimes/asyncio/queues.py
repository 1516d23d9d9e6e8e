"""Recording who last put to an asyncio queue, and who last took from it.

To record a use takes three times as long as the use. But most uses are by the same task, at the same line, as
the one before, and then the record is right already.
"""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from sys import _getframe
from types import CodeType, FrameType
from typing import Any
from weakref import ref

from ..base import Host
from ..patches import Patches, hide_frame
from ..resources import PUT, TAKEN, Resources
from ..threading.nodes import OsNode, OsNodes
from .tasks import TaskThread

_VERBS = {"put_nowait": PUT, "get_nowait": TAKEN}
_DEPTHS = 2, 3
"""How far out from `_wakeup_next` the program stands: it calls `put_nowait` itself, or by way of `put`."""


@dataclass(slots=True)
class _LastUse:
    os: OsNode
    thread: TaskThread
    depth: int
    code: CodeType
    offset: int
    reaper: ref[Any]


class QueueRecorder:
    """Every put and every take ends by calling `_wakeup_next`, with the line of those who wait for one."""

    def __init__(self, host: Host, resources: Resources, os_nodes: OsNodes) -> None:
        self._code, self._resources, self._os_nodes = host.code, resources, os_nodes
        self._last: dict[int, _LastUse] = {}  # by the id of such a line

    def patch(self, patches: Patches) -> None:
        patches.wrap(asyncio.Queue, "_wakeup_next", self._waking)

    def _waking(self, original: Callable[[Any, deque[Any]], None]) -> Callable[[Any, deque[Any]], None]:
        last_uses = self._last

        def wakeup_next(queue: Any, waiters: deque[Any]) -> None:
            if waiters:
                try:
                    original(queue, waiters)
                except BaseException as error:
                    hide_frame(error)
                    raise
            last = last_uses.get(id(waiters))
            if last is not None and last.os.running is last.thread:
                frame = _getframe(last.depth)
                if frame.f_lasti == last.offset and frame.f_code is last.code:
                    return
            self._record(queue, waiters)

        return wakeup_next

    def _record(self, queue: Any, waiters: deque[Any]) -> None:
        caller = _getframe(2)
        if (verb := _VERBS.get(caller.f_code.co_name)) is None:
            return  # a cancelled task is passing its turn on
        key, thread = id(waiters), self._os_nodes.actor()
        frame: FrameType | None = caller
        if type(thread) is TaskThread and self._code.place(caller) is None:
            for depth in _DEPTHS:
                if (frame := frame and frame.f_back) and (place := self._code.place(frame)):
                    self._resources.of(queue, "queue").uses[verb] = thread, place
                    reaper = ref(waiters, partial(self._last.pop, key))  # in C: it cannot fail or be traced
                    self._last[key] = _LastUse(
                        thread.node.os, thread, depth, frame.f_code, frame.f_lasti, reaper
                    )
                    return
        self._last.pop(key, None)
        self._resources.use(queue, "queue", verb)
