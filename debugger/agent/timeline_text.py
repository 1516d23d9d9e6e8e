"""Messages and the timeline's entries, in words."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import islice
from typing import Any

from ...scheduler.errors import Killed
from ...scheduler.remote.message import Message
from ..records import Frame, Happening, HappeningKind, MessageInfo
from .inspection.frames import label
from .inspection.values import brief
from .tracing.codemap import Place

_WAKERS = {
    "reply": "by a reply", "result": "by the result", "send": "by a message", "kill": "by a kill",
    "release": "by its turn at the object", "timer": "by its timer", "yield": "from the ready queue",
    "asyncio": "by asyncio", "end of run": "to be killed, for the run has ended",
}  # fmt: skip

Entry = tuple[int, float, HappeningKind, int, int | None, Place | None, Any, Any]
"""Index, time, kind, node, thread id, place, a detail by kind, and who caused it."""


def message_id(message: Message) -> str:
    return describe_message(message).id


def describe_message(message: Message) -> MessageInfo:
    return glimpse(message)()


def glimpse(message: Message) -> partial[MessageInfo]:
    """What makes a message's record on demand, without keeping its body."""
    source, creation, number = message.source, message.creation, message.number
    return partial(_info, source, creation, number, message.dest, message.kind, message.note)


def _info(source: int, creation: int, number: int, dest: int, kind: str, note: Any) -> MessageInfo:
    sender, text, _ = note or (None, kind, None)
    return MessageInfo(f"{source}.{creation}.{number}", kind, source, dest, sender, text)


def _call_text(function: Any, args: Iterable[object]) -> str:
    name = getattr(function, "__qualname__", None) or type(function).__name__
    keywords = getattr(getattr(function, "__func__", None), "kwargs", {})
    shown = [
        *(brief(arg, 40) for arg in islice(args, 8)),
        *(f"{k}={brief(v, 40)}" for k, v in keywords.items()),
    ]
    return f"{name}({', '.join(shown)})"


def message_text(message: Message, value: Any) -> str:
    match message.kind:
        case "future" | "spawn":
            return _call_text(value[0], value[1])
        case "result" | "value":
            if not message.target[1]:
                error = getattr(value, "error", value)
                return "word of its kill" if isinstance(error, Killed) else f"the failure {brief(error, 60)}"
            return f"the {'result' if message.kind == 'result' else 'touched value'} {brief(value, 60)}"
        case "reply":
            return f"the reply {brief(value, 60)} to channel {message.target[1]}.{message.target[3]}"
        case "kill":
            return f"a kill of {label(message.dest, message.target)}"
    return f"the message {brief(value, 60)} to {label(message.dest, message.target)}"


def happening(entry: Entry) -> Happening:
    index, when, kind, node, number, place = entry[:6]
    detail, cause = (part() if isinstance(part, partial) else part for part in entry[6:])
    thread = None if number is None else label(node, number)
    message = detail if isinstance(detail, MessageInfo) else cause if isinstance(cause, MessageInfo) else None
    other = label(*cause[:2]) if isinstance(cause, tuple) and cause[1] is not None else None
    if message is not None and kind != "send":
        other = message.sender
    peer = None if message is None else message.dest if kind == "send" else message.source
    who = f"{thread} in {place[0]}" if place and kind != "start" else thread or f"node {node}"
    match kind:
        case "start":
            text = f"{thread} started {detail}" + (f", for {other}" if other else "")
        case "end":
            text = f"{who} {detail or 'ended'}"
        case "fail":
            text = f"{who} failed with {detail}"
        case "block":
            text = f"{who} spilled, to wait for {detail}"
        case "queue":
            text = f"{who} queued for {detail}"
        case "resume":
            text = f"{who} was woken {_WAKERS[detail]}" + (
                f" of {other}" if other and detail != "release" else ""
            )
        case "send":
            text = f"{who} sent node {peer} {detail.text}"
        case "take":
            text = f"node {node} takes {detail.text} from {other or f'node {peer}'}"
        case "drop":
            text = f"node {node} dropped {detail}, which is dead or stale"
        case _:
            text, peer = f"node {node} learnt that node {detail} is lost", detail
    return Happening(
        index,
        when,
        kind,
        node,
        thread,
        text,
        place and Frame(*place),
        other,
        peer,
        None if message is None else message.id,
    )
