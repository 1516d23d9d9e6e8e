"""The messages on their way to one node of `sim`."""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Iterator

from ..messages import Message


class Inbox:
    """In order of sending, and by sender, since only each sender's oldest message may be taken."""

    __slots__ = ("_links", "sent_at")

    def __init__(self) -> None:
        self.sent_at: OrderedDict[Message, tuple[float, int]] = OrderedDict()
        self._links: dict[int, deque[Message]] = {}

    def add(self, message: Message, now: float, order: int) -> None:
        self.sent_at[message] = now, order
        link = self._links.get(message.source)
        if link is None:
            link = self._links[message.source] = deque()
        link.append(message)

    def remove(self, message: Message) -> None:
        del self.sent_at[message]
        link = self._links[message.source]
        link.popleft()
        if not link:
            del self._links[message.source]

    def heads(self) -> Iterator[Message]:
        """Each sender's oldest message, oldest first."""
        if self.sent_at:
            yield next(iter(self.sent_at))
            yield from sorted((link[0] for link in self._links.values()), key=self.sent_at.__getitem__)[1:]
