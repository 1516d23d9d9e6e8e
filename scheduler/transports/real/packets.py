"""The moving of packets between nodes that are OS processes. `transport` builds the life of a run on it.

A packet is a message's fields, or a shorter *order* from one transport to another. Reading only sorts
packets into two queues and runs no program code, so a debugger may do it while it holds the node.
"""

from __future__ import annotations

import os
import time
from abc import abstractmethod
from collections import deque
from collections.abc import Collection
from typing import Any

from ...kernel.node import Node
from ...remote.message import Message, fields_of
from ...remote.refcounts import references_of
from ..base import BaseTransport
from .link import Packet, PeerLink
from .output import flush_output

_MESSAGE_FIELDS = len(fields_of(Message.lost(0, 0, 0)))
_STALL = 0.025
"""Seconds for which a sender waits on a full link. A slow reader thus paces a flood; a busy one does not."""
_RELEASE_BATCH = 256
_LOOKS = 64
"""Reads for one view of the inbox, which must return even under a flood."""


class PacketTransport(BaseTransport):
    spin = 0.0
    """Seconds for which an idle node looks for packets before it sleeps."""
    looks = 4
    """How often it looks, meanwhile, before it offers its core to another process."""

    def __init__(self, count: int, hosts: list[str] | None = None) -> None:
        super().__init__(count, hosts)
        self.index = 0  # of this process's node
        self.links: dict[int, PeerLink] = {}  # to each other live node
        self.arrivals: deque[Message] = deque()
        self.orders: deque[tuple[PeerLink, Packet]] = deque()
        self.changes = 0  # how often a link has come or gone
        self.moving = 0  # non-zero while bytes are being moved, which a signal handler must not re-enter
        # The id that each node would draw next, as of its last message: where a restart must carry on.
        self.next_ids: list[int] | memoryview = [0] * count
        self._began = time.monotonic()

    # What a subclass provides

    @abstractmethod
    def _move(self) -> bool:
        """Write unsent bytes and `receive` what has come, without waiting. True on news or a stir."""

    @abstractmethod
    def _sleep(self, seconds: float, with_asyncio: bool) -> None:
        """Wait, at most this long, until `_move` may have news."""

    @abstractmethod
    def _backlogged(self, link: PeerLink) -> None:
        """The link has unsent bytes."""

    def _heed(self, link: PeerLink, order: Packet) -> bool:
        """Act on an order that cannot wait behind later packets. False leaves it to the queue."""
        return False

    # Sending

    def now(self) -> float:
        return time.monotonic() - self.stood_still - self._began

    def post(self, message: Message) -> None:
        link = self.links.get(message.dest)
        if link is not None and self.failure is None:
            flush_output()  # what was printed before a message shows before what the message causes
            self.next_ids[self.index] = self.nodes[self.index].next_id
            link.sent += 1
            self.put(link, fields_of(message))
            if link.unsent and not link.stalled:
                self._push(link)

    def release(self, node: Node, dest: int, addresses: list[Any]) -> None:
        self.order(dest, "release", addresses)

    def order(self, dest: int, *order: Any) -> None:
        if (link := self.links.get(dest)) is not None:
            self.put(link, order)

    def order_all(self, *order: Any) -> None:
        for link in list(self.links.values()):
            self.put(link, order)

    def put(self, link: PeerLink, packet: Packet) -> None:
        self.moving += 1
        try:
            link.put(packet)
            if link.unsent:
                self._backlogged(link)
        finally:
            self.moving -= 1

    def _push(self, link: PeerLink) -> None:
        """Keep writing while the peer keeps reading, for the caller may compute for long after this."""
        left, since = len(link.unsent), time.monotonic()
        while link.unsent and self.links.get(link.peer) is link:
            if len(link.unsent) < left:
                left, since = len(link.unsent), time.monotonic()
            patience = since + _STALL - time.monotonic()
            if patience <= 0:
                link.stalled = True
                return
            self.wait(patience)

    # Receiving

    def receive(self, peer: int, data: bytes | bytearray) -> None:
        link = self.links.get(peer)
        if link is None:
            return
        for packet in link.take(data):
            if len(packet) == _MESSAGE_FIELDS:
                link.received += 1
                if self.failure is None:
                    self.arrivals.append(Message(*packet))
            elif not self._heed(link, packet):
                self.orders.append((link, packet))

    def join(self, link: PeerLink) -> None:
        self.links[link.peer] = link
        self.creations[link.peer] = link.creation
        self.down.discard(link.peer)
        self.changes += 1

    def lose(self, link: PeerLink) -> None:
        del self.links[link.peer]
        self.down.add(link.peer)
        self.changes += 1
        if self.failure is None:
            self.arrivals.append(Message.lost(link.peer, link.creation, self.index))

    def move(self) -> bool:
        self.moving += 1
        try:
            return self._move()
        finally:
            self.moving -= 1

    def inbox(self, node: Node) -> Collection[Message]:
        if not self.moving:
            for _ in range(_LOOKS):
                if not self.move():
                    break
            self.stir()
        return self.arrivals

    def wait(self, seconds: float, with_asyncio: bool = False) -> None:
        """Return when there may be news, or after `seconds`."""
        with_asyncio = with_asyncio and self.asyncio_loop is not None
        if not with_asyncio:
            if self.move():
                return
            # An answer often comes sooner than the system could put this process to sleep and wake it.
            spin = min(self.spin, seconds)
            until = time.monotonic() + spin
            while time.monotonic() < until:
                os.sched_yield()  # the peer may be waiting for this very core
                for _ in range(self.looks):
                    if self.move():
                        return
            seconds -= spin
        self.return_references(0)
        flush_output()
        self._sleep(min(max(seconds, 0), 3600), with_asyncio)
        self.move()

    def return_references(self, batch: int = _RELEASE_BATCH) -> None:
        node = self.nodes.get(self.index)
        if node is not None and len(references_of(node).released) > batch:
            references_of(node).flush()
