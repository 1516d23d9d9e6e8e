"""What is recorded of locks, queues and events, for asyncio and OS threads alike. None is kept alive."""

from __future__ import annotations

import os
from _thread import get_ident
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count, islice
from sys import _getframe
from types import FrameType
from typing import Any
from weakref import WeakValueDictionary, ref

from .. import records as r
from ..protocol import Shared, Use
from ..timeline import Place
from .base import Host, RuntimeEvent, ThreadView
from .frames import variable_name
from .patches import Patches, hide_frame

MAX_FOLLOWED = 50
"""How many of the threads that one wait depends on are named."""
PUT, TAKEN, SET, NOTIFIED = "put to", "taken from", "set", "notified"
_SEARCHED = 2000
_ADDRESSES = 1 << 64
_PLACED_USES = 1000
_MAX_HOLDERS = 10_000

Holder = tuple[ThreadView, Place | None]


class Resource:
    __slots__ = (
        "__weakref__",
        "holders",
        "is_signal",
        "name",
        "noun",
        "number",
        "ref",
        "title",
        "use_count",
        "uses",
        "waiters",
    )

    def __init__(self, noun: str, number: int, target: ref[Any]) -> None:
        self.noun, self.number, self.ref = noun, number, target
        self.name: str | None = None
        self.title = f"{noun} #{number}"
        self.holders: list[Holder] = []
        self.waiters: dict[ThreadView, None] = {}
        self.uses: dict[str, tuple[ThreadView | None, Place | None]] = {}
        self.use_count = 0
        self.is_signal = False
        """It has been released by a thread that did not hold it, so no holder need move to end a wait."""

    def __str__(self) -> str:
        return self.title

    def release(self, thread: ThreadView | None) -> None:
        for position, (holder, _) in enumerate(self.holders):
            if holder is thread:
                del self.holders[position]
                return
        self.is_signal = True
        del self.holders[:1]

    def blockers(self, waiter: ThreadView) -> list[ThreadView]:
        """The one holder that must move. A semaphore's own holder may be waiting for another's signal."""
        holders = {holder: None for holder, _ in self.holders}
        is_certain = (
            len(holders) == 1 and not self.is_signal and not (waiter in holders and self.noun != "lock")
        )
        return list(holders) if is_certain else []

    def holder_details(self) -> list[str]:
        return [
            f"{self} is held by {holder.title}{at(place, 'since')}"
            + ", which has ended" * (holder.state() == "ended")
            for holder, place in self.holders[:MAX_FOLLOWED]
        ]

    def shared(self, *verbs: str) -> list[Shared]:
        return [Shared(str(self), os.getpid() * _ADDRESSES + id(self.ref()), verbs)]


def at(place: Place | None, word: str = "at") -> str:
    return "" if place is None else " {0} {1.file}:{1.line}".format(word, r.Frame(*place))


