"""The bounded record of what has happened, and what `backtrace` and `why` need to know of the past.

The listeners run for every event of a debugged program, so they keep tuples, and words are made on demand.
"""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Iterable
from itertools import islice
from time import time
from typing import Any

from ...scheduler import events, view
from ...scheduler.channel import Channel
from ...scheduler.errors import Killed
from ...scheduler.messages import Message
from ...scheduler.thread import Thread
from ..records import Frame, Happening, HappeningKind, MessageInfo, Origin
from .codemap import CodeMap, Place
from .frames import label, label_of
from .showing import brief

MAX_EVENTS = 2000
MAX_ANCESTORS = 16
_MAX_REMEMBERED = 1000
_STORY_LENGTH = 12
_STORY_KINDS = ("block", "queue", "resume", "send", "drop", "fail", "lost")
_WAKERS = {
    "reply": "by a reply", "result": "by the result", "send": "by a message", "kill": "by a kill",
    "release": "by its turn at the object", "timer": "by its timer", "yield": "from the ready queue",
    "asyncio": "by asyncio", "end of run": "to be killed, for the run has ended",
}  # fmt: skip

Ancestry = tuple[int, int | None, Place | None, Any, int]
"""The creator's node and id, where it stood, its own ancestry, and how long the chain is."""
Entry = tuple[int, float, HappeningKind, int, int | None, Place | None, Any, Any]
"""Index, time, kind, node, thread id, place, a detail by kind, and who caused it."""


def message_id(message: Message) -> str:
    return f"{message.source}.{message.creation}.{message.number}"


def describe_message(message: Message) -> MessageInfo:
    sender, text, _ = message.note or (None, message.kind, None)
    return MessageInfo(message_id(message), message.kind, message.source, message.dest, sender, text)


def _call_text(function: Any, args: Iterable[object]) -> str:
    name = getattr(function, "__qualname__", None) or type(function).__name__
    keywords = getattr(getattr(function, "__func__", None), "kwargs", {})
    shown = [
        *(brief(arg, 40) for arg in islice(args, 8)),
        *(f"{k}={brief(v, 40)}" for k, v in keywords.items()),
    ]
    return f"{name}({', '.join(shown)})"


def _message_text(message: Message, value: Any) -> str:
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


def _remember(table: OrderedDict[Any, Any], key: object, value: object) -> None:
    table[key] = value
    if len(table) > _MAX_REMEMBERED:
        table.popitem(last=False)


