"""What travels between nodes."""

from __future__ import annotations

from operator import attrgetter
from typing import Any

SHOWN = frozenset({"future", "spawn", "result", "reply", "value", "send", "down", "kill"})
"""The kinds that a program would recognise. The rest is the runtime talking to itself."""


class Message:
    """An envelope. Every field is a value that `marshal` can write, so a transport need only move bytes."""

    __slots__ = ("body", "creation", "dest", "kind", "note", "number", "source", "target")

    def __init__(
        self,
        kind: str,
        source: int,
        creation: int,
        number: int,
        dest: int,
        target: Any,
        body: Any,
        note: Any = None,
    ) -> None:
        self.kind = kind
        self.source = source
        self.creation = creation  # of the source
        self.number = number  # counts the source's messages
        self.dest = dest
        self.target = target  # a thread id or an address, by kind
        self.body = body  # from `codec.encode`
        self.note = note  # free for a listener of `Sent` to fill

    @classmethod
    def lost(cls, node: int, creation: int, dest: int) -> Message:
        """What a transport gives every other node after the last message of a lost one."""
        return cls("lost", node, creation, 0, dest, None, None)

    @property
    def shown(self) -> bool:
        return self.kind in SHOWN

    def __repr__(self) -> str:
        return f"<Message {self.kind} {self.source}->{self.dest} #{self.number}>"


fields_of = attrgetter("kind", "source", "creation", "number", "dest", "target", "body", "note")
"""`Message(*fields_of(message))` is a copy."""
