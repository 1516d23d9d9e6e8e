"""What a node and the fork server say to each other."""

import errno
import os
import socket
import struct
import time
from typing import NamedTuple

_RECORD = struct.Struct("<ciid")
STOP, RESTART, RECEIVED = b"s", b"r", b"k"
"""From a node: lose `node`; start it afresh; the pipes of the oldest unanswered JOINED are here."""
JOINED, LOST, DONE = b"j", b"l", b"d"
"""To a node: here are the pipes to a new node; a node is dead; change `number`, for `node`, is complete."""
_FULL = errno.ENOBUFS, errno.EMSGSIZE
"""What macOS says where Linux would wait for room."""


class ControlRecord(NamedTuple):
    kind: bytes
    node: int
    number: int = 0
    stood_still: float = 0.0


def tell(control: socket.socket, record: ControlRecord, descriptors: tuple[int, ...] = ()) -> None:
    while True:
        try:
            if descriptors:
                socket.send_fds(control, [_RECORD.pack(*record)], descriptors)
            else:
                control.sendall(_RECORD.pack(*record))
            return
        except ConnectionError:
            return  # the next read reports the other end's death
        except OSError as error:
            if error.errno not in _FULL:
                raise
            time.sleep(0.001)


def hear(control: socket.socket) -> tuple[ControlRecord | None, list[int]]:
    """The next record, or None if the other end is gone, and the descriptors that came with it."""
    try:
        data, descriptors, _, _ = socket.recv_fds(control, _RECORD.size, 2)
    except ConnectionError:
        return None, []
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return (ControlRecord(*_RECORD.unpack(data)) if data else None), descriptors
