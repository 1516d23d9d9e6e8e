"""Stand-ins for the futures and channels of other nodes, and the home node's side of the exchange.

A stand-in keeps its own waiters and has at most one question of each sort at home: "take" for a value,
"peek" for word that one is there. Every question gets exactly one answer. A value that arrives after its
toucher gave up goes back to the front of the channel, so none is lost and one toucher sees them in order.
"""

from __future__ import annotations

from types import MethodType
from typing import TYPE_CHECKING, Any

from ..errors import CannotCross
from ..kernel.thread import Future, Thread
from ..kernel.wait import NOTHING, Address, Source, Waiter
from ..pid import Pid
from ..primitives.channel import Channel
from ..primitives.objects import RemoteMethod
from . import codec
from .message import Message
from .messenger import handles, loss_handlers, node_down

if TYPE_CHECKING:
    from ..events import Cause
    from ..kernel.node import Node


def _tell_home(stand_in: Source, kind: str, value: Any = None) -> bool:
    address = stand_in._address()
    return stand_in._node.post.send(kind, address.node, address.creation, tuple(address), value)


def _is_lost(stand_in: Source) -> bool:
    """Whether home is gone, and no answer that it sent before can still come."""
    address, node = stand_in._address(), stand_in._node
    return address not in node.post.asking and not node.transport.reachable(address.node, address.creation)


class _Asker:
    """A stand-in's open questions. It exists, in `post.asking`, only while there is one.

    A waiter that only glances is told "nothing" only by the answer to a question asked after it came, for
    an older answer may have crossed this node's own reply on the way.
    """

    def __init__(self, stand_in: BorrowedFuture | BorrowedChannel) -> None:
        self.stand_in = stand_in
        self.open: dict[str, list[Waiter]] = {}  # question: the glancers that its answer will serve
        self.late: dict[str, list[Waiter]] = {}  # question: the glancers that came after it was asked

    def answered(self, message: Message) -> None:
        stand_in = self.stand_in
        if message.kind == "lost":
            self.open.clear()
            del stand_in._node.post.asking[stand_in._address()]
            _wake_all(stand_in)
            return
        question = "take" if message.kind == "value" else "peek" if message.kind == "there" else message.body
        served, late = self.open.pop(question), self.late.pop(question, [])
        if not self.open:
            del stand_in._node.post.asking[stand_in._address()]
        if message.kind == "value":
            stand_in._arrived(*stand_in._node.post.open_outcome(message), served + late)
        elif message.kind == "there":
            _release(stand_in, list(stand_in._crowded().watchers.values()), stand_in)
        else:
            served = [waiter for waiter in served if _dismiss(stand_in, waiter)]
            stand_in._ask_again(question, late)
            for waiter in served:
                waiter._accept(stand_in, NOTHING, "reply")
        if _is_lost(stand_in):
            _wake_all(stand_in)


def _ask(stand_in: BorrowedFuture | BorrowedChannel, question: str, waiters: list[Waiter]) -> None:
    asker = stand_in._node.post.asking.get(stand_in._address()) or _Asker(stand_in)
    glancers = [waiter for waiter in waiters if getattr(waiter, "glancing", False)]
    if question in asker.open:
        asker.late.setdefault(question, []).extend(glancers)
    else:
        # Should home be unreachable by now, the notice of its loss is still to come, and is the answer.
        asker.open[question] = glancers
        stand_in._node.post.asking[stand_in._address()] = asker
        _tell_home(stand_in, question)
    if glancers:
        _tell_home(stand_in, "hurry", question)


def _is_waiting(source: Source, waiter: Waiter) -> bool:
    crowd = source._crowded()
    return source._first is waiter or id(waiter) in crowd.takers or id(waiter) in crowd.watchers


def _dismiss(source: Source, waiter: Waiter) -> bool:
    """Take a waiter off its list, with no word to home. False if it had left already."""
    waiting = _is_waiting(source, waiter)
    Source._withdraw(source, waiter)
    Source._unwatch(source, waiter)
    return waiting


def _release(source: Source, waiters: list[Waiter], value: Any) -> None:
    for waiter in waiters:
        if _dismiss(source, waiter):
            waiter._accept(source, value, "reply")


def _wake_all(source: Source) -> None:
    crowd = source._crowded()
    first = [] if source._first is None else [source._first]
    _release(source, [*first, *crowd.takers.values(), *crowd.watchers.values()], NOTHING)


class BorrowedFuture(Future[Any]):
    __slots__ = ("_origin",)
    _is_borrowed = True
    _origin: Address

    @staticmethod
    def create(node: Node, address: Address, pid: Pid) -> BorrowedFuture:
        future = BorrowedFuture._blank(node, address.number)
        future._origin = address
        future._crowded()  # keeps the kernel off its fast path, which does not call _enlist
        future._tied().pid = pid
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

    def _ask_again(self, question: str, glancers: list[Waiter]) -> None:
        if (self._first is not None or self._crowded().watchers) and not _is_lost(self):
            _ask(self, question, [waiter for waiter in glancers if _is_waiting(self, waiter)])

    def _arrived(self, value: Any, error: BaseException | None, glancers: list[Waiter]) -> None:
        self._settle(value, error)

    def _publish(self) -> None:
        self._wake_all()

    def _seen(self) -> None:
        self._node.post.seen.add(self._id)


