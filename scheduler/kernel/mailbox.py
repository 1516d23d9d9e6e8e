"""The mailbox that every thread may have."""

from collections import deque
from collections.abc import Callable
from typing import Any

from .markers import NOTHING
from .wait import Wait


class Mailbox(Wait):
    """A thread's messages, and the wait of its `receive`."""

    __slots__ = ("match", "messages", "place")
    _kind = "mailbox"

    def __init__(self) -> None:
        self.messages: deque[Any] | None = None
        self.match: Callable[[Any], object] | None = None
        self.place = 0  # of the message that last woke the thread

    def keep(self, message: Any) -> None:
        if self.messages is None:
            self.messages = deque()
        self.messages.append(message)

    def _refund(self, thread: object, value: Any) -> None:
        if value is not NOTHING:
            self.messages = self.messages or deque()
            self.messages.insert(self.place, value)

    def _describe(self) -> str:
        return "a message" if self.match is None else "a matching message"
