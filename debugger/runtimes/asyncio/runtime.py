"""asyncio, behind the agent's protocol."""

from __future__ import annotations

import asyncio
from _thread import get_ident
from collections.abc import Sequence, Set
from typing import Any

from ..base import EventKind, Host, NodeView, Runtime, ThreadView
from ..operations import Operation
from ..patches import Patches
from ..resources import NOTIFIED, SET
from ..threading.runtime import ThreadingRuntime
from .hooks import Hooks
from .inspector import LoopInspector
from .loops import Loops
from .queues import QueueRecorder
from .recorder import TaskRecorder
from .replays import observe_replays
from .waits import closed_over


class AsyncioRuntime(Runtime):
    """It shares its locks, its deadlocks and its events on demand with the OS threads' runtime."""

    rank = 0

    def __init__(self, host: Host, threading: ThreadingRuntime) -> None:
        self._host, self._threading = host, threading
        self._loops = loops = Loops(host, threading)
        self._recorder = recorder = TaskRecorder(host, threading, loops.node_for, loops.running)
        self._hooks = Hooks(host, recorder, threading.operations)
        loops.inspector = LoopInspector(host, recorder.waits, recorder.thread_of, self._hooks.boundaries)
        loops.thread_of, loops.on_idle = recorder.thread_of, self._hooks.forget_causes
        threading.deadlocks.report_failures = recorder.report_failures
        self._patches = Patches()

    def attach(self) -> None:
        self._patches = patches = Patches()
        self._loops.running.clear()
        self._hooks.patch(patches)
        self._loops.patch(patches)
        observe_replays(self._host, self._threading, patches)
        resources = self._threading.resources
        resources.record_holders(patches, asyncio.Lock, "_locked", "lock")
        resources.record_holders(patches, asyncio.Semaphore, "_value", "semaphore")
        QueueRecorder(self._host, resources, self._threading.os_nodes).patch(patches)
        resources.record_uses(patches, asyncio.Event, "set", "event", SET)
        resources.record_uses(patches, asyncio.Condition, "notify", "condition", NOTIFIED)
        patches.on_import("uvloop", self._replace_uvloop)
        self._threading.operations.add(
            *(Operation(kind, "__await__", "future", kind.done) for kind in (asyncio.Future, asyncio.Task)),
            Operation(asyncio.Queue, "get", "queue", lambda queue: not queue.empty()),
            Operation(asyncio.Event, "wait", "event", asyncio.Event.is_set),
            Operation(asyncio.Condition, "wait", "condition", lambda _: False),
            *(Operation(asyncio.Future, name, "future") for name in ("set_result", "set_exception")),
            *(Operation(asyncio.Queue, name, "queue") for name in ("put", "put_nowait")),
            *(Operation(asyncio.Condition, name, "condition") for name in ("notify", "notify_all")),
            Operation(asyncio.Event, "set", "event"),
            Operation(asyncio.Lock, "release", "lock"),
            Operation(asyncio.Semaphore, "release", "semaphore"),
        )

    def adopt(self) -> None:
        from .adoption import adopt

        adopt(self._host, self._loops, self._recorder, self._patches)

    def detach(self) -> None:
        self._patches.close()

    def _replace_uvloop(self, uvloop: Any) -> None:
        """Its loop runs callbacks from C, where nothing can hear of them."""
        say = self._host.say
        told: list[None] = []

        class Loop(asyncio.SelectorEventLoop):
            def __init__(self) -> None:
                super().__init__()
                if not told:
                    told.append(
                        say("The program asks for uvloop. Under the debugger it gets asyncio's own loop.")
                    )

        Loop.__module__, Loop.__qualname__ = "uvloop", "Loop"
        self._patches.set(uvloop, "Loop", Loop)

    def listen(self, kinds: Set[EventKind]) -> None:
        pass

    def nodes(self) -> Sequence[NodeView]:
        return self._loops.nodes()

    def running_node(self) -> NodeView | None:
        node = self._loops.running.get(ident := get_ident())
        is_covered = node is not None and not node.is_guest and ident == self._threading.os_nodes.numbers.host
        return None if is_covered else node

    def report_failures(self) -> None:
        self._recorder.report_failures()

    def thread_for(self, value: Any) -> ThreadView | None:
        """Of a task, or of the future that `run_coroutine_threadsafe` has given for one."""
        callbacks = (
            vars(value).get("_done_callbacks", ())
            if type(value).__module__ == "concurrent.futures._base"
            else ()
        )
        tasks = [value, *(closed_over(callback, "source") for callback in callbacks)]
        return next(filter(None, map(self._recorder.thread_of, tasks)), None)
