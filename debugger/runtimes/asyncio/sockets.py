"""Sockets, pipes and subprocesses in words."""

from __future__ import annotations

import _socket
import asyncio
from typing import Any


def is_endpoint(value: object) -> bool:
    return issubclass(type(value), (asyncio.BaseTransport, _socket.socket, asyncio.Server))


def describe_endpoint(endpoint: Any) -> str:
    if isinstance(endpoint, asyncio.SubprocessTransport):
        return f"the subprocess {endpoint.get_pid()}"
    if isinstance(endpoint, asyncio.Server):
        return (
            " and ".join(describe_descriptor(each.fileno()) for each in endpoint.sockets) or "a closed server"
        )
    if isinstance(endpoint, asyncio.BaseTransport):
        endpoint = endpoint.get_extra_info("socket") or endpoint.get_extra_info("pipe")
    try:
        return describe_descriptor(endpoint.fileno())
    except (AttributeError, ValueError):
        return "a closed connection"


def describe_descriptor(descriptor: int) -> str:
    if descriptor < 0:
        return "a closed socket"
    try:
        borrowed = _socket.socket(fileno=descriptor)
    except OSError:
        return f"descriptor {descriptor}"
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