class BorrowedChannel(Channel[Any]):
    __slots__ = ("_error", "_origin")
    _is_borrowed = True
    _error: BaseException | None
    _origin: Address

    @staticmethod
    def create(node: Node, address: Address) -> BorrowedChannel:
        channel = BorrowedChannel.__new__(BorrowedChannel)
        channel._node, channel._id, channel._origin = node, address.number, address
        channel._first = channel._crowd = channel._values = channel._error = None
        channel._crowded()  # keeps `reply` off its local fast paths
        return channel

    def _address(self) -> Address:
        return self._origin

    def _has_value(self) -> bool:
        """True only when a touch would raise, for values stay at home until they are taken."""
        return self._error is not None or _is_lost(self)

    def _take(self) -> Any:
        error, self._error = self._error, None
        raise error or node_down(self._origin.node)

    def _put(self, value: Any, front: bool = False) -> None:
        if not _tell_home(self, "refund" if front else "reply", value):
            self._node.post.drop(self, value)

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
        if not self._crowded().watchers:
            self._hurry("peek")

    def _hurry(self, question: str) -> None:
        asker = self._node.post.asking.get(self._origin)
        if asker is not None and question in asker.open:
            _tell_home(self, "hurry", question)

    def _ask_again(self, question: str, glancers: list[Waiter]) -> None:
        wanted = self._first is not None if question == "take" else self._crowded().watchers
        if wanted and not _is_lost(self):
            _ask(self, question, [waiter for waiter in glancers if _is_waiting(self, waiter)])

    def _arrived(self, value: Any, error: BaseException | None, glancers: list[Waiter]) -> None:
        taker = self._next_taker()
        self._ask_again("take", glancers)
        if taker is not None:
            self._error = error
            taker._accept(self, value if error is None else NOTHING, "reply")
        elif error is None:
            self._put(value, front=True)


def _split_method(method: MethodType) -> tuple[str, str, object] | None:
    function: object = method.__func__
    if type(function) is not RemoteMethod or function.kwargs:
        return None
    return function.__qualname__.removesuffix(f".{function.__name__}"), function.__name__, method.__self__


def _make_method(owner: str, name: str, target: object) -> MethodType:
    return MethodType(RemoteMethod(owner, name), target)


codec.give_form(MethodType, _split_method, _make_method)


class _Question:
    """At home: waits on a source in the name of another node's stand-in."""

    def __init__(self, node: Node, source: Source, message: Message) -> None:
        self._node, self._source, self._message = node, source, message
        self.key = message.source, message.creation, message.target, message.kind

    def _accept(self, source: Source, value: Any, cause: Cause) -> bool:
        post, message = self._node.post, self._message
        post.asking.pop(self.key, None)
        asker = message.source, message.creation
        if message.kind == "peek":
            return post.answer(message, "there")
        if isinstance(source, Future):
            return post.send_outcome("value", *asker, message.target, source)
        try:
            return post.send("value", *asker, (message.target, True), value)
        except CannotCross as error:
            post.send("value", *asker, (message.target, False), error)
            return False

    def give_up(self) -> None:
        self._source._withdraw(self)
        self._source._unwatch(self)
        self._node.post.answer(self._message, "nothing", self._message.kind)


@handles("take", "peek")
def _take_question(node: Node, message: Message) -> None:
    source: Source = node.post.references.find(message.target)
    question = _Question(node, source, message)
    if not source._has_value():
        node.post.asking[question.key] = question
        source._crowded()  # or `reply` would take the question for a thread
        (source._watch if message.kind == "peek" else source._enlist)(question)
    elif message.kind == "peek" or isinstance(source, Thread):
        question._accept(source, NOTHING, "reply")
    else:
        assert isinstance(source, Channel)
        value = source._take()
        if not question._accept(source, value, "reply"):
            source._put(value, front=True)


@handles("hurry")
def _answer_now(node: Node, message: Message) -> None:
    question = node.post.asking.pop((message.source, message.creation, message.target, message.body), None)
    if question is not None:
        question.give_up()


@handles("value", "there", "nothing")
def _take_answer(node: Node, message: Message) -> None:
    node.post.asking[message.target[0] if message.kind == "value" else message.target].answered(message)


def _node_lost(node: Node, message: Message) -> None:
    for key, asker in list(node.post.asking.items()):
        if isinstance(key, Address) and (key.node, key.creation) == (message.source, message.creation):
            asker.answered(message)
        elif isinstance(asker, _Question) and asker.key[:2] == (message.source, message.creation):
            node.post.asking.pop(key, None)
            asker.give_up()


loss_handlers.append(_node_lost)
