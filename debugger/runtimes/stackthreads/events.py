"""The scheduler's hooks as the agent's events. Each method takes the fields of the hook of its name."""

from __future__ import annotations

from typing import Any

from ....scheduler import view
from ....scheduler.errors import Deadlock
from ...pids import MAIN
from ...values import brief
from ..base import EventKind, RuntimeEvent
from .context import RunContext
from .messages import describe_message, target_pid
from .threads import StackNode, StackThread, pid_of


class Events:
    def __init__(self, context: RunContext) -> None:
        self._context = context

    def _make(
        self, kind: EventKind, node: view.Node, thread: view.Thread | None = None, **more: Any
    ) -> RuntimeEvent:
        context = self._context
        return RuntimeEvent(
            kind, StackNode(context, node), None if thread is None else StackThread(context, thread), **more
        )

    def started(self, node: view.Node, thread: view.Thread, by: object) -> RuntimeEvent:
        text = f"{pid_of(thread)} has started, on top of the stack."
        created = None if isinstance(by, view.Message) else pid_of(thread)
        return self._make("started", node, thread, step_text=text, at_statement=True, pid=created)

    def ended(self, node: view.Node, thread: view.Thread) -> RuntimeEvent:
        return self._make("ended", node, thread, sends_result=view.result_node(thread) is not None)

    def blocked(self, node: view.Node, thread: view.Thread, wait: view.Wait) -> RuntimeEvent:
        text = f"has spilled, to wait for {view.describe(wait)}"
        return self._make("blocked", node, thread, describe=lambda: (text, {"wait": wait}))

    def queued(
        self, node: view.Node, thread: view.Thread, target: Any, method: str, holder: view.Thread
    ) -> RuntimeEvent:
        name = view.object_name(target)
        offered = {"target": target, "method": method, "holder": holder.pid}
        text = f"{name} is held by {pid_of(holder)}, so the call of {pid_of(thread)} joins its queue."
        return self._make(
            "queued",
            node,
            thread,
            step_text=text,
            describe=lambda: (f"queues for {method} of {name}", offered),
        )

    def resumed(self, node: view.Node, thread: view.Thread, wait: view.Wait, cause: str) -> RuntimeEvent:
        event = self._make("resumed", node, thread, at_statement=cause == "release")
        if cause != "end of run":
            text = f"is back from the heap, where it waited for {view.describe(wait)}"
            event.describe = lambda: (text, {"wait": wait, "cause": cause})
            event.step_text = (
                f"{pid_of(thread)} {'has the object, and its call begins' if event.at_statement else text}."
            )
        return event

    def sent(self, node: view.Node, message: view.Message) -> RuntimeEvent:
        info = describe_message(message)
        created = target_pid(message) if message.kind in ("future", "spawn") else None
        return self._make("sent", node, message=info, token=info.id, pid=created)

    def taken(self, node: view.Node, message: view.Message) -> RuntimeEvent:
        info = describe_message(message)
        text = f"Node {info.dest} is about to take {info.text} from {info.sender or f'node {info.source}'}"
        offered = {"kind": info.kind, "source": info.source, "sender": info.sender}
        event = self._make("taken", node, message=info, token=info.id, describe=lambda: (text, offered))
        event.step_text = (
            "" if view.is_ending(node) else text
        )  # at the end, only word of the last kills is left
        return event

    def handled(self, node: view.Node, message: view.Message) -> RuntimeEvent:
        return self._make("handled", node, token=describe_message(message).id)

    def plain(self, kind: EventKind, node: view.Node) -> RuntimeEvent:
        return self._make(kind, node)

    def fatal(self, node: view.Node, error: BaseException, pid: view.Pid | None) -> RuntimeEvent:
        if isinstance(error, Deadlock) and error.__traceback__ is None:
            event = self._make("deadlock", node, error=error, step_text="Deadlock: main can never go on.")
            event.thread = self._context.host.find(MAIN)
            return event
        owner = None if pid is None else str(pid)
        remark = "" if owner in (None, MAIN) else f"in {owner}; nobody touched or watched it"
        return self._make("fatal", node, error=error, pid=owner, step_text=remark)

    # On demand

    def left(self, node: view.Node, thread: view.Thread, ended: bool) -> RuntimeEvent:
        text = f"{pid_of(thread)} has {'ended' if ended else 'spilled to the heap'}"
        return self._make("left", node, thread, step_text=text, ended=ended)

    def forked(
        self, node: view.Node, thread: view.Thread, child: view.Pid, function: Any, args: Any
    ) -> RuntimeEvent:
        text = f"starts {child} in {getattr(function, '__qualname__', 'a function')}"
        offered = {"child": child, "function": function, "args": args}
        return self._make("forked", node, thread, describe=lambda: (text, offered))

    def touched(self, node: view.Node, thread: view.Thread, source: view.Wait, ready: bool) -> RuntimeEvent:
        def describe() -> tuple[str, dict[str, Any]]:
            text = f"touches {view.describe(source)}, {'which is ready' if ready else 'to wait'}"
            return text, {"source": source, "ready": ready}

        return self._make("touched", node, thread, describe=describe)

    def replied(
        self, node: view.Node, thread: view.Thread, channel: view.Wait, value: object
    ) -> RuntimeEvent:
        def describe() -> tuple[str, dict[str, Any]]:
            return f"replies {brief(value, 60)} to {view.describe(channel)}", {
                "channel": channel,
                "value": value,
            }

        return self._make("replied", node, thread, describe=describe)

    def mailed(self, node: view.Node, thread: view.Thread, to: view.Pid, value: object) -> RuntimeEvent:
        def describe() -> tuple[str, dict[str, Any]]:
            return f"sends {brief(value, 60)} to {to}", {"to": to, "value": value}

        return self._make("mailed", node, thread, describe=describe)

    def receiving(self, node: view.Node, thread: view.Thread) -> RuntimeEvent:
        return self._make(
            "receiving", node, thread, describe=lambda: ("calls receive", {"mailbox": view.mailbox(thread)})
        )
