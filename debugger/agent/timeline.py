"""The bounded record of what has happened, and what `backtrace` and `why` need to know of the past.

The listeners run for every event of a debugged program, so they keep tuples, and words are made on demand.
"""

from __future__ import annotations

import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from itertools import islice
from sys import _getframe
from time import time
from typing import Any

from ...scheduler import events, view
from ...scheduler.errors import Killed
from ...scheduler.kernel.node import Node
from ...scheduler.kernel.thread import Thread
from ...scheduler.kernel.wait import Wait
from ...scheduler.primitives.channel import Channel
from ...scheduler.remote.message import Message
from ..records import Frame, Happening, HappeningKind, Origin
from .inspection.frames import label, label_of
from .inspection.values import brief
from .reverse.moments import Clock
from .timeline_text import Entry, glimpse, happening, message_text
from .tracing.codemap import CodeMap, Place

MAX_EVENTS = 2000
MAX_ANCESTORS = 16
_MAX_REMEMBERED = 1000
_CALLER = 2 if sys.version_info >= (3, 12) else 3
"""How far out from a listener an operation's caller is. On 3.11 the tracer wraps listeners."""
_STORY_LENGTH = 12
_STORY_KINDS = ("block", "queue", "resume", "send", "drop", "fail", "lost")

Ancestry = tuple[int, int | None, Place | None, Any, int]
"""The creator's node and id, where it stood, its own ancestry, and how long the chain is."""


def _remember(table: OrderedDict[Any, Any], key: object, value: object) -> None:
    table[key] = value
    if len(table) > _MAX_REMEMBERED:
        table.popitem(last=False)


