"""Loopback connections in memory, which behave like Linux's. What is sent is in flight until chosen."""

from __future__ import annotations

import errno
import os
from collections import deque
from itertools import count
from socket import AF_UNIX, SOCK_DGRAM
from typing import Any

from .choices import Choice
from .clock import VirtualClock

Address = Any

_SEND_BUFFER, _RECEIVE_BUFFER, _UNIX_BUFFER = 2_500_000, 131_072, 212_992
_WILDCARDS = "0.0.0.0", "::"
_FIRST_PORT = 40_000


def os_error(number: int) -> OSError:
    return OSError(number, os.strerror(number))


class Endpoint:
    """A socket that has been bound or connected."""

    peer: Endpoint | None = None
    peer_address: Address = None
    backlog: deque[Endpoint] | None = None
    """The connections to accept, if it listens."""
    is_connecting = is_closed = is_reset = is_accepted = False
    has_sent_end = has_received_end = False
    ended_cleanly = False
    """Whether the stream had ended before it was reset. A read then gives that end, and not the error."""
    has_had_clients = shares_port = is_dual = False
    error = 0
    send_buffer, receive_buffer = _SEND_BUFFER, _RECEIVE_BUFFER
    descriptors = 1
    touched = 0
    """Orders sockets by when they became readable."""
    number = 0
    """Of its connection, from 1."""
    link: Link

    def __init__(self, family: int, kind: int, address: Address) -> None:
        self.family, self.is_datagram, self.address = family, kind == SOCK_DGRAM, address
        self.received = bytearray()
        self.datagrams: deque[tuple[bytes, Address]] = deque()
        if family == AF_UNIX:
            self.send_buffer, self.receive_buffer = _UNIX_BUFFER, 0

    def is_readable(self) -> bool:
        return bool(self.received or self.has_received_end or self.backlog or self.error or self.datagrams)

    def has_more_than_data(self) -> bool:
        """Whether a read would not block, though it has no bytes of a stream to give."""
        return bool(self.has_received_end or self.error or self.datagrams)

    def is_writable(self) -> bool:
        if self.peer is None:
            return not self.is_connecting and self.backlog is None
        return self.is_reset or self.has_sent_end or self.room() > self.send_buffer // 3

    def room(self) -> int:
        assert self.peer is not None
        return self.send_buffer + self.peer.receive_buffer - self.link.size - len(self.peer.received)

    def take_error(self) -> int:
        number, self.error = self.error, 0
        return number

    def name(self) -> str:
        return f"the {'server' if self.is_accepted else 'client'} of connection {self.number}"

    def news(self) -> str:
        """What there is to read."""
        if self.backlog:
            return f"the opening of connection {self.backlog[0].number}"
        if self.datagrams:
            return f"the datagram {_excerpt(self.datagrams[0][0])}"
        what = f"the data {_excerpt(bytes(self.received[:40]))}" if self.received else "the connection's end"
        return f"{what} to {self.name()}"

    def suffer_reset(self) -> None:
        if not self.is_reset:
            self.error = errno.EPIPE if self.has_received_end else errno.ECONNRESET
            self.is_reset, self.ended_cleanly = True, self.has_received_end
            self.has_received_end = True


class Link(Choice):
    """One direction of a connection. As a choice, what was sent in the oldest step arrives."""

    def __init__(self, network: Network, sender: Endpoint) -> None:
        self._network, self.sender = network, sender
        self.identity = "link", sender.number, int(sender.is_accepted)
        self.batches: deque[tuple[int, float, list[Any]]] = deque()
        self.size = 0

    def put(self, item: Any) -> None:
        network = self._network
        if not self.batches:
            self.since = network.clock.now
            network.in_flight.append(self)
        if not self.batches or self.batches[-1][0] != network.epoch:
            self.batches.append((network.epoch, network.clock.now, []))
        self.batches[-1][2].append(item)

    def drop_all(self) -> None:
        if self.batches:
            self.batches.clear()
            self._network.in_flight.remove(self)
        self.size = 0

    def happen(self) -> None:
        items = self.batches.popleft()[2]
        if self.batches:
            self.since = self.batches[0][1]
        else:
            self._network.in_flight.remove(self)
        for item in items:
            self._network.deliver(self.sender, item)

    def place(self) -> tuple[str, bool]:
        return "link", self.sender.is_accepted

    def words(self) -> str:
        item, sender = self.batches[0][2][0], self.sender
        if item == "connect":
            return f"the opening of connection {sender.number}"
        if isinstance(item, str):
            return f"the {item} by {sender.name()}"
        if isinstance(item, tuple):
            return f"the datagram {_excerpt(item[0])}"
        return f"the data {_excerpt(item)} from {sender.name()}"


def _excerpt(data: bytes) -> str:
    return f"{data[:32]!r}{'...' * (len(data) > 32)}"


