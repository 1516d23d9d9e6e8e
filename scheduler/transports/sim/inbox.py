"""The messages on their way to one node of `sim`."""

from __future__ import annotations

from bisect import insort
from collections import deque
from collections.abc import Iterator
from heapq import merge

from ...choices import Option
from ...remote.message import Message

Entry = tuple[int, float, Message, Option]
"""A message's place in the order of sending, the time of sending, the message, and the option to take it."""


class Inbox:
    """Kept by sender, since only each sender's oldest message may be taken. Reads in order of sending."""

    __slots__ = ("_links", "heads")

    def __init__(self) -> None:
        self.heads: list[Entry] = []
        """Each sender's oldest message, oldest first."""
        self._links: dict[int, deque[Entry]] = {}

    def add(self, source: int, entry: Entry) -> None:
        if source in self._links:
            self._links[source].append(entry)
        else:
            self._links[source] = deque((entry,))
            self.heads.append(entry)

    def take(self, source: int) -> Message:
        link = self._links[source]
        entry = link.popleft()
        self.heads.remove(entry)
        if link:
            insort(self.heads, link[0])
        else:
            del self._links[source]
        return entry[2]

    def remove(self, message: Message) -> None:
        link = self._links[message.source]
        if link[0][2] is message:
            self.take(message.source)
        else:
            link.remove(next(entry for entry in link if entry[2] is message))

    def sent_at(self, source: int) -> float:
        """When a sender's oldest message was sent."""
        return self._links[source][0][1]

    def __len__(self) -> int:
        return sum(map(len, self._links.values()))

    def __iter__(self) -> Iterator[Message]:
        return (entry[2] for entry in merge(*self._links.values()))

    def __contains__(self, message: object) -> bool:
        return any(message is other for other in self)