class Timeline:
    """Its listeners take an event's fields. A thread's `note` holds its ancestry and its group."""

    on_alarm: Callable[..., None]
    """Hears of an event's kind and fields, once it is recorded, if the clock's alarm is due."""

    def __init__(self, codemap: CodeMap, clock: Clock) -> None:
        self._codemap, self._clock = codemap, clock
        self._places = codemap.places.by_id
        self._entries: deque[Entry] = deque(maxlen=MAX_EVENTS)
        self._told = 0
        self._groups: dict[Any, Any] = {}  # shared, so that listing a crowd reads less memory
        self._deferred: set[int] = set()
        self._remote_uses: OrderedDict[tuple[str, str], Any] = OrderedDict()
        self.failures: OrderedDict[str, tuple[BaseException, Any, Ancestry | None]] = OrderedDict()
        """By pid: the exception, its traceback when the thread ended, and the thread's ancestry."""
        self.run_place: Place | None = None
        self.timed = False
        """Whether the events will be merged by time with another process's. If not, a run of starts and ends
        shares a reading of the clock, which saves a tenth of their cost."""
        self._time = time()

    def clear(self) -> None:
        """Forget the events of the process that this one was forked from."""
        self._entries.clear()

    def _add(
        self,
        kind: HappeningKind,
        node: Node,
        thread: Thread | None,
        place: Any,
        detail: Any,
        cause: Any = None,
    ) -> None:
        number = None if thread is None else thread.id
        self._time = when = time()
        self._entries.append((self._clock.epoch + 1, when, kind, node.index, number, place, detail, cause))

    def _count(self, kind: type[events.Event], *fields: Any) -> None:
        clock = self._clock
        clock.epoch += 1
        if clock.epoch >= clock.alarm:
            self.on_alarm(kind, *fields)

    def _ancestry(self, node: Node, by: Thread | Message | None) -> Ancestry:
        if isinstance(by, Thread):
            older = by.note[0]
            place = self._codemap.caller(3)
            if older[4] < MAX_ANCESTORS:
                return node.index, by.id, place, older, older[4] + 1
            return node.index, by.id, place, None, 1
        if by is None:
            return 0, None, self.run_place, None, 1
        return by.note[2] if by.note else (by.source, None, None, None, 1)

    def deferred(self, node: Node, thread: Thread) -> None:
        thread.note = self._ancestry(node, view.actor(node)), None
        self._deferred.add(id(thread))

    # Every future pays for the next two, so they have their usual case in line.

    def started(self, node: Node, thread: Thread, function: Any, by: Any) -> None:
        clock, frame = self._clock, _getframe(_CALLER)
        epoch = clock.epoch + 1
        try:
            place = self._places[id(frame.f_code)][frame.f_lasti]
        except KeyError:  # unless the program itself called `future`, and not for the first time
            place = None
        if place is None or epoch >= clock.alarm:
            self._started(node, thread, function, by)
            return
        older = by.note[0]
        if older[4] < MAX_ANCESTORS:
            ancestry = node.index, by.id, place, older, older[4] + 1
        else:
            ancestry = node.index, by.id, place, None, 1
        thread.note, clock.epoch = (ancestry, None), epoch
        when, name = time() if self.timed else self._time, function.__qualname__
        self._entries.append((epoch, when, "start", node.index, thread.id, place, name, ancestry))

    def ended(self, node: Node, thread: Thread, error: BaseException | None) -> None:
        clock = self._clock
        epoch = clock.epoch + 1
        if error is not None or epoch >= clock.alarm:
            self._ended(node, thread, error)
            return
        clock.epoch = epoch
        when = time() if self.timed else self._time
        self._entries.append((epoch, when, "end", node.index, thread.id, None, None, None))

    def _started(self, node: Node, thread: Thread, function: Any, by: Thread | Message | None) -> None:
        if id(thread) in self._deferred:
            self._deferred.remove(id(thread))
        else:
            thread.note = self._ancestry(node, by), None
        ancestry = thread.note[0]
        name = getattr(function, "__qualname__", "a thread")
        self._add("start", node, thread, ancestry[2], name, glimpse(by) if type(by) is Message else ancestry)
        self._count(events.Started, node, thread, function, by)

    def _ended(self, node: Node, thread: Thread, error: BaseException | None) -> None:
        if error is None or isinstance(error, Killed):
            self._add("end", node, thread, None, None if error is None else "was killed")
        else:
            _remember(self.failures, label_of(thread), (error, error.__traceback__, thread.note[0]))
            self._add("fail", node, thread, None, brief(error, 80))
        self._count(events.Ended, node, thread, error)

    def blocked(self, node: Node, thread: Thread, wait: Wait) -> None:
        frame = view.innermost(thread)
        place = None if frame is None else self._codemap.place(frame)
        if place is None:
            place = next(filter(None, map(self._codemap.place, view.frames(thread))), None)
        group = place, type(wait)
        thread.note = thread.note[0], self._groups.setdefault(group, group)
        self._add("block", node, thread, place, view.describe(wait))
        self._count(events.Blocked, node, thread, wait)

    def queued(self, node: Node, thread: Thread, target: object, method: str, holder: Thread) -> None:
        detail = f"{method} of {view.object_name(target)}, behind {label_of(holder)}"
        self._add("queue", node, thread, self._codemap.caller(_CALLER), detail)
        self._count(events.Queued, node, thread, target, method, holder)

    def resumed(
        self, node: Node, thread: Thread, wait: Wait, cause: str, by: Thread | Message | None
    ) -> None:
        waker: Any = None
        if type(by) is Message:
            waker = glimpse(by)
        elif isinstance(by, Thread) and cause not in ("timer", "yield", "asyncio", "end of run"):
            waker = node.index, by.id
        group = thread.note[1]
        self._add("resume", node, thread, group and group[0], cause, waker)
        if cause == "reply" and isinstance(wait, Channel):
            self._use(wait, 0, node, thread, group and group[0])
        self._count(events.Resumed, node, thread, wait, cause, by)

    def sent(self, node: Node, message: Message, value: object) -> None:
        sender = view.actor(node)
        thread = sender if isinstance(sender, Thread) else None
        ancestry = thread and self._ancestry(node, thread)
        starts = ancestry if message.kind in ("future", "spawn") else None
        message.note = thread and label_of(thread), message_text(message, value), starts
        place = ancestry[2] if ancestry and message.kind != "result" else None
        self._add("send", node, thread, place, glimpse(message))
        self._count(events.Sent, node, message, value)

    def taken(self, node: Node, message: Message) -> None:
        self._add("take", node, None, None, glimpse(message))
        self._count(events.Taken, node, message)

    def handled(self, node: Node, message: Message) -> None:
        self._count(events.Handled, node, message)

    def dropped(self, node: Node, to: object, value: object) -> None:
        self._add("drop", node, None, None, f"{brief(value, 60)} for {brief(to)}")
        self._count(events.Dropped, node, to, value)

    def nodelost(self, node: Node, lost: int) -> None:
        self._add("lost", node, None, None, lost)
        self._count(events.NodeLost, node, lost)

    def fatal(self, *fields: Any) -> None:
        self._clock.alarm = 0
        self._count(events.Fatal, *fields)

    def closed(self, node: Node) -> None:
        self._clock.alarm = 0
        self._count(events.Closed, node)

    # Channels

    def consumed(self, node: Node, thread: Thread, channel: Wait) -> None:
        self._use(channel, 0, node, thread, self._codemap.caller(_CALLER))

    def replied(self, node: Node, thread: Thread, channel: Wait, value: object) -> None:
        self._use(channel, 1, node, thread, self._codemap.caller(_CALLER))

    def _use(self, channel: Any, verb: int, node: Node, thread: Thread, place: Place | None) -> None:
        use = time(), ("taken from", "replied to")[verb], node.index, thread.id, place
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
        return [happening(entry) for entry in islice(reversed(self._entries), limit)][::-1]

    def story(self, now: int) -> tuple[tuple[Happening, ...], int]:
        """What is worth telling since it was last asked, and how many events came before that."""
        told, self._told = self._told, now
        news: list[Entry] = []
        for entry in reversed(self._entries):
            if entry[0] <= told:
                break
            if len(news) == _STORY_LENGTH:
                return tuple(map(happening, reversed(news))), entry[0] - told
            if entry[2] in _STORY_KINDS:
                news.append(entry)
        return tuple(map(happening, reversed(news))), 0
