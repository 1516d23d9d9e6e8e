"""Channels, `reply`, and what `put` does before it blocks."""

from __future__ import annotations

from collections import deque
from sys import maxsize
from typing import Any, NoReturn, TypeVar

from ..kernel import tracepoints
from ..kernel.current import here, operate
from ..kernel.markers import ELSEWHERE, NOTHING
from ..kernel.node import Node
from ..kernel.reference import Address, Generic
from ..kernel.stack import check_room
from ..kernel.thread import Future, Thread
from ..kernel.wait import ValueSource, Wait
from ..remote.message import Message
from ..remote.messenger import messenger_of

T = TypeVar("T")


class Room(ValueSource):
    """The bound of a channel. Offers line up here, as takers do at the channel itself."""

    __slots__ = ("capacity",)

    def __init__(self, capacity: int) -> None:
        if not isinstance(capacity, int) or isinstance(capacity, bool):
            raise TypeError(f"a Channel's capacity is a whole number, or None for no bound, not {capacity!r}")
        if capacity < 0:
            raise ValueError(f"a Channel's capacity cannot be negative, as {capacity} is")
        if capacity > maxsize:
            raise ValueError(f"a Channel's capacity of {capacity} is too large: leave it out for no bound")
        self._first = self._others = None
        self.capacity = capacity


class Offer(Wait):
    """A value that waits for room in a full channel, and the wait of its `put`."""

    __slots__ = ("accepted", "channel", "thread", "value")
    _kind = "room"

    def __init__(self, channel: Channel[Any], value: Any) -> None:
        self.channel = channel
        self.value = value
        self.accepted = False
        self.thread: Thread | None = None  # while it is blocked here

    def _enlist(self, thread: Thread) -> None:
        self.thread = thread

    def _withdraw(self, thread: Thread | None) -> None:
        assert self.channel._room is not None
        self.thread = None
        self.channel._room._withdraw(self)

    def release(self, node: Node) -> None:
        """Let the `put` of an accepted value return."""
        thread, self.thread = self.thread, None
        if thread is not None:
            node.wake(thread, None, "room", None)

    def _describe(self) -> str:
        return f"room in the full {self.channel._describe()}"


class Channel(ValueSource, Generic[T]):
    """A queue that lives on the node that made it. Each value is taken by one touch, oldest first.

    `put` waits while it holds `capacity` values. With a capacity of zero, `put` waits for a touch.
    """

    __slots__ = ("_room", "_values", "note")
    _kind = "channel"
    _node: Node
    note: Any
    """Free for a hook listener's use. It starts as None, and the runtime never reads it."""

    def __init__(self, capacity: int | None = None) -> None:
        self._node = node = here()
        self._room = None if capacity is None else Room(capacity)
        self._id = node.next_number
        node.next_number += 1
        self._first = self._others = self.note = None
        self._values: deque[T] | None = None  # made on demand: an empty deque takes 600 bytes

    def _address(self) -> Address:
        return Address("channel", self._node.index, self._node.creation, self._id)

    def _count(self) -> int:
        return 0 if self._values is None else len(self._values)

    def _has_value(self) -> bool:
        return bool(self._values) or (self._room is not None and self._room._first is not None)

    def _take(self) -> T:
        if self._room is None or self._room._first is None:
            return self._pop()
        check_room()
        node, offer = self._node, self._admit()
        value = self._pop()
        if offer is not None:
            offer.release(node)
            if node.doomed:
                self._deliver_kill(value)
        return value

    def _deliver_kill(self, taken: T) -> None:
        try:
            self._node.deliver_kill()
        except BaseException:
            self._put(taken, True)
            raise

    def _admit(self) -> Offer | None:
        """Before a `_pop`: accept the oldest offer, if that makes room for it. The caller releases it."""
        if self._room is None or self._room._first is None or self._count() > self._room.capacity:
            return None
        offer: Offer = self._room._next_taker()  # type: ignore[assignment]
        self._keep(offer.value, False)
        offer.accepted, offer.value = True, None
        return offer

    def _pop(self) -> T:
        assert self._values is not None
        return self._values.popleft()

    def _keep(self, value: T, front: bool) -> None:
        if self._values is None:
            self._values = deque()
        if front:
            self._values.appendleft(value)
        else:
            self._values.append(value)

    def _put(self, value: T, front: bool) -> None:
        while self._first is not None:
            taker = self._next_taker()
            if taker is not None and taker._accept(self, value, "reply"):
                return
        self._keep(value, front)
        if self._others is not None:
            self._tell_watchers("reply")

    def _refund(self, thread: Thread, value: Any) -> None:
        if value is not NOTHING:
            self._put(value, True)

    def _describe(self) -> str:
        return f"channel {self._address().node if self._is_proxy else self._node.index}.{self._id}"

    def __repr__(self) -> str:
        held = f" holding {self._count()}" if self._values or self._room is not None else ""
        bound = "" if self._room is None else f" of {self._room.capacity}"
        return f"<{self._describe().capitalize()}{held}{bound}>"

    def __await__(self) -> NoReturn:
        raise TypeError("a Channel is not awaited directly: write `await touch(the_channel)`")


def reply(channel: Channel[T], value: T) -> None:
    """Put a value in a channel, even a full one. A thread that waits for it runs at once, on top."""
    node = operate()
    _hand_over(node, _address_to(node, channel, value, "reply"), value)


def _address_to(node: Node, channel: Channel[T], value: T, operation: str) -> Channel[T]:
    """Report that a value is on its way to a channel, and give the node's own handle for that."""
    if not isinstance(channel, Channel):
        advice = "; a future gets its value when its thread returns" if isinstance(channel, Future) else ""
        raise TypeError(f"{operation}() takes a Channel first, not {type(channel).__name__}{advice}")
    own = channel
    if own._node is not node:
        own = messenger_of(node).references.localise(own)
    if own._first is not None or own._others is not None or own._room is not None:
        check_room()
    if tracepoints.replied is not None:
        tracepoints.replied(node, node.level.thread, own, value)
    return own


def _hand_over(node: Node, channel: Channel[T], value: T) -> None:
    channel._put(value, False)
    if node.doomed:
        node.deliver_kill()


def begin_put(channel: Channel[T], value: T) -> Any:
    """Gives what `offer_to` does, or `ELSEWHERE` for a channel of another node."""
    node = operate()
    own = _address_to(node, channel, value, "put")
    return ELSEWHERE if own._others is not None and own._is_proxy else offer_to(node, own, value)


def offer_to(node: Node, channel: Channel[T], value: T) -> Offer | None:
    """Put a value in a local channel if it has room. Otherwise give an offer, to block on or withdraw."""
    room = channel._room
    if room is None or channel._first is not None or channel._count() < room.capacity:
        _hand_over(node, channel, value)
        return None
    offer = Offer(channel, value)
    room._enlist(offer)
    if channel._others is not None:  # with no capacity, an offer is all that `wait_any` can hear of
        channel._tell_watchers("reply")
        extras = node.level.thread._extras
        if extras is not None and extras.kill is not None:
            offer._withdraw(None)
            node.deliver_kill()
    return None if offer.accepted else offer


def on_reply(node: Node, message: Message) -> None:
    value = messenger_of(node).open(message)
    channel = messenger_of(node).references.find(message.target)
    if channel is not None:
        channel._put(value, message.kind == "refund")
