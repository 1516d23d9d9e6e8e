"""The loops and tasks of a process that was running already."""

from __future__ import annotations

import asyncio
import sys
from functools import partial
from typing import Any

from ..base import Host
from ..frames import outward
from ..patches import Patches
from .loops import Loops
from .recorder import UNKNOWN, TaskRecorder
from .tasks import LoopNode


def adopt(host: Host, loops: Loops, recorder: TaskRecorder, patches: Patches) -> None:
    for ident, innermost in sys._current_frames().items():
        for frame in outward(innermost):
            if frame.f_code.co_qualname == "BaseEventLoop.run_forever" and ident not in loops.running:
                loop, caller = host.read_locals(frame)["self"], frame.f_back
                is_awaited = caller is not None and caller.f_code.co_name == "run_until_complete"
                main = host.read_locals(caller)["future"] if caller and is_awaited else None
                node = loops.adopt_node(loop, ident)
                _adopt_tasks(recorder, node, loop, main)
                loops.adopt_run(loop, node, recorder.thread_of(main), patches)
            elif frame.f_globals.get("__name__") == "uvloop" and frame.f_code.co_name == "run":
                host.say("The process runs uvloop, whose tasks cannot be seen. Breakpoints work.")


def _adopt_tasks(recorder: TaskRecorder, node: LoopNode, loop: Any, main: object) -> None:
    def age(task: Any) -> tuple[bool, float]:
        number = task.get_name().removeprefix("Task-")
        return task is not main, int(number) if number.isdecimal() else float("inf")

    for task in sorted(asyncio.all_tasks(loop), key=age):
        if recorder.thread_of(task) is not None:
            continue
        coroutine: Any = task.get_coro()
        thread = recorder.create(task, coroutine, loop)
        thread.ancestry = thread.owner = None
        thread.has_begun = getattr(coroutine, "cr_suspended", True) or coroutine.cr_running
        waiter = getattr(task, "_fut_waiter", None)
        if task is asyncio.current_task(loop):
            # Its step began unheard, so the next callback tells of the step's end.
            node.running.append(thread)
            loop._ready.appendleft(asyncio.Handle(partial(recorder.leave, thread, task), (), loop))
        elif waiter is None or waiter.done():
            thread.woken_by = UNKNOWN
        else:
            recorder.suspend(thread, task)
