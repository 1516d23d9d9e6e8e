"""Messages between nodes, in words."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import islice
from typing import Any

from ....scheduler import view
from ....scheduler.errors import Killed
from ...pids import format_pid
from ...records import MessageInfo
from ...values import brief


def describe_message(message: view.Message) -> MessageInfo:
    return describe_later(message)()


def describe_later(message: view.Message) -> partial[MessageInfo]:
    """What makes a message's record on demand, without keeping its body."""
    source, creation, number = message.source, message.creation, message.number
    return partial(_info, source, creation, number, message.dest, message.kind, message.note)


def _info(source: int, creation: int, number: int, dest: int, kind: str, note: Any) -> MessageInfo:
    sender, text, _ = note or (None, kind, None)
    return MessageInfo(_id(source, creation, number), kind, source, dest, sender, text)


def _id(source: int, creation: int, number: int) -> str:
    """Such as `2:7`, for the seventh message of node 2. A restarted node counts anew."""
    return f"{source}:{number}" if creation == 1 else f"{source}.{creation}:{number}"


def find_message(anchor: view.Node, message_id: str) -> view.Message:
    """One that no node has acted on yet. Raises ValueError."""
    if not view.is_simulated(anchor):
        raise ValueError(f"drop-message needs the sim transport; this run uses {view.transport_name(anchor)}")
    for node in view.nodes(anchor):
        for message in filter(None, (view.arriving(node), *view.inbox(node))):
            if message.shown and _id(message.source, message.creation, message.number) == message_id:
                return message
    raise ValueError(f"no message {message_id} is waiting: `info queues all` shows each one's id")


def _call_text(function: Any, args: Iterable[object]) -> str:
    name = getattr(function, "__qualname__", None) or type(function).__name__
    keywords = getattr(getattr(function, "__func__", None), "kwargs", {})
    shown = [
        *(brief(arg, 40) for arg in islice(args, 8)),
        *(f"{k}={brief(v, 40)}" for k, v in keywords.items()),
    ]
    return f"{name}({', '.join(shown)})"


def target_pid(message: view.Message) -> str:
    return format_pid(message.dest, view.target_thread(message) or 0)


def message_text(message: view.Message, value: Any) -> str:
    match message.kind:
        case "future" | "spawn":
            function, args, *_ = value
            return _call_text(function, args)
        case "result" | "value":
            if view.is_failure(message):
                error = view.sent_error(value)
                return "word of its kill" if isinstance(error, Killed) else f"the failure {brief(error, 60)}"
            return f"the {'result' if message.kind == 'result' else 'touched value'} {brief(value, 60)}"
        case "reply":
            return "the reply {} to channel {}.{}".format(
                brief(value, 60), *view.target_channel(message) or ()
            )
        case "kill":
            return f"a kill of {target_pid(message)}"
    return f"the message {brief(value, 60)} to {target_pid(message)}"
