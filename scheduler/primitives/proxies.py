"""Proxies for the futures and channels of other nodes. `proxy_home` is the other side of the exchange.

A proxy keeps its own waiters, and has at most one question of each sort open at home: "take" for a value,
and "peek" (channels only) for word that one is there. Every question gets exactly one answer.

    The proxy, for each sort of question
    state   event                          action                                          next
    idle    a waiter comes                 send the question; and "hurry" if impatient     open
    open    a waiter comes                 if impatient, note it as late; send "hurry"     open
    open    a channel's last waiter goes   send "hurry"                                    open
    open    "value", for a future          keep it, and wake every waiter                  done
    open    "value", for a channel         wake the oldest taker, or else send "refund"    idle *
    open    "there"                        wake every watcher                              idle
    open    "nothing"                      time out the impatient, but not the late        idle *
    open    home is lost                   wake every waiter, to raise NodeDown            done
    * and ask again at once if waiters remain

    Home, for each proxy and sort of question
    state   event                          action                                          next
    idle    a question, with a value       answer "value" or "there"                       idle
    idle    a question, with none          wait on the source, as a thread would           asked
    idle    "hurry"                        nothing: it crossed the answer                  idle
    asked   a value comes                  answer "value" or "there"                       idle
    asked   "hurry", or the asker is lost  stop waiting, and answer "nothing"              idle
    any     "refund"                       put the value at the front of the channel       the same

A waiter is *impatient* if its timeout is zero. The refund is why a timeout or a kill loses no value, and
why one toucher sees the values in order.
"""

from __future__ import annotations

from typing import Any

from ..kernel.markers import NOTHING
from ..kernel.node import Node
from ..kernel.reference import Address
from ..kernel.thread import Future
from ..kernel.wait import ValueSource, Waiter
from ..pid import Pid
from ..remote.message import Message
from ..remote.messenger import messenger_of, node_down
from .channel import Channel


def _tell_home(proxy: Proxy, kind: str, value: Any = None) -> bool:
    address = proxy._address()
    return messenger_of(proxy._node).send(kind, address.node, address.creation, tuple(address), value)


def _is_lost(proxy: Proxy) -> bool:
    """Whether home is gone, and no answer that it sent before can still come."""
    address, node = proxy._address(), proxy._node
    return address not in messenger_of(node).asking and not node.transport.reachable(
        address.node, address.creation
    )


class _Asker:
    """A proxy's open questions. It exists, in `Messenger.asking`, only while there is one.

    An impatient waiter is told "nothing" only by the answer to a question asked after it came, for
    an older answer may have crossed this node's own reply on the way.
    """

    def __init__(self, proxy: Proxy) -> None:
        self.proxy = proxy
        self.open: dict[str, list[Waiter]] = {}  # question: the impatient waiters that its answer will serve
        self.late: dict[
            str, list[Waiter]
        ] = {}  # question: the impatient waiters that came after it was asked

    def answered(self, message: Message) -> None:
        proxy = self.proxy
        if message.kind == "lost":
            self.open.clear()
            del messenger_of(proxy._node).asking[proxy._address()]
            _wake_all(proxy)
            return
        question = "take" if message.kind == "value" else "peek" if message.kind == "there" else message.body
        served, late = self.open.pop(question), self.late.pop(question, [])
        if not self.open:
            del messenger_of(proxy._node).asking[proxy._address()]
        if message.kind == "value":
            proxy._arrived(*messenger_of(proxy._node).open_outcome(message), served + late)
        elif message.kind == "there":
            _release(proxy, list(proxy._own_others().watchers.values()), proxy)
        else:
            served = [waiter for waiter in served if _dismiss(proxy, waiter)]
            proxy._ask_again(question, late)
            for waiter in served:
                waiter._accept(proxy, NOTHING, "reply")
        if _is_lost(proxy):
            _wake_all(proxy)


def _ask(proxy: Proxy, question: str, waiters: list[Waiter]) -> None:
    asker = messenger_of(proxy._node).asking.get(proxy._address()) or _Asker(proxy)
    impatient = [waiter for waiter in waiters if getattr(waiter, "zero_timeout", False)]
    if question in asker.open:
        asker.late.setdefault(question, []).extend(impatient)
    else:
        # Should home be unreachable by now, the notice of its loss is still to come, and is the answer.
        asker.open[question] = impatient
        messenger_of(proxy._node).asking[proxy._address()] = asker
        _tell_home(proxy, question)
    if impatient:
        _tell_home(proxy, "hurry", question)


def _is_waiting(source: ValueSource, waiter: Waiter) -> bool:
    others = source._own_others()
    return source._first is waiter or id(waiter) in others.takers or id(waiter) in others.watchers


