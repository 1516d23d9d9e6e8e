"""Stand-ins for the futures and channels of other nodes, and the home node's side of the exchange.

A stand-in keeps its own waiters and has at most one question of each sort at home: "take" for a value,
"peek" for word that one is there. Every question gets exactly one answer. A value that arrives after its
toucher gave up goes back to the front of the channel, so none is lost and one toucher sees them in order.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .channel import Channel
from .errors import CannotCross
from .messages import Message
from .pid import Pid
from .post import handles, loss_handlers, node_down
from .thread import Future, Thread
from .waiting import NOTHING, Address, Source, Waiter

if TYPE_CHECKING:
    from .events import Cause
    from .node import Node


def _tell_home(stand_in: Source, kind: str, value: Any = None) -> bool:
    address = stand_in._address()
    return stand_in._node.post.send(kind, address.node, address.creation, tuple(address), value)


class BorrowedFuture(Future[Any]):
    __slots__ = ("_origin",)
    _origin: Address

    @staticmethod
    def create(node: Node, address: Address, pid: Pid) -> BorrowedFuture:
        future = BorrowedFuture._blank(node, address.number)
        future._origin = address
        future._tied().pid = pid
        return future

    def _address(self) -> Address:
        return self._origin

    def _has_value(self) -> bool:
        origin, node = self._origin, self._node
        if super()._has_value():
            return True
        if origin in node.post.asking or node.transport.reachable(origin.node, origin.creation):
            return False
        self._set_error(node_down(origin.node))
        return True

    def _ask(self) -> None:
        if self._origin not in self._node.post.asking:
            self._node.post.asking[self._origin] = self
            _tell_home(self, "take")

    def _enlist(self, thread: Waiter) -> None:
        super()._enlist(thread)
        self._ask()

    def _watch(self, watcher: Waiter) -> None:
        super()._watch(watcher)
        self._ask()

    def _glance(self, taking: bool) -> bool:
        self._ask()
        _tell_home(self, "hurry", "take")
        return True

    def _answered(self, message: Message) -> None:
        del self._node.post.asking[self._origin]
        if message.kind == "value":
            self._settle(*self._node.post.open_outcome(message))
        elif message.kind == "lost":
            self._settle(None, node_down(message.source))
        else:
            _wake_to_look(self, takers=True, watchers=True)

    def _publish(self) -> None:
        self._wake_all()

    def _seen(self) -> None:
        self._node.post.seen.add(self._id)


class BorrowedChannel(Channel[Any]):
    __slots__ = ("_asked", "_error", "_origin")
    _asked: set[str]
    _error: BaseException | None
    _origin: Address

    @staticmethod
    def create(node: Node, address: Address) -> BorrowedChannel:
        channel = BorrowedChannel.__new__(BorrowedChannel)
        channel._node, channel._id, channel._origin = node, address.number, address
        channel._first = channel._crowd = channel._values = channel._error = None
        channel._asked = set()
        channel._crowded()  # keeps `reply` off its local fast paths
        return channel

    def _address(self) -> Address:
        return self._origin

    def _has_value(self) -> bool:
        """True only when a touch would raise, for values stay at home until they are taken."""
        origin = self._origin
        lost = not self._asked and not self._node.transport.reachable(origin.node, origin.creation)
        return lost or self._error is not None

    def _take(self) -> Any:
        error, self._error = self._error, None
        raise error or node_down(self._origin.node)

    def _put(self, value: Any, front: bool = False) -> None:
        if not _tell_home(self, "refund" if front else "reply", value):
            self._node.post.drop(self, value)

    def _ask(self, question: str) -> None:
        if question not in self._asked:
            self._asked.add(question)
            self._node.post.asking[self._origin] = self
            _tell_home(self, question)

    def _enlist(self, thread: Waiter) -> None:
        super()._enlist(thread)
        self._ask("take")

    def _withdraw(self, thread: Waiter) -> None:
        super()._withdraw(thread)
        if self._first is None:
            _tell_home(self, "hurry", "take")

    def _watch(self, watcher: Waiter) -> None:
        super()._watch(watcher)
        self._ask("peek")

    def _unwatch(self, watcher: Waiter) -> None:
        super()._unwatch(watcher)
        if "peek" in self._asked and not self._crowded().watchers:
            _tell_home(self, "hurry", "peek")

    def _glance(self, taking: bool) -> bool:
        question = "take" if taking else "peek"
        self._ask(question)
        _tell_home(self, "hurry", question)
        return True

    def _answered(self, message: Message) -> None:
        post = self._node.post
        question = "take" if message.kind == "value" else "peek" if message.kind == "there" else message.body
        self._asked -= {"take", "peek"} if message.kind == "lost" else {question}
        if not self._asked:
            del post.asking[self._origin]
        if message.kind == "value":
            value, self._error = post.open_outcome(message)
            taker = self._next_taker()
            if taker is not None:
                taker._accept(self, NOTHING if self._error else value, "reply")
            elif self._error is None:
                self._put(value, front=True)
            # The others ask again as they look for themselves; a glance among them gets its answer.
            _wake_to_look(self, takers=True, watchers=False)
        elif message.kind == "there":
            _wake_to_look(self, takers=False, watchers=True, found=self)
        else:
            _wake_to_look(self, takers=question != "peek", watchers=question != "take")


def _wake_to_look(source: Source, takers: bool, watchers: bool, found: Any = NOTHING) -> None:
    """Home has answered. Waiters that only glanced, or that now have something to see, are woken."""
    crowd = source._crowded()
    for taker in [source._first, *crowd.takers.values()] if takers else []:
        if taker is not None and (source._first is taker or id(taker) in crowd.takers):
            if source._has_value() or _is_glancing(taker):
                Source._withdraw(source, taker)
                taker._accept(source, NOTHING, "reply")
            else:
                _ask_again(source, "take")
    for watcher in list(crowd.watchers.values()) if watchers else []:
        if id(watcher) in crowd.watchers:
            if found is not NOTHING or source._has_value() or _is_glancing(watcher):
                del crowd.watchers[id(watcher)]
                watcher._accept(source, found, "reply")
            else:
                _ask_again(source, "peek")


def _is_glancing(waiter: Waiter) -> bool:
    return bool(getattr(waiter, "glancing", False))


def _ask_again(source: Source, question: str) -> None:
    if isinstance(source, BorrowedChannel):
        source._ask(question)
    elif isinstance(source, BorrowedFuture):
        source._ask()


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
    node.post.asking[message.target[0] if message.kind == "value" else message.target]._answered(message)


def _home_lost(node: Node, message: Message) -> None:
    for key, asker in list(node.post.asking.items()):
        if isinstance(key, Address) and (key.node, key.creation) == (message.source, message.creation):
            asker._answered(message)


loss_handlers.append(_home_lost)
