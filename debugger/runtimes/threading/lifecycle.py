"""The start and the end of OS threads; and recording those of jobs and tasks."""

from __future__ import annotations

import sys
from _thread import get_ident
from collections.abc import Callable, Hashable
from contextvars import Context
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

from ...timeline import Ancestry, FailedThread, descend
from ...values import brief
from ..base import RuntimeEvent, ThreadView
from ..operations import Operations
from ..patches import Patches, hide_frame
from ..stand_ins import StandIn
from .nodes import OsNode, OsNodes


def function_name(function: Any) -> str:
    """Without running any of the program's code."""
    while type(function) is partial or type(function) is MethodType:
        if type(function) is MethodType:
            function = function.__func__
        elif function.args and type(getattr(function.func, "__self__", None)) is Context:  # from `to_thread`
            function = function.args[0]
        else:
            function = function.func
    named = isinstance(function, (FunctionType, BuiltinFunctionType, type))
    return str(function.__qualname__ if named else type(function).__qualname__)


class Lifecycle:
    def __init__(self, nodes: OsNodes, operations: Operations) -> None:
        self._nodes, self._operations, self._host = nodes, operations, nodes.host
        self._by_object: dict[int, OsNode] = {}

    def thread_for(self, value: object) -> ThreadView | None:
        """Of a `threading.Thread` that has not ended."""
        node = self._by_object.get(id(value))
        return None if node is None or node.has_ended else node.own

    def know(self, thread: object, node: OsNode) -> None:
        """Of a `threading.Thread` that started before the agent came."""
        self._by_object[id(thread)] = node

    def patch(self, threading: Any, patches: Patches) -> None:
        self._by_object[id(threading.main_thread())] = self._nodes.main
        patches.wrap(threading.Thread, "start", self._starting)
        patches.wrap(threading.Thread, "_bootstrap_inner", self._running)
        name = threading.Thread.name
        patches.set(threading.Thread, "name", name.setter(partial(self._rename, name.fset)))

    def patch_raw(self, patches: Patches) -> None:
        module = sys.modules["_thread"]
        for name in "start_new_thread", "start_new":
            if (original := getattr(module, name, None)) is not None:
                patches.set(module, name, StandIn(original, partial(self._start_raw, original)))

    def _rename(self, original: Callable[[Any, Any], None], thread: Any, name: Any) -> None:
        original(thread, name)
        if (node := self._by_object.get(id(thread))) is not None:
            node.name = thread._name
            self._host.timeline.name(node.index, node.own.id, node.name)

    def descend(self) -> Ancestry:
        """The ancestry of what is being created."""
        creator, place = self._nodes.actor(), self._host.code.caller(1)
        if creator is None or (creator is self._nodes.main.own and not self._nodes.is_in_use):
            return descend(self._nodes.here().index, None, place, None)
        return descend(creator.node.index, creator.id, place, creator.ancestry)

    def announce(
        self, token: Hashable, child: ThreadView | None, function: Any, args: Any, name: str = ""
    ) -> None:
        """For `catch future` and `follow`."""
        wanted = self._operations.wanted
        if ("forked" in wanted or "woke" in wanted) and (node := self._host.running_node()) is not None:
            text = f"starts {child.title if child else 'a job'} in {name or function_name(function)}"
            offered = {"child": child and child.pid, "function": function, "args": args}
            if "forked" in wanted and self._host.code.caller(1) is not None:
                self._host.report(RuntimeEvent("forked", node, node.top(), lambda: (text, offered)))
            if "woke" in wanted:
                self._host.report(RuntimeEvent("woke", node, token=token))

    def started(self, thread: ThreadView, function: str, token: Hashable) -> None:
        timeline, ancestry = self._host.timeline, thread.ancestry
        if (name := thread.name) is not None:
            timeline.name(thread.node.index, thread.id, name)
        timeline.add("start", thread.node.index, thread.id, ancestry and ancestry[2], function, ancestry)
        timeline.count(_started, thread, token)

    def ended(self, thread: ThreadView, error: BaseException | None, words: str | None = None) -> None:
        timeline = self._host.timeline
        if error is None:
            timeline.add("end", thread.node.index, thread.id, None, words)
        else:
            timeline.note_failure(FailedThread(thread.pid, thread.name, thread.ancestry), error)
            timeline.add("fail", thread.node.index, thread.id, None, brief(error, 80))
        timeline.count(RuntimeEvent, "ended", thread.node, thread)

    def _create(self, node: OsNode, is_daemon: bool) -> OsNode:
        nodes = self._nodes
        nodes.is_in_use, node.is_daemon = True, is_daemon
        nodes.numbers.assign(node)
        nodes.starting.add(node)
        node.own.ancestry = self.descend()
        return node

    def _begin(self, node: OsNode) -> bool:
        """In the new OS thread. False if it is none: gevent's is a greenlet."""
        nodes, node.ident = self._nodes, get_ident()
        if (known := nodes.by_ident.get(node.ident)) is not None:
            if not known.is_foreign:
                return False
            nodes.end(known)
        nodes.by_ident[node.ident] = node
        nodes.starting.discard(node)
        return True

    def _fail(self, node: OsNode, error: BaseException | None) -> bool:
        if isinstance(error, Exception):
            self.ended(node.own, error)
            self._host.report(RuntimeEvent("fatal", node, error=error, pid=node.own.pid))
        return isinstance(error, Exception)

    def _forget(self, thread: object, node: OsNode) -> None:
        self._by_object.pop(id(thread), None)
        self._nodes.end(node)

    def _starting(self, original: Callable[..., None]) -> Callable[..., None]:
        def start(thread: Any) -> None:
            node = None
            if vars(thread).get("_initialized") and not thread._started.is_set():
                node = self._create(OsNode(self._nodes, thread._name), thread._daemonic)
                self._by_object[id(thread)] = node
                if not _is_pool_worker(thread):
                    self.announce(node, node.own, _function_of(thread), vars(thread).get("_args", ()))
            try:
                original(thread)
            except BaseException as error:
                if node is not None and not node.ident and thread not in sys.modules["threading"]._limbo:
                    self._forget(thread, node)  # the system refused
                hide_frame(error)
                raise

        return start

    def _running(self, original: Callable[..., None]) -> Callable[..., None]:
        def bootstrap(thread: Any) -> None:
            node = self._by_object.get(id(thread))
            if node is None or not self._begin(node):
                if node is not None:
                    self._forget(thread, node)
                return original(thread)
            hook, failed = thread._invoke_excepthook, []

            def on_failure(thread: Any) -> None:
                failed.append(self._fail(node, sys.exception()))
                hook(thread)

            thread._invoke_excepthook = on_failure
            try:
                if not _is_pool_worker(thread):
                    self.started(node.own, function_name(_function_of(thread)), node)
                return original(thread)
            finally:
                thread._invoke_excepthook = hook
                if not any(failed):
                    self.ended(node.own, None)
                self._forget(thread, node)

        return bootstrap

    def _start_raw(self, original: Callable[..., int], *given: Any) -> int:
        """Of `_thread.start_new_thread`, by which `threading` starts its own before Python 3.13."""
        function, args, *_ = *given, None, None
        is_bootstrap = function_name(function) == "Thread._bootstrap"
        if is_bootstrap or self._host.in_agent() or not (callable(function) and isinstance(args, tuple)):
            return original(*given)
        node = self._create(OsNode(self._nodes), is_daemon=True)

        def run(*args: Any, **named: Any) -> None:
            failed = False
            try:
                self._begin(node)
                self.started(node.own, function_name(function), node)
                function(*args, **named)
            except BaseException as error:
                failed = self._fail(node, error)
                raise
            finally:
                if not failed:
                    self.ended(node.own, None)
                self._nodes.end(node)

        self.announce(node, node.own, function, args)
        try:
            return original(StandIn(function, run), *given[1:])
        except Exception:
            self._nodes.end(node)
            raise


def _function_of(thread: Any) -> Any:
    return vars(thread).get("_target") or type(thread).run


def _is_pool_worker(thread: Any) -> bool:
    function = _function_of(thread)
    return type(function) is FunctionType and function.__module__ == "concurrent.futures.thread"


def _started(thread: ThreadView, token: Hashable) -> RuntimeEvent:
    text = f"{thread.title} has started."
    return RuntimeEvent(
        "started", thread.node, thread, step_text=text, at_statement=True, token=token, pid=thread.pid
    )