class Timeline:
    """Each listener is told the event's index. A thread's `note` holds its ancestry and its group."""

    def __init__(self, codemap: CodeMap) -> None:
        self._codemap = codemap
        self._entries: deque[Entry] = deque(maxlen=MAX_EVENTS)
        self._told = 0
        self._deferred: set[int] = set()
        self._remote_uses: OrderedDict[tuple[str, str], Any] = OrderedDict()
        self.failures: OrderedDict[str, tuple[BaseException, Any, Ancestry | None]] = OrderedDict()
        """By pid: the exception, its traceback when the thread ended, and the thread's ancestry."""
        self.run_place: Place | None = None

    def clear(self) -> None:
        """Forget the events of the process that this one was forked from."""
        self._entries.clear()

    def _ancestry(self, by: Thread | Message | None) -> Ancestry:
        if isinstance(by, Thread):
            older = by.note[0]
            place = self._codemap.caller(4)
            if older[4] < MAX_ANCESTORS:
                return view.node_of(by).index, view.thread_id(by), place, older, older[4] + 1
            return view.node_of(by).index, view.thread_id(by), place, None, 1
        if by is None:
            return 0, None, self.run_place, None, 1
        return by.note[2] if by.note else (by.source, None, None, None, 1)

    def deferred(self, event: events.Deferred) -> None:
        event.thread.note = self._ancestry(view.actor(event.node)), None
        self._deferred.add(id(event.thread))

    def started(self, event: events.Started, index: int) -> None:
        thread, by = event.thread, event.by
        if self._deferred and id(thread) in self._deferred:
            self._deferred.remove(id(thread))
        else:
            thread.note = self._ancestry(by), None
        ancestry = thread.note[0]
        cause = describe_message(by) if type(by) is Message else ancestry
        name = getattr(event.function, "__qualname__", "a thread")
        self._entries.append(
            (index, time(), "start", event.node.index, view.thread_id(thread), ancestry[2], name, cause)
        )

    def ended(self, event: events.Ended, index: int) -> None:
        error, place, detail = event.error, None, None
        kind: HappeningKind = "end"
        if isinstance(error, Killed):
            detail = "was killed"
        elif error is not None:
            kind, detail = "fail", brief(error, 80)
            _remember(
                self.failures, label_of(event.thread), (error, error.__traceback__, event.thread.note[0])
            )
        self._entries.append(
            (index, time(), kind, event.node.index, view.thread_id(event.thread), place, detail, None)
        )

    def blocked(self, event: events.Blocked, index: int) -> None:
        thread, wait = event.thread, event.wait
        frame = view.innermost(thread)
        place = frame and self._codemap.place(frame)
        if place is None:
            place = next(filter(None, map(self._codemap.place, view.frames(thread))), None)
        thread.note = thread.note[0], (place, type(wait))
        self._add(index, "block", event, thread, place, view.describe(wait))

    def queued(self, event: events.Queued, index: int) -> None:
        detail = f"{event.method} of {view.object_name(event.target)}, behind {label_of(event.holder)}"
        self._add(index, "queue", event, event.thread, self._codemap.caller(2), detail)

    def resumed(self, event: events.Resumed, index: int) -> None:
        thread, by = event.thread, event.by
        cause: Any = None
        if isinstance(by, Message):
            cause = describe_message(by)
        elif by is not None and event.cause not in ("timer", "yield", "asyncio", "end of run"):
            cause = event.node.index, view.thread_id(by)
        group = thread.note[1]
        self._add(index, "resume", event, thread, group and group[0], event.cause, cause)
        if event.cause == "reply" and isinstance(event.wait, Channel):
            self._use(event.wait, 0, thread, group and group[0])

    def sent(self, event: events.Sent, index: int) -> None:
        message, sender = event.message, view.actor(event.node)
        thread = sender if isinstance(sender, Thread) else None
        ancestry = thread and self._ancestry(thread)
        starts = ancestry if message.kind in ("future", "spawn") else None
        message.note = thread and label_of(thread), _message_text(message, event.value), starts
        place = ancestry[2] if ancestry and message.kind != "result" else None
        self._add(index, "send", event, thread, place, describe_message(message))

    def taken(self, event: events.Taken, index: int) -> None:
        self._add(index, "take", event, None, None, describe_message(event.message))

    def dropped(self, event: events.Dropped, index: int) -> None:
        self._add(index, "drop", event, None, None, f"{brief(event.value, 60)} for {brief(event.to)}")

    def nodelost(self, event: events.NodeLost, index: int) -> None:
        self._add(index, "lost", event, None, None, event.lost)

    def _add(
        self,
        index: int,
        kind: HappeningKind,
        event: events.Event,
        thread: Thread | None,
        place: Any,
        detail: Any,
        cause: Any = None,
    ) -> None:
        thread_id = None if thread is None else view.thread_id(thread)
        self._entries.append((index, time(), kind, event.node.index, thread_id, place, detail, cause))

    # Channels

    def consumed(self, event: events.Consumed) -> None:
        self._use(event.channel, 0, event.thread, self._codemap.caller(3))

    def replied(self, event: events.Replied) -> None:
        self._use(event.channel, 1, event.thread, self._codemap.caller(2))

    def _use(self, channel: Any, verb: int, thread: Thread, place: Place | None) -> None:
        use = (
            time(),
            ("taken from", "replied to")[verb],
            view.node_of(thread).index,
            view.thread_id(thread),
            place,
        )
        if type(channel) is not Channel:  # a stand-in may be freed while its channel lives on
            _remember(self._remote_uses, (view.describe(channel), use[1]), use)
            return
        try:
            channel.note[verb] = use
        except AttributeError:
            channel.note = [use, None] if verb == 0 else [None, use]

    def channel_uses(self, name: str, own: Iterable[Any]) -> list[tuple[float, str, str, str]]:
        uses = [use for channel in own for use in getattr(channel, "note", ()) if use]
        uses += [use for (channel, _), use in self._remote_uses.items() if channel == name]
        return [
            (t, verb, label(node, id_), f" at {p[1]}:{p[2]}" if p else "") for t, verb, node, id_, p in uses
        ]

    # In words

    def origins(self, pid: str, ancestry: Ancestry | None) -> tuple[Origin, ...]:
        found = []
        while ancestry is not None:
            node, creator_id, place, ancestry, _ = ancestry
            creator = None if creator_id is None else label(node, creator_id)
            found.append(Origin(pid, creator, place and Frame(*place)))
            pid = creator or ""
        return tuple(found)

    def latest(self, limit: int) -> list[Happening]:
        return [_happening(entry) for entry in islice(reversed(self._entries), limit)][::-1]

    def story(self, now: int) -> tuple[tuple[Happening, ...], int]:
        """What is worth telling since it was last asked, and how many events came before that."""
        told, self._told = self._told, now
        news: list[Entry] = []
        for entry in reversed(self._entries):
            if entry[0] <= told:
                break
            if len(news) == _STORY_LENGTH:
                return tuple(map(_happening, reversed(news))), entry[0] - told
            if entry[2] in _STORY_KINDS:
                news.append(entry)
        return tuple(map(_happening, reversed(news))), 0


def _happening(entry: Entry) -> Happening:
    index, when, kind, node, thread_id, place, detail, cause = entry
    thread = None if thread_id is None else label(node, thread_id)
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
