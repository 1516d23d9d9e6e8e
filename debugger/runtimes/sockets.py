"""A descriptor in words, as a socket if it is one."""

from __future__ import annotations

import _socket
from typing import Any

_UNTOUCHED = _socket.SOCK_STREAM | getattr(_socket, "SOCK_NONBLOCK", 0)
"""Told this of a descriptor, Python does not apply the default timeout to it."""


def describe_descriptor(descriptor: int) -> str:
    if descriptor < 0:
        return "a closed socket"
    try:
        borrowed = _socket.socket(type=_UNTOUCHED, fileno=descriptor)
    except OSError:
        return f"descriptor {descriptor}" if descriptor else "standard input"
    try:
        return f"the socket to {_address(borrowed.getpeername())}"
    except OSError:
        listens = borrowed.getsockopt(_socket.SOL_SOCKET, _socket.SO_ACCEPTCONN)
        return f"{'connections to' if listens else 'the socket at'} {_address(borrowed.getsockname())}"
    finally:
        borrowed.detach()


def _address(address: Any) -> str:
    if not isinstance(address, tuple):
        return str(address) or "its pair"
    host, port, *_ = address
    return f"[{host}]:{port}" if ":" in str(host) else f"{host}:{port}"
