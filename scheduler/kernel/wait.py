"""What a thread can wait for, and how waiters line up.

A blocking operation yields a `Wait` to the kernel, which enlists the thread there and spills it. Whoever
has the value calls `Node.wake`. A timeout or a kill withdraws the thread first.
"""

from __future__ import annotations

from collections import OrderedDict
from typing import Any, Literal, cast

from ..pid import Pid
from .markers import NOTHING
from .reference import Address, Reference

Cause = Literal[
    "reply", "result", "send", "release", "room", "timer", "yield", "asyncio", "kill", "end of run"
]
WaitKind = Literal["future", "channel", "room", "any", "mailbox", "object", "sleep", "asyncio", "ready"]


class Waiter:
    """A thread, or something that stands in a source's line in a thread's name, as some waits do."""

    __slots__ = ()

    def _accept(self, source: ValueSource, value: Any, cause: Cause) -> bool:
        """Be handed a value. Return False to pass it on to the next waiter."""
        raise NotImplementedError


class Wait(Waiter):
    """Something that a thread blocks on. A `Thread` is one too, so only subclasses can name that type."""

    __slots__ = ()
    _kind = cast(WaitKind, None)  # each subclass names its own
    _timer_cause: Cause = "timer"

    def _enlist(self, thread: Any) -> None:
        """Remember that `thread` is to be woken."""

    def _withdraw(self, thread: Any) -> None:
        """Forget `thread`, whose time ran out or who was killed."""

    def _refund(self, thread: Any, value: Any) -> None:
        """Take back what `thread` was woken with: it was killed in the ready queue."""

    def _describe(self) -> str:
        """What is waited for, in words that follow "waits for"."""
        raise NotImplementedError

    def _depends_on(self) -> tuple[Pid, ...]:
        """The threads that must move before this wait can end, where that is known."""
        return ()


class Ready(Wait):
    """The wait of a thread in the ready queue. `wait` is None if it has not started."""

    __slots__ = ("by", "cause", "error", "value", "wait")
    _kind = "ready"

    def __init__(self, wait: Wait | None, value: Any, cause: Cause, by: object) -> None:
        self.wait = wait
        self.value = value
        self.cause = cause
        self.by = by
        self.error: BaseException | None = None

    def actor(self, thread: Any) -> object:
        """What put `thread` here."""
        return self.by

    def _describe(self) -> str:
        return "its turn in the ready queue"


class ExtraWaiters:
    """The waiters of a source after the first, which most sources never have."""

    __slots__ = ("takers", "watchers")

    def __init__(self) -> None:
        self.takers: OrderedDict[int, Waiter] = OrderedDict()
        self.watchers: OrderedDict[int, Waiter] = OrderedDict()


class ValueSource(Wait, Reference):
    """A future or channel: takers get its values oldest first, and watchers hear that one is there."""

    __slots__ = ("__weakref__", "_others", "_first", "_id", "_node")
    _others: ExtraWaiters | None
    _first: Waiter | None
    _id: int
    _node: object
    _is_proxy = False
    """Whether it stands in for another node's, so that even a look that does not wait takes a round trip."""

    def _has_value(self) -> bool:
        raise NotImplementedError

    def _take(self) -> Any:
        """The value, which must be there. A failed future raises."""
        raise NotImplementedError

    def _address(self) -> Address:
        raise NotImplementedError

    def __reference__(self) -> tuple[object, Address]:
        return self._node, self._address()

    # Compiled, the class would take these two from its first base.

    def __eq__(self, other: object) -> bool:
        return Reference.__eq__(self, other)

    def __hash__(self) -> int:
        return Reference.__hash__(self)

    def _enlist(self, thread: Waiter) -> None:
        if self._first is None:
            self._first = thread
        else:
            self._own_others().takers[id(thread)] = thread

    def _withdraw(self, thread: Waiter) -> None:
        if self._first is thread:
            self._next_taker()
        elif self._others is not None:
            self._others.takers.pop(id(thread), None)

    def _next_taker(self) -> Waiter | None:
        taker, others = self._first, self._others
        self._first = others.takers.popitem(last=False)[1] if others is not None and others.takers else None
        return taker

    def _watch(self, watcher: Waiter) -> None:
        self._own_others().watchers[id(watcher)] = watcher

    def _unwatch(self, watcher: Waiter) -> None:
        self._own_others().watchers.pop(id(watcher), None)

    def _tell_watchers(self, cause: Cause) -> None:
        others = self._others
        while others is not None and others.watchers and self._has_value():
            others.watchers.popitem(last=False)[1]._accept(self, NOTHING, cause)

    def _own_others(self) -> ExtraWaiters:
        if self._others is None:
            self._others = ExtraWaiters()
        return self._others
