"""Listen to the scheduler.

    with hooks.listening(print, events.Blocked, events.Resumed):
        run(main)

Listeners run inside the scheduler, in the order they were added. They must not raise or call runtime
operations. An event with no listener costs one test.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from .kernel import tracepoints

if TYPE_CHECKING:
    from .events import Event

E = TypeVar("E", bound="Event")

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


class listening:
    """`listen` for the length of a `with` block."""

    def __init__(self, listener: Callable[[E], None], *kinds: type[E]) -> None:
        self._listener: Callable[..., None] = listener
        self._kinds: tuple[type[Event], ...] = kinds

    def __enter__(self) -> None:
        listen(self._listener, *self._kinds)

    def __exit__(self, *details: object) -> None:
        unlisten(self._listener, *self._kinds)


def _publish(kind: type[Event]) -> None:
    listeners = tuple(_listeners[kind])

    def call_each(*fields: Any) -> None:
        event = kind(*fields)
        for listener, takes_fields in listeners:
            listener(*fields) if takes_fields else listener(event)

    direct = len(listeners) == 1 and listeners[0][1]
    setattr(
        tracepoints, kind.__name__.lower(), listeners[0][0] if direct else call_each if listeners else None
    )
