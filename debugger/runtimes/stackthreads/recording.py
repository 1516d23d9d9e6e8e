"""A run of `sim` that is recorded: words for its choices, and why it reached the step limit."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from traceback import walk_stack
from typing import Any

from ....scheduler import control, events, hooks, view
from ....scheduler.choices import Option
from ....scheduler.errors import StepLimit
from ....scheduler.view import Message, Node
from ...source.places import program_place, short_name
from ...values import brief
from ..choices import Conditions, Decide
from .choices import SimRun, deadline_of, top_of

_VALUE_WIDTH = 30
_NOUNS = {
    "reply": "the reply",
    "send": "the message",
    "value": "the value",
    "kill": "the kill",
    "down": "the news of a thread's end",
    "lost": "the news of a lost node",
    "take": "the touch",
    "peek": "the wait_any",
    "hurry": "the end of a wait",
    "refund": "the value given back",
}


class RecordedSimRun(SimRun):
    def __init__(self, conditions: Conditions, decide: Decide) -> None:
        super().__init__(conditions, decide)
        self._functions: dict[int | None, str] = {}
        self._messages: dict[tuple[int, int, int], str] = {}
        self._diagnosis: list[str] = []
        self._timeouts: dict[float, bool] = {}
        self._timed_waits: dict[view.Thread, float] = {}
        self._listeners: list[tuple[Any, Any]] = [
            (self._forked, events.Forked),
            (self._sent, events.Sent),
            (self._blocked, events.Blocked),
            (self._resumed, events.Resumed),
            (self._fatal, events.Fatal),
        ]
        for listener, kind in self._listeners:
            hooks.listen(listener, kind)

    def detach(self) -> None:
        while self._listeners:
            hooks.unlisten(*self._listeners.pop())
        super().detach()

    def choose(self, options: Sequence[Option]) -> Option:
        if len(self.with_faults(options)) == 1:
            self._decide(self, options)
        return super().choose(options)

    def words(self, choice: Option) -> str:
        kind, index, subject = choice
        if kind == "crash":
            top = top_of(index)
            where = (
                "" if top is None else f" (with {top.pid} {program_place(view.frames(top))}".rstrip() + ")"
            )
            return f"the crash of node {index}{where}"
        if kind == "drop":
            return f"the loss of {self.words(choice._replace(kind='message'))}"
        if isinstance(subject, Message):
            return self._messages.get(_key(subject), f"{_noun(subject)} {_route(subject)}")
        thread = subject or top_of(index)
        if thread is None:
            return super().words(choice)
        who = f"{thread.pid} {program_place(view.frames(thread))}".rstrip()
        if kind != "timer":
            return f"the turn of {who}"
        wait = view.wait_of(thread)
        asleep = wait is not None and view.wait_kind(wait) == "sleep"
        return f"the {'end of the sleep' if asleep else 'timeout'} of {who}"

    def diagnosis(self) -> Sequence[str]:
        return self._diagnosis

    def timeouts(self) -> Mapping[float, bool]:
        return self._timeouts

    def _blocked(self, event: events.Blocked) -> None:
        if not view.has_timeout(event.thread) or view.wait_kind(event.wait) == "sleep":
            return
        if (deadline := deadline_of(event.node, event.thread)) is not None:
            length = self._timed_waits[event.thread] = round(deadline - view.clock(event.node), 3)
            self._timeouts.setdefault(length, False)

    def _resumed(self, event: events.Resumed) -> None:
        if (length := self._timed_waits.pop(event.thread, None)) is not None and event.cause == "timer":
            self._timeouts[length] = True

    def _forked(self, event: events.Forked) -> None:
        function: Any = getattr(event.function, "func", event.function)
        self._functions[view.id_of(event.child)] = short_name(getattr(function, "__qualname__", ""))

    def _sent(self, event: events.Sent) -> None:
        message = event.message
        if message.kind in ("future", "spawn", "result"):
            noun = "result" if message.kind == "result" else "call"
            what = f"the {noun} of {self._functions.get(view.target_thread(message)) or 'a function'}"
        elif message.kind in ("reply", "send"):
            what = f"{_noun(message)} {brief(event.value, _VALUE_WIDTH)}"
        else:
            what = _noun(message)
        top = view.top(event.node)
        where = program_place(view.frames(top)) if top and message.kind != "result" else ""
        self._messages[_key(message)] = f"{what} {_route(message)}" + (f" (sent {where})" if where else "")

    def _fatal(self, event: events.Fatal) -> None:
        self.failed = True
        if isinstance(event.error, StepLimit):
            self._diagnosis = _why_unfinished(event.node)


def _key(message: Message) -> tuple[int, int, int]:
    return message.source, message.creation, message.number


def _noun(message: Message) -> str:
    return _NOUNS.get(message.kind, f'the runtime\'s "{message.kind}" message')


def _route(message: Message) -> str:
    return f"from node {message.source} to node {message.dest}"


def _why_unfinished(node: Node) -> list[str]:
    """What `main` waits for at the step limit, and who keeps the run going."""
    main = view.pid_at(node, 0, 1)
    alive = view.find(view.nodes(node)[0], main) is not None
    lines = ["Why main has not ended:" if alive else "main has ended, but other threads keep the run going:"]
    here = program_place(frame for frame, _ in walk_stack(sys._getframe()))
    for other in view.nodes(node):
        for thread in view.stack(other)[-5:]:
            where = program_place(view.frames(thread)) or here
            lines.append(f"  {thread.pid} {where} is on the stack of node {other.index}")
    return lines + control.explain_waits(node, main)
