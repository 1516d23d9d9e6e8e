"""The methods of a simulated socket that send and receive."""

from __future__ import annotations

import errno
from _socket import MSG_PEEK, MSG_WAITALL
from collections.abc import Iterable
from socket import SOCK_DGRAM, socket
from typing import Any

from ..choices import Variant
from ..network import Address, Endpoint, os_error
from ..world import Simulation
from .blocking import await_socket
from .connecting import endpoint_towards

_MAX_DATAGRAM = 65_507


def put(end: Endpoint, data: Any) -> int:
    """Send as much as there is room for."""
    if end.error:
        raise os_error(end.take_error())
    if end.is_connecting or (end.peer is not None and not _can_send(end)):
        raise os_error(errno.EAGAIN)
    if end.peer is None or end.is_reset or end.has_sent_end:
        raise os_error(errno.EPIPE)
    part = bytes(memoryview(data).cast("B")[: end.room()])
    if part:
        end.link.size += len(part)
        end.link.put(part)
    return len(part)


def _can_send(end: Endpoint) -> bool:
    return not end.is_connecting and (end.peer is None or end.is_reset or end.has_sent_end or end.room() > 0)


def send(simulation: Simulation, sock: socket, end: Endpoint, data: Any, flags: int = 0) -> int:
    if end.is_datagram:
        if end.peer_address is None:
            raise os_error(errno.EDESTADDRREQ)
        return _put_datagram(simulation, end, data, end.peer_address)
    if not _can_send(end):
        await_socket(simulation, sock, lambda: _can_send(end), flags)
    return put(end, data)


def sendall(simulation: Simulation, sock: socket, end: Endpoint, data: Any, flags: int = 0) -> None:
    left = memoryview(data).cast("B")
    while left := left[send(simulation, sock, end, left, flags) :]:
        pass


def sendmsg(
    simulation: Simulation,
    sock: socket,
    end: Endpoint,
    buffers: Iterable[Any],
    ancillary: Any = (),
    flags: int = 0,
    address: Address = None,
) -> int:
    if ancillary:
        simulation.refuse("it sends ancillary data, such as a descriptor, to a server of its own")
    data = b"".join(buffers)
    return send(simulation, sock, end, data, flags) if address is None else sock.sendto(data, address)


def sendto(simulation: Simulation, sock: socket, data: Any, *args: Any) -> Any:
    found = endpoint_towards(simulation, sock, args[-1]) if args and sock.type == SOCK_DGRAM else None
    return NotImplemented if found is None else _put_datagram(simulation, found[0], data, found[1])


def _put_datagram(simulation: Simulation, end: Endpoint, data: Any, address: Address) -> int:
    if end.error:
        raise os_error(end.take_error())
    if len(data := bytes(memoryview(data))) > _MAX_DATAGRAM:
        raise os_error(errno.EMSGSIZE)
    if not end.number:
        simulation.network.open_link(end)
    end.link.put((data, address))
    return len(data)


def recvfrom(
    simulation: Simulation, sock: socket, end: Endpoint, size: int, flags: int = 0
) -> tuple[bytes, Address]:
    if size < 0:
        raise ValueError("negative buffersize in recv")
    if end.peer is None and not (end.is_datagram or end.is_connecting or end.error):
        raise os_error(errno.ENOTCONN)
    least = size if flags & MSG_WAITALL and sock.gettimeout() is None else min(size, 1)
    received = end.received
    if len(received) < least:
        await_socket(simulation, sock, lambda: len(received) >= least or end.has_more_than_data(), flags)
    if end.datagrams:
        data, source = end.datagrams[0] if flags & MSG_PEEK else end.datagrams.popleft()
        return data[:size], source
    if end.is_closed:
        raise os_error(errno.EBADF)
    if not received and end.error and not end.ended_cleanly:
        raise os_error(end.take_error())
    size = min(size, len(received))
    if simulation.may_split and size > 1 and not flags:
        size = _split(simulation, end, size)
    data = bytes(received[:size])
    if not flags & MSG_PEEK:
        del received[:size]
    return data, None


def _split(simulation: Simulation, end: Endpoint, size: int) -> int:
    sizes = list(dict.fromkeys([size, size // 2, 1, size - 1]))
    name = "read", end.number, int(end.is_accepted)
    variants = [Variant("resume", name, f"the rest of what {end.name()} was sent")]
    for index, part in enumerate(sizes[1:]):
        words = f"a read by {end.name()} was split: it gave only {part} of {size} bytes"
        variants.append(Variant("fault", ("split", *name, index), words))
    return sizes[simulation.scheduler.vary(variants)]


def recv(simulation: Simulation, sock: socket, end: Endpoint, size: int, flags: int = 0) -> bytes:
    return recvfrom(simulation, sock, end, size, flags)[0]


def recvfrom_into(
    simulation: Simulation, sock: socket, end: Endpoint, buffer: Any, nbytes: int = 0, flags: int = 0
) -> tuple[int, Address]:
    with memoryview(buffer) as whole, whole.cast("B") as view:
        data, source = recvfrom(simulation, sock, end, nbytes or len(view), flags)
        view[: len(data)] = data
    return len(data), source


def recv_into(simulation: Simulation, sock: socket, end: Endpoint, *args: Any, **named: Any) -> int:
    return recvfrom_into(simulation, sock, end, *args, **named)[0]


def recvmsg(
    simulation: Simulation, sock: socket, end: Endpoint, size: int, ancillary_size: int = 0, flags: int = 0
) -> tuple[bytes, list[Any], int, Address]:
    data, source = recvfrom(simulation, sock, end, size, flags)
    return data, [], 0, source
