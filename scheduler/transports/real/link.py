"""One node's connection to another: packets framed on a stream of bytes."""

from __future__ import annotations

import marshal
import struct
from collections.abc import Callable
from typing import Any

Packet = tuple[Any, ...]

CHUNK = 1 << 16
"""The most bytes that one read or write moves."""
_HEADER = struct.Struct("<Q")
_HEADER_SIZE = _HEADER.size


class PeerLink:
    """`write` takes what it can of at most CHUNK bytes, without waiting, and returns how many that was."""

    __slots__ = ("_needed", "_partial", "_write", "creation", "peer", "received", "sent", "stalled", "unsent")

    def __init__(self, peer: int, creation: int, write: Callable[[bytes], int]) -> None:
        self.peer = peer
        self.creation = creation
        self.sent = self.received = 0  # messages, for telling when none is in flight
        self.unsent = bytearray()
        self.stalled = False  # the peer has taken nothing since it was last waited for
        self._write = write
        self._partial = bytearray()
        self._needed = 0  # the size at which `_partial` holds a whole packet

    def put(self, packet: Packet) -> None:
        """Write what can be written now, and keep the rest in `unsent`."""
        payload = marshal.dumps(packet)
        size = len(payload)
        if self.unsent or size > CHUNK - _HEADER_SIZE:
            self.unsent += _HEADER.pack(size)
            self.unsent += payload
            self.push()
        else:
            data = _HEADER.pack(size) + payload
            written = self._write(data)
            if written < len(data):
                self.unsent += data[written:]

    def push(self) -> None:
        while self.unsent and (written := self._write(bytes(self.unsent[:CHUNK]))):
            del self.unsent[:written]
            self.stalled = False

    def take(self, data: bytes | bytearray) -> list[Packet]:
        """The packets that these next bytes of the stream complete."""
        if self._partial:
            self._partial += data
            if len(self._partial) < self._needed:
                return []
            data, self._partial = self._partial, bytearray()
        elif len(data) > _HEADER_SIZE and _HEADER.unpack_from(data)[0] == len(data) - _HEADER_SIZE:
            return [marshal.loads(data[_HEADER_SIZE:])]  # a lone packet, on which a round trip is waiting
        packets = []
        view, start, size = memoryview(data), 0, len(data)
        while start < size:
            end = body = start + _HEADER_SIZE
            if body <= size:
                end += _HEADER.unpack_from(view, start)[0]
            if end > size:
                self._partial += view[start:]
                self._needed = end - start
                break
            packets.append(marshal.loads(view[body:end]))
            start = end
        return packets
