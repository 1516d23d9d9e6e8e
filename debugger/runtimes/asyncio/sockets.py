"""The transports and servers of asyncio in words."""

from __future__ import annotations

import _socket
import asyncio
from typing import Any

from ..sockets import describe_descriptor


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
