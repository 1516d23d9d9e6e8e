"""Leading the methods of `socket.socket` to the simulated network.

A simulated socket keeps its real descriptor, which is never connected. So its number is unique, and its
options and timeout are the kernel's and Python's own.
"""

from __future__ import annotations

import _socket
import os
import socket
from collections.abc import Callable
from functools import partial
from selectors import EVENT_READ, EVENT_WRITE
from typing import Any

from ....patches import Patches
from ..world import Simulation, current
from . import connecting, transfer
from .polling import wait_for

_ONCE_SIMULATED: dict[str, Callable[..., Any]] = {
    "listen": connecting.listen,
    "_accept": connecting.accept,
    "getsockname": connecting.getsockname,
    "getpeername": connecting.getpeername,
    "getsockopt": connecting.getsockopt,
    "setsockopt": connecting.setsockopt,
    "shutdown": connecting.shutdown,
    "dup": connecting.dup,
    "send": transfer.send,
    "sendall": transfer.sendall,
    "sendmsg": transfer.sendmsg,
    "recv": transfer.recv,
    "recv_into": transfer.recv_into,
    "recvfrom": transfer.recvfrom,
    "recvfrom_into": transfer.recvfrom_into,
    "recvmsg": transfer.recvmsg,
}
"""Each takes the simulation, the socket and its endpoint, and then the method's own arguments."""
_BY_ADDRESS: dict[str, Callable[..., Any]] = {
    "bind": connecting.bind,
    "connect": connecting.connect,
    "connect_ex": connecting.connect_ex,
    "sendto": transfer.sendto,
}
"""These take no endpoint, and return NotImplemented for an address that is not simulated."""
_BLOCKING = {"recv": EVENT_READ, "recv_into": EVENT_READ, "_accept": EVENT_READ, "send": EVENT_WRITE}


def patch(patches: Patches) -> None:
    for name, simulated in _ONCE_SIMULATED.items():
        patches.wrap(socket.socket, name, partial(_by_endpoint, simulated, _BLOCKING.get(name, 0)))
    for name, simulated in _BY_ADDRESS.items():
        patches.wrap(socket.socket, name, partial(_by_address, simulated))
    for name in "_real_close", "__del__":
        patches.wrap(socket.socket, name, _closing)
    patches.wrap(socket, "socketpair", _pairing)
    patches.wrap(os, "sendfile", _sending_file)


def _by_endpoint(
    simulated: Callable[..., Any], event: int, original: Callable[..., Any]
) -> Callable[..., Any]:
    def method(sock: socket.socket, /, *args: Any, **named: Any) -> Any:
        if (simulation := Simulation.active) is not None:
            descriptor = sock.fileno()
            if (end := simulation.network.endpoints.get(descriptor)) is not None:
                return simulated(simulation, sock, end, *args, **named)
            blocks = event and descriptor in simulation.network.pairs and sock.gettimeout() != 0
            if blocks and current() and not wait_for(simulation, {descriptor: event}, sock.gettimeout()):
                raise TimeoutError("timed out")
        return original(sock, *args, **named)

    return method


def _by_address(simulated: Callable[..., Any], original: Callable[..., Any]) -> Callable[..., Any]:
    def method(sock: socket.socket, /, *args: Any) -> Any:
        simulation = current()
        result = NotImplemented if simulation is None else simulated(simulation, sock, *args)
        return original(sock, *args) if result is NotImplemented else result

    return method


def _closing(original: Callable[..., None]) -> Callable[..., None]:
    def close(sock: socket.socket, simulations: type[Simulation] = Simulation) -> None:
        if (simulation := simulations.active) is not None:  # the module's names may be gone, as Python exits
            connecting.close(simulation, sock)
        original(sock)

    return close


def _pairing(original: Callable[..., Any]) -> Callable[..., Any]:
    def socketpair(*args: Any, **named: Any) -> Any:
        pair = original(*args, **named)
        if (simulation := current()) is not None:
            simulation.network.pairs.update(map(_socket.socket.fileno, pair))
        return pair

    return socketpair


def _sending_file(original: Callable[..., int]) -> Callable[..., int]:
    def sendfile(out_fd: int, in_fd: int, offset: int, count: int, *args: Any, **named: Any) -> int:
        simulation = current()
        if simulation is None or (end := simulation.network.endpoints.get(out_fd)) is None:
            return original(out_fd, in_fd, offset, count, *args, **named)
        return transfer.put(end, os.pread(in_fd, min(count, end.send_buffer), offset))

    return sendfile
