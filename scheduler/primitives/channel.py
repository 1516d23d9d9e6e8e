"""Channels and `reply`."""

from __future__ import annotations

from collections import deque
from typing import Any, Generic, NoReturn, TypeVar

from ..kernel import tracepoints
from ..kernel.current import current
from ..kernel.node import Node
from ..kernel.recursion import AMPLE, has_room
from ..kernel.reference import Address
from ..kernel.thread import Future, Thread
from ..kernel.wait import NOTHING, ValueSource, Waiter
from ..remote.message import Message
from ..remote.messenger import messenger_of

T = TypeVar("T")


class Channel(ValueSource, Generic[T]):
    """A queue that lives on the node that made it. Each reply is taken by one touch, oldest first."""

    __slots__ = ("_values", "note")
    _kind = "channel"
    _node: Node
    note: Any
    """Free for a hook listener's use. The runtime never sets or reads it."""

    def __init__(self) -> None:
        self._node = node = current.node
        self._id = node.next_number
        node.next_number += 1
        self._first = self._others = None
        self._values: deque[T] | None = None  # made on demand: an empty deque takes 600 bytes

    def _address(self) -> Address:
        return Address("channel", self._node.index, self._node.creation, self._id)

    def _has_value(self) -> bool:
        return bool(self._values)

    def _take(self) -> T:
        assert self._values is not None
        return self._values.popleft()

    def _put(self, value: T, front: bool = False) -> None:
        while self._first is not None:
            taker: Waiter | None = self._next_taker()
            if taker is not None and taker._accept(self, value, "reply"):
                return
        if self._values is None:
            self._values = deque()
        if front:
            self._values.appendleft(value)
        else:
            self._values.append(value)
        if self._others is not None:
            self._tell_watchers("reply")

    def _refund(self, thread: Thread, value: Any) -> None:
        if value is not NOTHING:
            self._put(value, front=True)

    def _describe(self) -> str:
        return f"channel {self._address().node if self._is_proxy else self._node.index}.{self._id}"

    def __repr__(self) -> str:
        held = f" holding {len(self._values)}" if self._values else ""
        return f"<{self._describe().capitalize()}{held}>"

    def __await__(self) -> NoReturn:
        raise TypeError("a Channel is not awaited directly: write `await touch(the_channel)`")


def reply(channel: Channel[T], value: T) -> None:
    """Put a value in a channel. A thread that waits for it runs at once, on top of the caller."""
    node = current.node
    node.fuel -= 1
    if node.fuel < 0:
        node.pause()
    if type(channel) is not Channel or channel._node is not node:
        channel = _own_channel(node, channel)
        has_room()
    if tracepoints.replied is not None:
        tracepoints.replied(node, node.level.thread, channel, value)
    taker = channel._first
    if taker is None:
        # The two usual cases are in line: going through _put costs ping-pong a quarter of its speed.
        if channel._others is None and channel._values is not None:
            channel._values.append(value)
            return
        if channel._others is not None:
            has_room()
    elif (node.frames_left[0] > AMPLE or has_room()) and channel._others is None:
        channel._first = None
        node.resume(taker, value, "reply")  # type: ignore[arg-type]  # any other taker sets _others
        if node.doomed:
            node.deliver_kill()
        return
    channel._put(value)
    if node.doomed:
        node.deliver_kill()


def _own_channel(node: Node, channel: Channel[T]) -> Channel[T]:
    if isinstance(channel, Channel):
        return messenger_of(node).references.localise(channel)
    advice = "; a future gets its value when its thread returns" if isinstance(channel, Future) else ""
    raise TypeError(f"reply() takes a Channel first, not {type(channel).__name__}{advice}")


def on_reply(node: Node, message: Message) -> None:
    value = messenger_of(node).open(message)
    channel = messenger_of(node).references.find(message.target)
    if channel is not None:
        channel._put(value, front=message.kind == "refund")
