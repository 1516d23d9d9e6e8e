"""The methods of a simulated socket that make and end connections."""

from __future__ import annotations

import _socket
import errno
import socket
import struct
from collections import deque
from socket import AF_INET6, AF_UNIX, SOCK_DGRAM, SOCK_STREAM, SOL_SOCKET
from typing import Any

from ..network import Address, Endpoint, os_error
from ..world import Simulation
from .addresses import is_taken_outside, local_address, loopback
from .blocking import await_socket

_real = _socket.socket
_BUFFERS = {socket.SO_SNDBUF: "send_buffer", socket.SO_RCVBUF: "receive_buffer"}
_defaults: dict[tuple[int, int], int] = {}


def simulated_address(sock: socket.socket, address: Any) -> Address | None:
    family, kind = _real.family.__get__(sock), _real.type.__get__(sock)
    is_known = kind == SOCK_STREAM or (kind == SOCK_DGRAM and family != AF_UNIX)
    return local_address(family, address) if is_known and sock.fileno() >= 0 else None


def _simulate(simulation: Simulation, sock: socket.socket, address: Address) -> Endpoint:
    end = simulation.network.endpoints[sock.fileno()] = Endpoint(sock.family, sock.type, address)
    for option, name in _BUFFERS.items():
        if (key := (end.family, option)) not in _defaults:
            fresh = _real(end.family)
            _defaults[key] = fresh.getsockopt(SOL_SOCKET, option)
            fresh.close()
        if (size := _real.getsockopt(sock, SOL_SOCKET, option)) != _defaults[key]:
            setattr(end, name, size)
    return end


def bind(simulation: Simulation, sock: socket.socket, given: Any) -> Any:
    network = simulation.network
    if (address := simulated_address(sock, given)) is None:
        return NotImplemented
    if sock.fileno() in network.endpoints:
        raise os_error(errno.EINVAL)
    shares_port = bool(_real.getsockopt(sock, SOL_SOCKET, socket.SO_REUSEPORT))
    if sock.family == AF_UNIX:
        if address[:1] not in ("\0", b"\0"):
            _real.bind(sock, given)  # for the file, which the program may look at and remove
    elif address[1] == 0:
        address = (address[0], network.free_port(), *address[2:])
    else:
        for other in network.find(sock.family, address, sock.type == SOCK_DGRAM):
            is_held = other.backlog is not None or other.is_datagram
            if is_held and not other.is_closed and not (shares_port and other.shares_port):
                raise os_error(errno.EADDRINUSE)
    end = _simulate(simulation, sock, address)
    end.shares_port = shares_port
    end.is_dual = end.family == AF_INET6 and not _real.getsockopt(
        sock, socket.IPPROTO_IPV6, socket.IPV6_V6ONLY
    )
    network.bound.append(end)
    return None


def listen(simulation: Simulation, sock: socket.socket, end: Endpoint, backlog: int = 0) -> None:
    if end.backlog is None:
        end.backlog = deque()


def accept(simulation: Simulation, sock: socket.socket, end: Endpoint) -> tuple[int, Address]:
    if end.backlog is None:
        raise os_error(errno.EINVAL)
    await_socket(simulation, sock, end.is_readable)
    if not end.backlog:
        raise os_error(errno.EBADF if end.is_closed else errno.EINVAL)
    descriptor = _real(end.family).detach()
    accepted = simulation.network.endpoints[descriptor] = end.backlog.popleft()
    return descriptor, accepted.peer_address