class Resources:
    def __init__(self, host: Host, actor: Callable[[], ThreadView | None]) -> None:
        self._host, self._actor = host, actor
        self._by_id: dict[int, Resource] = {}
        self._by_name: WeakValueDictionary[str, Resource] = WeakValueDictionary()
        self._numbers = count(1)
        self.beneath_loop: dict[int, Place | None] = {}
        """By OS thread."""

    def caller(self) -> Place | None:
        """The program's line that is running. The one beneath an event loop is not."""
        place = self._host.code.caller(1)
        return None if place == self.beneath_loop.get(get_ident()) else place

    def known(self, target: object) -> Resource | None:
        return self._by_id.get(id(target))

    def of(self, target: object, noun: str) -> Resource:
        resource = self._by_id.get(key := id(target))
        if resource is None:
            forget = partial(self._by_id.pop, key)  # in C: it cannot fail or be traced
            resource = self._by_id[key] = Resource(noun, next(self._numbers), ref(target, forget))
        return resource

    def named(self, target: object, noun: str, frames: Iterable[FrameType]) -> Resource:
        """The first time, look for its name in the program's frames, innermost first."""
        resource, host = self.of(target, noun), self._host
        if resource.name is None:
            shown = islice(filter(host.code.place, frames), 3)
            names = (variable_name(target, frame, host.read_locals(frame)) for frame in shown)
            resource.name = name = next(filter(None, names), "")
            if name:  # another may go by the same, as the `self.lock` of two objects do
                is_namesake = self._by_name.setdefault(name, resource) is not resource
                resource.title = f"{resource.noun} `{name}`" + f" #{resource.number}" * is_namesake
        return resource

    def use(self, target: object, noun: str, verb: str) -> None:
        resource = self._by_id.get(id(target)) or self.of(target, noun)
        resource.use_count += 1
        # Finding the line costs more than a queue's own work, so a busy one gets it only when a thread waits.
        is_placed = resource.use_count < _PLACED_USES or resource.waiters
        resource.uses[verb] = self._actor(), self.caller() if is_placed else None

    def record_uses(self, patches: Patches, owner: type, method: str, noun: str, verb: str) -> None:
        def make(original: Callable[..., Any]) -> Callable[..., Any]:
            def call(target: object, /, *args: Any, **named: Any) -> Any:
                try:
                    result = original(target, *args, **named)
                except BaseException as error:
                    hide_frame(error)
                    raise
                self.use(target, noun, verb)
                return result

            return call

        patches.wrap(owner, method, make)

    def record_holders(self, patches: Patches, owner: type, field: str, noun: str) -> None:
        """Watch the field in which a lock or semaphore keeps its state. No frame of ours is left to see."""

        def changed(target: object, value: int) -> None:
            before, vars(target)[field] = vars(target).get(field), value
            method = _getframe(1).f_code.co_name
            if method == "release":
                self.of(target, noun).release(self._actor())
            elif method == "acquire" and before is not None and (value is True or value < before):
                self.hold(self.of(target, noun), self._actor(), self.caller())

        # With no `__get__`, reading the field still finds it in the instance.
        patches.set(owner, field, type("Watched", (), {"__set__": staticmethod(changed)})())

    def hold(self, resource: Resource, thread: ThreadView | None, place: Place | None) -> None:
        if thread is not None and len(resource.holders) < (
            MAX_FOLLOWED if resource.is_signal else _MAX_HOLDERS
        ):
            resource.holders.append((thread.principal(), place))

    def uses(self, key: Any) -> list[Use]:
        process, address = divmod(key, _ADDRESSES)
        resource = self._by_id.get(address) if process == os.getpid() else None
        return [
            Use(0, verb, "" if thread is None else thread.pid, place and r.Frame(*place))
            for verb, (thread, place) in (resource.uses.copy().items() if resource else ())
        ]

    def busy(self, node: int | None, limit: int) -> list[r.ObjectInfo]:
        """Those that are held or waited at, by threads of one node or of any."""
        infos: list[r.ObjectInfo] = []
        for resource in islice(list(self._by_id.values()), _SEARCHED):
            holders, waiters = [holder for holder, _ in resource.holders], resource.waiters
            first = [*holders[:1], *islice(waiters.copy(), limit)]
            if first and len(infos) < limit and any(node in (None, each.node.index) for each in first):
                if holders and resource.name is None and (target := resource.ref()) is not None:
                    self.named(target, resource.noun, holders[0].frames())
                holder = r.Call(holders[0].pid, "") if holders else None
                queue = tuple(r.Call(each.pid, "") for each in first[len(holders[:1]) :])
                infos.append(r.ObjectInfo(str(resource), first[0].node.index, holder, queue, len(waiters)))
        return infos


def tell_blocked(
    host: Host,
    thread: ThreadView,
    place: Place | None,
    what: str,
    resource: Resource | None,
    subject: object,
    verb: str,
) -> None:
    """Record that a thread waits. A wait for a lock or a semaphore is also a queued call."""
    timeline, index = host.timeline, thread.node.index
    if resource is not None and resource.noun in ("lock", "semaphore"):
        holder = resource.holders[0][0] if resource.holders else None
        behind = ("behind", holder.title) if holder else ()
        timeline.add(
            "queue", index, thread.id, place, ("queued for", f"{resource}{',' * bool(behind)}", *behind)
        )
        offered = {"target": subject, "method": "acquire", "holder": holder and holder.pid}
        timeline.count(
            RuntimeEvent, "queued", thread.node, thread, lambda: (f"queues for {resource}", offered)
        )
        timeline.count(_blocked, thread, what, subject, verb)
    elif timeline.record("block", index, thread.id, place, f"{verb}, to wait for {what}", None):
        timeline.ring(_blocked, thread, what, subject, verb)


def _blocked(thread: ThreadView, what: object, subject: object, verb: str) -> RuntimeEvent:
    return RuntimeEvent(
        "blocked", thread.node, thread, lambda: (f"has {verb}, to wait for {what}", {"wait": subject})
    )