class Reset(Choice):
    kind = "fault"

    def __init__(self, network: Network, client: Endpoint) -> None:
        self._network, self._client = network, client
        self.identity = "reset", client.number

    def words(self) -> str:
        return f"a reset of connection {self._client.number}"

    def happen(self) -> None:
        for end in self._client, self._client.peer:
            assert end is not None
            end.link.drop_all()
            end.suffer_reset()


class Network:
    may_reset = False

    def __init__(self, clock: VirtualClock) -> None:
        self.clock = clock
        self.in_flight: list[Link] = []
        self.endpoints: dict[int, Endpoint] = {}
        """By descriptor."""
        self.pairs: set[int] = set()
        """The descriptors of real socket pairs, both of whose ends the program has."""
        self.bound: list[Endpoint] = []
        """All that the program has bound, the closed ones too."""
        self.epoch = 0
        """Grows whenever another OS thread or turn begins."""
        self.clients: list[Endpoint] = []
        self._ports = count(_FIRST_PORT)
        self._arrivals = count(1)

    def free_port(self) -> int:
        taken = {each.address[1] for each in self.bound if each.family != AF_UNIX}
        return next(port for port in self._ports if port not in taken)

    def find(self, family: int, address: Address, is_datagram: bool) -> list[Endpoint]:
        """The sockets that are or were bound to an address."""
        return [
            each for each in self.bound if each.is_datagram == is_datagram and _covers(each, family, address)
        ]

    def connect(self, client: Endpoint, address: Address) -> None:
        client.peer_address, client.is_connecting = address, True
        self.open_link(client)
        client.link.put("connect")

    def open_link(self, client: Endpoint) -> None:
        self.clients.append(client)
        client.number = len(self.clients)
        client.link = Link(self, client)

    def resets(self, idle_too: bool) -> list[Reset]:
        return [
            Reset(self, client)
            for client in self.clients
            if (server := client.peer) and not (client.is_reset or client.is_closed or server.is_closed)
            if idle_too or client.link.batches or server.link.batches
        ]

    def close(self, end: Endpoint, is_abrupt: bool = False) -> None:
        end.is_closed = end.has_received_end = True
        while end.backlog:
            self.close(end.backlog.popleft(), is_abrupt=True)
        if end.is_reset or not (end.peer or end.is_connecting):
            return
        if is_abrupt or end.received:
            end.link.put("reset")
        elif not end.has_sent_end:
            end.link.put("close")

    def deliver(self, sender: Endpoint, item: Any) -> None:
        receiver = sender.peer
        if receiver is not None and not receiver.is_readable():
            receiver.touched = next(self._arrivals)
        if item == "connect":
            self.establish(sender)
        elif isinstance(item, tuple):
            self._deliver_datagram(sender, *item)
        elif receiver is None or receiver.is_reset:
            pass
        elif item == "close":
            receiver.has_received_end = True
        elif item == "reset":
            receiver.suffer_reset()
        else:
            sender.link.size -= len(item)
            if receiver.is_closed:
                receiver.link.put("reset")
            else:
                receiver.received += item

    def establish(self, client: Endpoint) -> None:
        client.is_connecting = False
        for listener in self.find(client.family, client.peer_address, False):
            if listener.backlog is not None and not listener.is_closed:
                server = Endpoint(listener.family, 0, _as_seen_by(listener, client.peer_address))
                server.peer, client.peer, server.number = client, server, client.number
                server.peer_address = _as_seen_by(listener, client.address)
                server.send_buffer, server.receive_buffer = listener.send_buffer, listener.receive_buffer
                server.is_accepted = listener.has_had_clients = True
                server.link = Link(self, server)
                listener.touched = client.touched = next(self._arrivals)
                listener.backlog.append(server)
                return
        client.error = errno.ECONNREFUSED

    def _deliver_datagram(self, sender: Endpoint, data: bytes, address: Address) -> None:
        source = sender.address
        if source[0] in _WILDCARDS:
            source = (address[0], *source[1:])
        for receiver in self.find(sender.family, address, True):
            if not receiver.is_closed and receiver.peer_address in (None, source):
                receiver.has_had_clients = True
                receiver.datagrams.append((data, _as_seen_by(receiver, source)))
                return
        if sender.peer_address is not None:
            sender.error = errno.ECONNREFUSED


def _covers(bound: Endpoint, family: int, address: Address) -> bool:
    if AF_UNIX in (family, bound.family):
        return bound.family == family and bool(bound.address == address)
    host, port = bound.address[:2]
    if bound.family != family:
        return bound.is_dual and host == "::" and bool(port == address[1])
    return bool(port == address[1] and (host == address[0] or host in _WILDCARDS or address[0] in _WILDCARDS))


def _as_seen_by(end: Endpoint, address: Address) -> Address:
    """A socket of IPv6 sees an address of IPv4 in its own form."""
    if end.family != AF_UNIX and len(end.address) > len(address):
        return f"::ffff:{address[0]}", address[1], 0, 0
    return address