def endpoint_towards(
    simulation: Simulation, sock: socket.socket, given: Any
) -> tuple[Endpoint, Address] | None:
    """The socket's endpoint and the address, unless that is outside the program. The socket is then real."""
    network, address = simulation.network, simulated_address(sock, given)
    end = network.endpoints.get(sock.fileno())
    if address is None or (
        not network.find(sock.family, address, sock.type == SOCK_DGRAM)
        and is_taken_outside(sock.family, sock.type, address)
    ):
        if end is not None and end.peer is None and not end.has_had_clients and end.family != AF_UNIX:
            del network.endpoints[sock.fileno()]
            network.bound.remove(end)
        return None
    if sock.family != AF_UNIX and address[0] in ("0.0.0.0", "::"):
        address = loopback(sock.family, address[1])
    if end is None:
        own = "" if sock.family == AF_UNIX else loopback(sock.family, network.free_port())
        end = _simulate(simulation, sock, own)
        if end.is_datagram:
            network.bound.append(end)
    return end, address


def connect(simulation: Simulation, sock: socket.socket, given: Any) -> Any:
    if (found := endpoint_towards(simulation, sock, given)) is None:
        return NotImplemented
    (end, address), network = found, simulation.network
    if end.is_datagram:
        end.peer_address = address
        return None
    if end.peer is not None or end.is_connecting:
        raise os_error(errno.EALREADY if end.is_connecting else errno.EISCONN)
    network.connect(end, address)
    if end.family == AF_UNIX:
        end.link.happen()  # the kernel makes these within the call
    elif sock.gettimeout() == 0:
        raise os_error(errno.EINPROGRESS)
    await_socket(simulation, sock, lambda: not end.is_connecting)
    if end.peer is None:
        raise os_error(end.take_error())
    return None


def connect_ex(simulation: Simulation, sock: socket.socket, given: Any) -> Any:
    try:
        return NotImplemented if connect(simulation, sock, given) is NotImplemented else 0
    except OSError as error:
        return error.errno or errno.EAGAIN


def getsockname(simulation: Simulation, sock: socket.socket, end: Endpoint) -> Address:
    return end.address


def getpeername(simulation: Simulation, sock: socket.socket, end: Endpoint) -> Address:
    is_connected = end.peer_address is not None if end.is_datagram else end.peer is not None
    if not is_connected or (end.is_reset and end.family != AF_UNIX):
        raise os_error(errno.ENOTCONN)
    return end.peer_address


def getsockopt(simulation: Simulation, sock: socket.socket, end: Endpoint, *args: Any) -> Any:
    if args == (SOL_SOCKET, socket.SO_ERROR):
        return end.take_error()
    if args == (SOL_SOCKET, socket.SO_ACCEPTCONN):
        return int(end.backlog is not None)
    return _real.getsockopt(sock, *args)


def setsockopt(simulation: Simulation, sock: socket.socket, end: Endpoint, *args: Any) -> None:
    _real.setsockopt(sock, *args)
    if args[0] == SOL_SOCKET and args[1] in _BUFFERS:
        setattr(end, _BUFFERS[args[1]], _real.getsockopt(sock, *args[:2]))


def shutdown(simulation: Simulation, sock: socket.socket, end: Endpoint, how: int) -> None:
    if end.backlog is None:
        getpeername(simulation, sock, end)
    if how != socket.SHUT_WR:
        end.has_received_end = True
    if how != socket.SHUT_RD and end.peer is not None and not end.has_sent_end:
        end.has_sent_end = True
        end.link.put("close")


def dup(simulation: Simulation, sock: socket.socket, end: Endpoint) -> socket.socket:
    twin = type(sock)(sock.family, sock.type, sock.proto, _socket.dup(sock.fileno()))
    twin.settimeout(sock.gettimeout())
    simulation.network.endpoints[twin.fileno()] = end
    end.descriptors += 1
    return twin


def close(simulation: Simulation, sock: socket.socket) -> None:
    network, descriptor = simulation.network, _real.fileno(sock)
    network.pairs.discard(descriptor)
    if (end := network.endpoints.pop(descriptor, None)) is not None:
        end.descriptors -= 1
        if not end.descriptors:
            lingers, seconds = struct.unpack("ii", _real.getsockopt(sock, SOL_SOCKET, socket.SO_LINGER, 8))
            network.close(end, is_abrupt=bool(lingers and not seconds))
