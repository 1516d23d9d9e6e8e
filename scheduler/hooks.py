"""Listen to the scheduler.

    with hooks.listening(print, events.Blocked, events.Resumed):
        run(main)

Listeners run inside the scheduler, in the order they were added. They must not raise or call runtime
operations. Each name below is None until its event has a listener, so an unheard hook costs one test.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from .events import Cause, Event
    from .kernel.node import Node
    from .kernel.thread import Thread
    from .kernel.wait import Wait
    from .pid import Pid
    from .remote.message import Message

E = TypeVar("E", bound="Event")

forked: Callable[[Node, Thread, Pid, Callable[..., Any], tuple[Any, ...]], None] | None = None
started: Callable[[Node, Thread, Callable[..., Any], Thread | Message | None], None] | None = None
deferred: Callable[[Node, Thread], None] | None = None
touched: Callable[[Node, Thread, Wait, bool], None] | None = None
consumed: Callable[[Node, Thread, Wait], None] | None = None
replied: Callable[[Node, Thread, Wait, object], None] | None = None
mailed: Callable[[Node, Thread, Pid, object], None] | None = None
receiving: Callable[[Node, Thread], None] | None = None
blocked: Callable[[Node, Thread, Wait], None] | None = None
resumed: Callable[[Node, Thread, Wait, Cause, Thread | Message | None], None] | None = None
ended: Callable[[Node, Thread, BaseException | None], None] | None = None
left: Callable[[Node, Thread, bool], None] | None = None
queued: Callable[[Node, Thread, object, str, Thread], None] | None = None
entered: Callable[[Node, Thread, object, str], None] | None = None
sent: Callable[[Node, Message, object], None] | None = None
taken: Callable[[Node, Message], None] | None = None
handled: Callable[[Node, Message], None] | None = None
dropped: Callable[[Node, object, object], None] | None = None
nodelost: Callable[[Node, int], None] | None = None
opened: Callable[[Node], None] | None = None
closed: Callable[[Node], None] | None = None
fatal: Callable[[Node, BaseException, Pid | None], None] | None = None

switches_watched = False
"""Whether any event of a thread that blocks or resumes has a listener."""

_listeners: dict[type[Event], list[tuple[Callable[..., None], bool]]] = defaultdict(list)


def _every_kind() -> tuple[type[Event], ...]:
    from .events import KINDS  # a program with no listener need not build them, a seventh of its import

    return KINDS


def listen(listener: Callable[[E], None], *kinds: type[E]) -> None:
    """Call `listener` with each event of these kinds, or of every kind if none is named."""
    for kind in kinds or _every_kind():
        _listeners[kind].append((listener, False))
        _publish(kind)


def listen_to_fields(listener: Callable[..., None], kind: type[Event]) -> None:
    """Call `listener` with the fields of each such event, in order. Building no event saves 0.1 µs."""
    _listeners[kind].append((listener, True))
    _publish(kind)


def unlisten(listener: Callable[..., None], *kinds: type[Event]) -> None:
    """Undo `listen` or `listen_to_fields`."""
    for kind in kinds or _every_kind():
        if entry := next((entry for entry in _listeners[kind] if entry[0] == listener), None):
            _listeners[kind].remove(entry)
            _publish(kind)


@contextmanager
def listening(listener: Callable[[E], None], *kinds: type[E]) -> Iterator[None]:
    """`listen` for the length of a `with` block."""
    listen(listener, *kinds)
    try:
        yield
    finally:
        unlisten(listener, *kinds)


def _publish(kind: type[Event]) -> None:
    global switches_watched
    listeners = tuple(_listeners[kind])

    def call_each(*fields: Any) -> None:
        event = kind(*fields)
        for listener, takes_fields in listeners:
            listener(*fields) if takes_fields else listener(event)

    direct = len(listeners) == 1 and listeners[0][1]
    globals()[kind.__name__.lower()] = listeners[0][0] if direct else call_each if listeners else None
    switches_watched = bool(blocked or resumed or left)
