"""The home node's side of the exchange with a proxy. `proxies` has the table of the protocol."""

from typing import Any

from ..errors import CannotCross
from ..kernel.markers import NOTHING
from ..kernel.node import Node
from ..kernel.thread import Future, Thread
from ..kernel.wait import Cause, ValueSource, Waiter
from ..remote.message import Message
from ..remote.messenger import messenger_of
from .channel import Channel


class _Question(Waiter):
    """At home: waits on a source in the name of another node's proxy."""

    def __init__(self, node: Node, source: ValueSource, message: Message) -> None:
        self._node, self._source, self._message = node, source, message
        self.key = message.source, message.creation, message.target, message.kind

    def _accept(self, source: ValueSource, value: Any, cause: Cause) -> bool:
        messenger, message = messenger_of(self._node), self._message
        messenger.asked.pop(self.key, None)
        asker = message.source, message.creation
        if message.kind == "peek":
            return messenger.answer(message, "there")
        if isinstance(source, Future):
            return messenger.send_outcome("value", *asker, message.target, source)
        try:
            return messenger.send("value", *asker, (message.target, True), value)
        except CannotCross as error:
            messenger.send("value", *asker, (message.target, False), error)
            return False

    def give_up(self) -> None:
        self._source._withdraw(self)
        self._source._unwatch(self)
        messenger_of(self._node).answer(self._message, "nothing", self._message.kind)


def on_question(node: Node, message: Message) -> None:
    source: ValueSource = messenger_of(node).references.find(message.target)
    question = _Question(node, source, message)
    if not source._has_value():
        messenger_of(node).asked[question.key] = question
        (source._watch if message.kind == "peek" else source._enlist)(question)
    elif message.kind == "peek" or isinstance(source, Thread):
        question._accept(source, NOTHING, "reply")
    else:
        assert isinstance(source, Channel)
        offer, value = source._admit(), source._pop()
        sent = question._accept(source, value, "reply")  # first, so that both nodes work at once
        if not sent:
            source._put(value, front=True)
        if offer is not None:
            offer.release(node)


def on_hurry(node: Node, message: Message) -> None:
    question = messenger_of(node).asked.pop(
        (message.source, message.creation, message.target, message.body), None
    )
    if question is not None:
        question.give_up()


def on_lost(node: Node, message: Message) -> None:
    asked = messenger_of(node).asked
    for key in list(asked):
        if key[:2] == (message.source, message.creation) and (question := asked.pop(key, None)) is not None:
            question.give_up()