def _dismiss(source: ValueSource, waiter: Waiter) -> bool:
    """Take a waiter off its list, with no word to home. False if it had left already."""
    waiting = _is_waiting(source, waiter)
    ValueSource._withdraw(source, waiter)
    ValueSource._unwatch(source, waiter)
    return waiting


def _release(source: ValueSource, waiters: list[Waiter], value: Any) -> None:
    for waiter in waiters:
        if _dismiss(source, waiter):
            waiter._accept(source, value, "reply")


def _wake_all(source: ValueSource) -> None:
    others = source._own_others()
    first = [] if source._first is None else [source._first]
    _release(source, [*first, *others.takers.values(), *others.watchers.values()], NOTHING)


class FutureProxy(Future[Any]):
    __slots__ = ("_origin",)
    _is_proxy = True
    _node: Node
    _origin: Address

    @staticmethod
    def create(node: Node, address: Address, pid: Pid) -> FutureProxy:
        future = FutureProxy(node, address.number)
        future._origin = address
        future._own_extras().pid = pid
        return future

    def _address(self) -> Address:
        return self._origin

    def _has_value(self) -> bool:
        if not super()._has_value() and _is_lost(self):
            self._set_error(node_down(self._origin.node))
        return super()._has_value()

    def _enlist(self, thread: Waiter) -> None:
        super()._enlist(thread)
        _ask(self, "take", [thread])

    def _watch(self, watcher: Waiter) -> None:
        super()._watch(watcher)
        _ask(self, "take", [watcher])

    def _ask_again(self, question: str, impatient: list[Waiter]) -> None:
        if (self._first is not None or self._own_others().watchers) and not _is_lost(self):
            _ask(self, question, [waiter for waiter in impatient if _is_waiting(self, waiter)])

    def _arrived(self, value: Any, error: BaseException | None, impatient: list[Waiter]) -> None:
        self._settle(value, error)

    def _publish(self) -> None:
        self._wake_all()

    def _seen(self) -> None:
        messenger_of(self._node).seen.add(self._id)


class ChannelProxy(Channel[Any]):
    __slots__ = ("_error", "_origin")
    _is_proxy = True
    _error: BaseException | None
    _node: Node
    _origin: Address

    @staticmethod
    def create(node: Node, address: Address) -> ChannelProxy:
        channel = ChannelProxy.__new__(ChannelProxy)
        channel._node, channel._id, channel._origin = node, address.number, address
        channel._first = channel._others = channel._values = channel._room = channel._error = channel.note = (
            None
        )
        channel._own_others()  # `reply` and `put` take a channel that has none for a local one
        return channel

    def _address(self) -> Address:
        return self._origin

    def _has_value(self) -> bool:
        """True only when a touch would raise, for values stay at home until they are taken."""
        return self._error is not None or _is_lost(self)

    def _take(self) -> Any:
        error, self._error = self._error, None
        raise node_down(self._origin.node) if error is None else error

    def _put(self, value: Any, front: bool) -> None:
        if not _tell_home(self, "refund" if front else "reply", value):
            messenger_of(self._node).drop(self, value)

    def _enlist(self, thread: Waiter) -> None:
        super()._enlist(thread)
        _ask(self, "take", [thread])

    def _withdraw(self, thread: Waiter) -> None:
        super()._withdraw(thread)
        if self._first is None:
            self._hurry("take")

    def _watch(self, watcher: Waiter) -> None:
        super()._watch(watcher)
        _ask(self, "peek", [watcher])

    def _unwatch(self, watcher: Waiter) -> None:
        super()._unwatch(watcher)
        if not self._own_others().watchers:
            self._hurry("peek")

    def _hurry(self, question: str) -> None:
        asker = messenger_of(self._node).asking.get(self._origin)
        if asker is not None and question in asker.open:
            _tell_home(self, "hurry", question)

    def _ask_again(self, question: str, impatient: list[Waiter]) -> None:
        wanted = self._first is not None if question == "take" else self._own_others().watchers
        if wanted and not _is_lost(self):
            _ask(self, question, [waiter for waiter in impatient if _is_waiting(self, waiter)])

    def _arrived(self, value: Any, error: BaseException | None, impatient: list[Waiter]) -> None:
        taker = self._next_taker()
        self._ask_again("take", impatient)
        if taker is not None:
            self._error = error
            taker._accept(self, value if error is None else NOTHING, "reply")
        elif error is None:
            self._put(value, front=True)


Proxy = FutureProxy | ChannelProxy


def on_answer(node: Node, message: Message) -> None:
    messenger_of(node).asking[message.target[0] if message.kind == "value" else message.target].answered(
        message
    )


def on_lost(node: Node, message: Message) -> None:
    for address, asker in list(messenger_of(node).asking.items()):
        if (address.node, address.creation) == (message.source, message.creation):
            asker.answered(message)
