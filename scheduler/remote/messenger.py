"""A node's dealings with other nodes: sending, handling, and what to give up when one is lost."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any, NamedTuple

from ..errors import CannotCross, NodeDown
from ..kernel import tracepoints
from ..kernel.node import Node
from ..kernel.thread import Future, Thread
from ..pid import Pid
from . import codec
from .failures import portable
from .message import Message
from .refcounts import ProxyMakers, References

Handler = Callable[[Node, Message], None]
Encoder = Callable[[Any], tuple[Any, list[Any]]]


class Services(NamedTuple):
    """What the primitives provide to a messenger."""

    handlers: Mapping[str, Handler]
    """By the kind of message."""
    proxy_makers: ProxyMakers


class Messenger:
    def __init__(self, node: Node, services: Services) -> None:
        self._node = node
        self._handlers = services.handlers
        self._sent = 0
        self.references = References(node, services.proxy_makers)
        self.awaited: dict[int, Future[Any]] = {}  # futures whose thread runs elsewhere, by id
        self.asking: dict[Any, Any] = {}  # the open questions of this node's proxies, by address
        self.asked: dict[Any, Any] = {}  # other nodes' questions that wait here for a value
        self.seen: set[int] = set()  # ids of other nodes' failed futures that were touched here
        self.ties: dict[Pid, list[tuple[str, Pid]]] = {}  # remote thread: who links to or monitors it
        self.newest: dict[int, int] = {}  # creator node: the last id that it started here
        self.unborn: dict[int, Thread] = {}  # threads that were addressed before their request came
        self.arriving: Message | None = None  # while the listeners of `Taken` run, which may drop it
        self.deferred: int | None = None  # the last requested thread that had to wait in the ready queue

    def send(
        self,
        kind: str,
        dest: int,
        creation: int,
        target: Any,
        value: Any = None,
        encode: Encoder = codec.encode,
    ) -> bool:
        """Copy `value` into a message and send it. False if that creation of the node is lost."""
        node = self._node
        body, references = (value, ()) if type(value) in codec.PLAIN else encode(value)
        if not node.transport.reachable(dest, creation):
            return False
        for reference in references:
            self.references.pin(reference)
        self._sent += 1
        message = Message(kind, node.index, node.creation, self._sent, dest, target, body)
        if tracepoints.sent is not None and message.shown:
            tracepoints.sent(node, message, value)
            if not node.transport.reachable(dest, creation):
                return True  # a debugger lost the node meanwhile; its successor must not get the message
        node.transport.post(message)
        return True

    def answer(self, message: Message, kind: str, value: Any = None) -> bool:
        return self.send(kind, message.source, message.creation, message.target, value)

    def open(self, message: Message) -> Any:
        """The value in a message. Call it once, for it counts the references inside."""
        self.references.sender = message.source, message.creation
        return codec.decode(message.body)

    def handle(self, message: Message) -> None:
        node = self._node
        outer, node.handling = node.handling, (message, node.level)
        is_dropped = False
        if tracepoints.taken is not None and message.shown:
            self.arriving = message
            tracepoints.taken(node, message)
            is_dropped, self.arriving = self.arriving is None, None
        try:
            if not is_dropped:
                self._handlers[message.kind](node, message)
        except CannotCross as error:
            node.transport.abort(node, error, None)  # no future exists to carry it
        finally:
            node.handling = outer
        if tracepoints.handled is not None and message.shown:
            tracepoints.handled(node, message)

    def drop(self, to: object, value: object) -> None:
        if tracepoints.dropped is not None:
            tracepoints.dropped(self._node, to, value)

    def send_result(self, future: Future[Any]) -> bool:
        assert future._extras is not None and future._extras.result_to is not None
        return self.send_outcome("result", *future._extras.result_to, future._id, future)

    def send_outcome(self, kind: str, dest: int, creation: int, target: Any, future: Future[Any]) -> bool:
        """Send a future's value or exception. The target says which."""
        error = None if future._extras is None else future._extras.error
        if error is None:
            try:
                return self.send(kind, dest, creation, (target, True), future._value)
            except CannotCross as failure:
                error = CannotCross(f"the result of {future.pid} was not sent: {failure}")
        return self.send(kind, dest, creation, (target, False), portable(error, future.pid))

    def open_outcome(self, message: Message) -> tuple[Any, BaseException | None]:
        try:
            value = message.body if type(message.body) in codec.PLAIN else self.open(message)
        except CannotCross as error:
            return None, error
        return (value, None) if message.target[1] else (None, value)


messenger_of: Callable[[Node], Messenger] = attrgetter("receiver")
"""The kernel knows a node's messenger only as its `Receiver`."""


def node_down(index: int) -> NodeDown:
    return NodeDown(f"node {index} is lost")
