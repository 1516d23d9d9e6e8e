"""Which loop runs in which node; a loop's clock; and looking for a deadlock between its turns."""

from __future__ import annotations

import asyncio
import selectors
from _thread import get_ident
from collections.abc import Callable, Iterable
from sys import _getframe
from time import monotonic
from typing import Any
from weakref import WeakKeyDictionary

from ..base import Host, ThreadView, WaitView
from ..patches import Patches, hide_frame
from ..threading.deadlocks import FIRST_SLICE, LONGEST_SLICE
from ..threading.nodes import OsNode
from ..threading.runtime import ThreadingRuntime
from .inspector import awaited_descriptors
from .tasks import Inspector, LoopNode, TaskThread


class RunningLoop:
    """What an OS thread's own code waits for while a loop runs in it."""

    is_timed = False

    def __init__(self, loop: Any, main: TaskThread | None) -> None:
        self._loop, self._main = loop, main
        self.is_idle = False
        """It has been waiting a while, with no timer."""

    def principal(self) -> ThreadView | None:
        return self._main

    def is_stuck(self) -> bool:
        loop = self._loop
        return self.is_idle and not (loop._ready or awaited_descriptors(loop))

    def wait(self, waiter: ThreadView, in_full: bool) -> WaitView:
        return WaitView("its event loop", [each.pid for each in self.blockers(waiter)])

    def blockers(self, waiter: ThreadView) -> Iterable[ThreadView]:
        return filter(None, [self._main])


class Loops:
    inspector: Inspector
    thread_of: Callable[[object], TaskThread | None]
    on_idle: Callable[[], None]

    def __init__(self, host: Host, threading: ThreadingRuntime) -> None:
        self._host, self._os_nodes, self._deadlocks = host, threading.os_nodes, threading.deadlocks
        self._beneath = threading.resources.beneath_loop
        self._by_os_node: dict[tuple[OsNode, bool], LoopNode] = {}
        self._by_loop: WeakKeyDictionary[Any, LoopNode] = WeakKeyDictionary()
        self.running: dict[int, LoopNode] = {}

    def patch(self, patches: Patches) -> None:
        stopped = self._host.clock.stopped
        patches.wrap(asyncio.BaseEventLoop, "time", lambda original: lambda loop: original(loop) - stopped())
        patches.wrap(asyncio.BaseEventLoop, "run_forever", self._running)

    def nodes(self) -> list[LoopNode]:
        host = self._os_nodes.numbers.host
        for key, node in list(self._by_os_node.items()):
            if node.os.has_ended or (node.is_guest and node.os.ident != host):
                del self._by_os_node[key]
                self._os_nodes.numbers.drop(node)
        nodes = self._by_os_node.values()
        return [n for n in nodes if n.is_guest or (n.os.ident != host and (n.loop is not None or n.tasks))]

    def _here(self) -> LoopNode:
        os = self._os_nodes.here()
        is_guest = os.ident == self._os_nodes.numbers.host
        if (node := self._by_os_node.get((os, is_guest))) is None:
            self.nodes()  # it drops those that have ended
            node = self._by_os_node[os, is_guest] = LoopNode(os, self.inspector, is_guest)
            if is_guest:
                self._os_nodes.numbers.assign(node)
        return node

    def node_for(self, loop: Any) -> LoopNode:
        node = self.running.get(get_ident())
        if node is not None and node.loop is loop:
            return node
        node = self._by_loop.get(loop)
        if node is None or node.os.has_ended:
            node = self._by_loop[loop] = self._here()
        return node

    def _adopt(self, loop: Any) -> LoopNode:
        """A loop that another OS thread has made or run brings its tasks along, with new pids."""
        node, before = self._here(), self._by_loop.get(loop)
        self._by_loop[loop] = node
        for thread in list(before.tasks.values()) if before is not None and before is not node else ():
            if (task := thread.task()) is not None and task.get_loop() is loop:
                del thread.node.tasks[thread.id]
                thread.node, thread.id = node, next(node.ids)
                node.tasks[thread.id] = thread
        return node

    def adopt_node(self, loop: Any, ident: int) -> LoopNode:
        """For a loop that was running in an OS thread before the agent came."""
        os = self._os_nodes.by_ident[ident]
        node = self._by_loop[loop] = self._by_os_node[os, False] = LoopNode(os, self.inspector, False)
        return node

    def adopt_run(self, loop: Any, node: LoopNode, main: TaskThread | None, patches: Patches) -> None:
        """What `run_forever` would have done, had it been ours."""
        os, state = node.os, RunningLoop(loop, main)

        def ending(original: Callable[[], None]) -> Callable[[], None]:
            def cleanup() -> None:
                if os.loop is state:
                    self.running.pop(os.ident, None)
                    node.loop, os.loop, os.running = None, None, os.own
                original()

            return cleanup

        self.running[os.ident], node.loop, os.loop = node, loop, state
        os.running = node.top()
        patches.wrap(loop, "_run_forever_cleanup", ending)

    def _running(self, original: Callable[[Any], None]) -> Callable[[Any], None]:
        def run_forever(loop: Any) -> None:
            if loop.is_running() or get_ident() in self.running:
                return original(loop)  # which refuses
            node, caller = self._adopt(loop), _getframe(1)
            is_awaited = caller.f_code.co_name == "run_until_complete"
            state = RunningLoop(
                loop, self.thread_of(self._host.read_locals(caller)["future"]) if is_awaited else None
            )
            del caller
            os, selector = node.os, getattr(loop, "_selector", None)
            if is_watched := isinstance(selector, selectors.BaseSelector) and "select" not in vars(selector):
                vars(selector)["select"] = self._selecting(loop, state)
            self.running[os.ident], node.loop, os.loop, os.running = node, loop, state, None
            self._beneath[os.ident] = self._host.code.caller(1)
            try:
                return original(loop)
            except BaseException as error:
                hide_frame(error)
                raise
            finally:
                self.running.pop(os.ident, None), self._beneath.pop(os.ident, None)
                node.loop, os.loop, os.running = None, None, os.own
                if is_watched:
                    vars(selector).pop("select", None)

        return run_forever

    def _selecting(self, loop: Any, state: RunningLoop) -> Callable[[float | None], Any]:
        original, deadlocks = loop._selector.select, self._deadlocks

        def select(timeout: float | None = None) -> Any:
            if deadlocks.suspects:
                deadlocks.look()
            if timeout == 0:
                return original(0)
            self.on_idle()
            if timeout is not None:
                # Waking early does no harm, for the loop works out what is left.
                return original(
                    min(timeout, max(deadlocks.due - monotonic(), 0.001)) if deadlocks.suspects else timeout
                )
            length = FIRST_SLICE
            try:
                while not (events := original(length)) and not (loop._ready or loop._scheduled):
                    state.is_idle, length = True, min(2 * length, LONGEST_SLICE)
                    deadlocks.look()
            finally:
                state.is_idle = False
            return events

        return select
