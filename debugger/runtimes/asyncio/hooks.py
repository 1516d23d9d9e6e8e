"""The places in asyncio at which the recorder hears of tasks and callbacks."""

from __future__ import annotations

import asyncio
from _thread import get_ident
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any

from ..base import Host, RuntimeEvent
from ..operations import Operations
from ..patches import Patches, hide_frame
from ..resources import at
from ..threading.lifecycle import function_name
from .inspector import task_of
from .recorder import CREATED, TaskRecorder
from .tasks import Cause, LoopNode, TaskThread, name_of, shown_name

SLOW_SECONDS = 0.1
"""A step that takes longer is pointed out. asyncio's own debug mode draws the line here too."""
_TIMER, _INPUT = Cause(None, "a timer"), Cause(None, "input or output")
_RELEASE_WAITER = vars(asyncio.tasks)["_release_waiter"]
"""On Python 3.11 this callback stands between a future and the task in its `wait_for`."""


def _hide_from_debug_mode(made: Any) -> None:
    """In debug mode a task or handle notes the stack on which it was made."""
    if made._source_traceback:
        made._source_traceback[:] = [each for each in made._source_traceback if each.filename != __file__]


class Hooks:
    def __init__(self, host: Host, recorder: TaskRecorder, operations: Operations) -> None:
        self._host, self._recorder, self._operations = host, recorder, operations
        self._causes: dict[int, Cause] = {}  # of the plain callbacks in ready queues, by the id of a handle
        self._senders: dict[int, Cause] = {}  # of those from other OS threads, by the id of the callback
        self.boundaries: set[int] = {id(Hooks._start_eagerly.__code__)}

    def patch(self, patches: Patches) -> None:
        for kind in {asyncio.Task, vars(asyncio.tasks)["_PyTask"]}:
            patches.wrap(kind, "__init__", self._creating)
            patches.wrap(kind, "cancel", self._cancelling)
            patches.wrap(kind, "set_name", self._renaming)
        patches.wrap(asyncio.Handle, "_run", self._running)
        patches.wrap(asyncio.BaseEventLoop, "_call_soon", self._scheduling)
        patches.wrap(asyncio.BaseEventLoop, "call_soon_threadsafe", self._sending)
        patches.wrap(asyncio.BaseEventLoop, "default_exception_handler", self._logging)

    def forget_causes(self) -> None:
        """When no callback is ready. That drops the causes of those that were cancelled."""
        self._causes.clear()

    def _creating(self, original: Callable[..., None]) -> Callable[..., None]:
        recorder = self._recorder

        def init(task: Any, /, *args: Any, **named: Any) -> None:
            coroutine = args[0] if args else named.get("coro")
            try:
                node = recorder.running_nodes.get(get_ident()) if named.get("eager_start") else None
                if node and (named.get("loop") or node.loop) is node.loop and asyncio.iscoroutine(coroutine):
                    thread = recorder.create(task, coroutine, node.loop)
                    if (name := named.get("name")) is not None:
                        thread.name = shown_name(name := str(name))
                        self._host.timeline.name(node.index, thread.id, name)
                    self._start_eagerly(thread, coroutine, lambda: original(task, *args, **named))
                else:
                    original(task, *args, **named)
                    thread = recorder.create(task, coroutine, task._loop)
                    thread.woken_by = CREATED
                    recorder.announce(thread, coroutine)
            except BaseException as error:
                hide_frame(error)
                raise
            _hide_from_debug_mode(task)

        return init

    def _start_eagerly(self, thread: TaskThread, coroutine: object, start: Callable[[], None]) -> None:
        self._recorder.announce(thread, coroutine)
        self._recorder.enter(thread)
        try:
            start()
        finally:
            self._recorder.leave(thread, thread.task())

    def _cancelling(self, original: Callable[..., bool]) -> Callable[..., bool]:
        def cancel(task: Any, /, *args: Any, **named: Any) -> bool:
            self._recorder.cancelling(task)
            try:
                return original(task, *args, **named)
            except BaseException as error:
                hide_frame(error)
                raise

        return cancel

    def _renaming(self, original: Callable[..., None]) -> Callable[..., None]:
        def set_name(task: Any, /, *args: Any, **named: Any) -> None:
            try:
                original(task, *args, **named)
            except BaseException as error:
                hide_frame(error)
                raise
            if (thread := self._recorder.thread_of(task)) is not None:
                thread.name = name_of(task)

        return set_name

    def _scheduling(self, original: Callable[..., Any]) -> Callable[..., Any]:
        recorder, by_task, causes = self._recorder, self._recorder.by_task, self._causes

        def call_soon(loop: Any, callback: Any, args: Any, context: Any) -> Any:
            handle = original(loop, callback, args, context)
            if handle._source_traceback:  # asyncio drops its own two frames by count, and has dropped one
                del handle._source_traceback[-1]
            if (task := task_of(callback)) is None:
                if id(callback) not in self._senders:
                    causes[id(handle)] = recorder.cause()
                if type(callback) is partial and callback.func is _RELEASE_WAITER:
                    recorder.wake_soon(*callback.args)
            elif (thread := by_task.get(id(task))) is not None:
                recorder.wake(thread)
            return handle

        return call_soon

    def _sending(self, original: Callable[..., Any]) -> Callable[..., Any]:
        def call_soon_threadsafe(loop: Any, callback: Any, *args: Any, **named: Any) -> Any:
            self._senders[id(callback)] = self._recorder.cause()
            if "woke" in self._operations.wanted and (node := self._host.running_node()):
                self._host.report(RuntimeEvent("woke", node, token=("callback", id(callback))))
            try:
                handle = original(loop, callback, *args, **named)
            except BaseException as error:
                self._senders.pop(id(callback), None)
                hide_frame(error)
                raise
            _hide_from_debug_mode(handle)
            return handle

        return call_soon_threadsafe

    def _running(self, original: Callable[[Any], None]) -> Callable[[Any], None]:
        recorder, stopped = self._recorder, self._host.clock.stopped
        by_task, nodes = recorder.by_task, recorder.running_nodes

        def run(handle: Any) -> None:
            node = nodes.get(get_ident())
            if node is None:
                return original(handle)
            callback = handle._callback
            task = task_of(callback)
            thread = None if task is None else by_task.get(id(task))
            if thread is not None and (thread.node is not node or thread.is_over):
                thread = None
            recorder.enter(thread) if thread is not None else self._enter_callback(node, handle)
            began, stood = monotonic(), stopped()
            try:
                original(handle)
            except BaseException as error:
                hide_frame(error)
                raise
            finally:
                seconds = monotonic() - began
                if seconds > SLOW_SECONDS and (seconds := seconds - stopped() + stood) > SLOW_SECONDS:
                    self._point_out(node, thread, callback, seconds)
                recorder.leave(thread, task) if thread is not None else self._leave_callback(node)
                handle = callback = task = None  # a traceback may keep this frame
            return None

        self.boundaries.add(id(run.__code__))
        return run

    def _enter_callback(self, node: LoopNode, handle: Any) -> None:
        callback = handle._callback
        cause = _TIMER if isinstance(handle, asyncio.TimerHandle) else self._causes.pop(id(handle), None)
        node.cause = cause or self._senders.pop(id(callback), _INPUT)
        if (
            cause is None
            and self._operations.wanted & {"taken", "left"}
            and getattr(callback, "__name__", "") != "_read_from_self"
        ):
            sender, name = node.cause.thread, function_name(callback)
            text = f"Node {node.index} is about to call {name}, for {node.cause}"
            offered = {
                "kind": "call" if sender else "io",
                "source": sender and sender.node.index,
                "sender": sender and sender.pid,
            }
            self._host.report(
                RuntimeEvent("taken", node, None, lambda: (text, offered), token=("callback", id(callback)))
            )

    def _leave_callback(self, node: LoopNode) -> None:
        node.cause = None
        if "left" in self._operations.wanted:
            self._host.report(RuntimeEvent("handled", node))

    def _point_out(self, node: LoopNode, thread: TaskThread | None, callback: Any, seconds: float) -> None:
        """It does not count as an event, since a second execution might be quicker."""
        words = f"held the loop for {seconds:.2f} s" + ("" if thread else f" in {function_name(callback)}")
        thread_id, place = (thread.id, thread.place) if thread else (None, None)
        self._host.timeline.add("slow", node.index, thread_id, place, words + at(place, "from"))

    def _logging(self, original: Callable[..., None]) -> Callable[..., None]:
        def default_exception_handler(loop: Any, context: Any) -> None:
            if isinstance(error := context.get("exception"), BaseException):
                is_task = isinstance(context.get("future"), asyncio.Task)
                remark = "nobody awaited its task" if is_task else "asyncio only logs it"
                self._recorder.report_failure(error, remark)
            original(loop, context)

        return default_exception_handler
