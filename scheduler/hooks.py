"""Listen to the scheduler.

    with hooks.listening(print, events.Blocked, events.Resumed):
        run(main)

Listeners run inside the scheduler, in the order they were added. They must not raise or call runtime
operations. Each name below is None until its event has a listener, so an unheard hook costs one test.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from . import events
from .events import Event

E = TypeVar("E", bound=Event)
Hook = Callable[[E], None] | None

forked: Hook[events.Forked] = None
started: Hook[events.Started] = None
deferred: Hook[events.Deferred] = None
touched: Hook[events.Touched] = None
consumed: Hook[events.Consumed] = None
replied: Hook[events.Replied] = None
mailed: Hook[events.Mailed] = None
receiving: Hook[events.Receiving] = None
blocked: Hook[events.Blocked] = None
resumed: Hook[events.Resumed] = None
ended: Hook[events.Ended] = None
left: Hook[events.Left] = None
queued: Hook[events.Queued] = None
entered: Hook[events.Entered] = None
sent: Hook[events.Sent] = None
taken: Hook[events.Taken] = None
handled: Hook[events.Handled] = None
dropped: Hook[events.Dropped] = None
nodelost: Hook[events.NodeLost] = None
opened: Hook[events.Opened] = None
closed: Hook[events.Closed] = None
fatal: Hook[events.Fatal] = None

threads_watched = False
"""Whether any event of a thread's start or end has a listener."""
blocks_watched = False
"""Whether any event of a thread that blocks has one."""
touches_watched = False
"""Whether any event of a touch has one."""

EVENTS: tuple[type[Event], ...] = tuple(
    kind for kind in vars(events).values() if isinstance(kind, type) and Event in kind.__bases__
)
_listeners: dict[type[Event], list[Callable[[Any], None]]] = {kind: [] for kind in EVENTS}


def listen(listener: Callable[[E], None], *kinds: type[E]) -> None:
    """Call `listener` with each event of these kinds, or of every kind if none is named."""
    for kind in kinds or EVENTS:
        _listeners[kind].append(listener)
        _publish(kind)


def unlisten(listener: Callable[[E], None], *kinds: type[E]) -> None:
    """Undo `listen`."""
    for kind in kinds or EVENTS:
        if listener in _listeners[kind]:
            _listeners[kind].remove(listener)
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
    global threads_watched, blocks_watched, touches_watched
    listeners = tuple(_listeners[kind])

    def call_each(event: Event) -> None:
        for listener in listeners:
            listener(event)

    globals()[kind.__name__.lower()] = call_each if len(listeners) > 1 else next(iter(listeners), None)
    threads_watched = bool(forked or started or ended or left)
    blocks_watched = bool(blocked or left)
    touches_watched = bool(touched or consumed)
