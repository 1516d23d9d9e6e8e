"""The timeline's entries in words."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from .pids import format_pid, titled
from .records import Frame, Happening, HappeningKind, MessageInfo, Origin
from .timeline import Ancestry, Place

STORY_LENGTH = 12
_ADDRESSED = re.compile(r"the message (.*) to (<[0-9.]+>)|(a kill) of (<[0-9.]+>)", re.DOTALL)


class PlainEntry(NamedTuple):
    """An entry that holds only numbers, strings and tuples of them."""

    number: int
    time: float
    kind: HappeningKind
    node: int
    thread_id: int | None
    place: Place | None
    detail: Any
    cause: tuple[int, int | None] | None
    """A thread's node and id."""
    message: tuple[Any, ...] | None
    """The fields of a `MessageInfo`."""


def happening(fields: tuple[Any, ...], names: Mapping[str, str], elapsed: float) -> Happening:
    """`fields` are those of a `PlainEntry`, and `names` are by pid."""
    number, time, kind, node, thread_id, place, detail, cause, sent = PlainEntry._make(fields)
    message = None if sent is None else MessageInfo(*sent)
    thread = None if thread_id is None else format_pid(node, thread_id)
    other = None if cause is None or cause[1] is None else format_pid(cause[0], cause[1])
    peer, payload = None, detail if kind == "start" else None
    if message is not None:
        payload, receiver = _contents(message)
        peer, other = (message.dest, receiver) if kind == "send" else (message.source, message.sender)
    name, other_name = names.get(thread or ""), names.get(other or "")
    who = f"node {node}" if thread is None else titled(thread, name)
    whom = other and titled(other, other_name)
    frame = place and Frame(*place)
    if frame and kind != "start":
        who += f" in {frame.function}"
    match kind:
        case "start":
            text = f"{who} started {detail}" + (f", for {whom}" if whom else "")
        case "end":
            text = f"{who} {detail or 'ended'}"
        case "fail":
            text = f"{who} failed with {detail}"
        case "resume":
            text = f"{who} {detail}" + (f" {whom}" if whom else "")
        case "send" if message is not None:
            text = f"{who} sent node {peer} {message.text}"
        case "take" if message is not None:
            text = f"{who} takes {message.text} from {whom or f'node {peer}'}"
        case "drop" if message is not None:
            text = f"{message.text} from {whom or f'node {peer}'} was dropped at the prompt"
        case "lost":
            text, peer = f"{who} learnt that node {detail} is lost", detail
        case _:
            text = f"{who} {detail}"
    return Happening(
        number, time, kind, node, thread, text, frame, other, peer, message.id if message else None,
        elapsed, name, other_name, payload,
    )  # fmt: skip


def _contents(message: MessageInfo) -> tuple[str, str | None]:
    """What a message carries, and the pid that it is addressed to, if any."""
    if match := _ADDRESSED.fullmatch(message.text):
        payload, receiver = filter(None, match.groups())
        return payload, receiver
    return message.text.removeprefix("the "), None


def origins(pid: str, ancestry: Ancestry | None) -> tuple[Origin, ...]:
    """Who started a thread, who started that one, and so on."""
    found = []
    while ancestry is not None:
        node, creator_id, place, ancestry, length = ancestry
        if not length:  # it started before stdb attached
            break
        creator = None if creator_id is None else format_pid(node, creator_id)
        found.append(Origin(pid, creator, place and Frame(*place)))
        pid = creator or ""
    return tuple(found)
