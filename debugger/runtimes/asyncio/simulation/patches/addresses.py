"""Which addresses are on this machine, and whether a server outside the program is there."""

from __future__ import annotations

import _socket
import errno
import os
from socket import AF_INET, AF_INET6, AF_UNIX, SO_REUSEADDR, SOCK_STREAM, SOL_SOCKET
from typing import Any

from ..network import Address

_NAMES = {
    AF_INET: {"": "0.0.0.0", "localhost": "127.0.0.1", "0.0.0.0": "0.0.0.0"},
    AF_INET6: {"": "::", "localhost": "::1", "::": "::", "::1": "::1"},
}


def local_address(family: int, address: Any) -> Address | None:
    """The address as the kernel would give it back. None unless it is of loopback, or a wildcard."""
    if family == AF_UNIX:
        return os.fspath(address) if isinstance(address, (str, bytes, os.PathLike)) else None
    if family not in _NAMES or not isinstance(address, tuple) or len(address) < 2:
        return None
    host, port = address[:2]
    if not isinstance(host, str) or not isinstance(port, int) or not 0 <= port < 65536:
        return None
    is_loopback = family == AF_INET and host.startswith("127.") and host.replace(".", "").isdigit()
    if not is_loopback and (host := _NAMES[family].get(host)) is None:  # type: ignore[index]
        return None
    return (host, port) if family == AF_INET else (host, port, 0, 0)


def loopback(family: int, port: int) -> Address:
    return local_address(family, ("localhost", port))


def is_taken_outside(family: int, kind: int, address: Address) -> bool:
    """Found by binding to it, which tells the server nothing."""
    if family == AF_UNIX:
        return True  # the kernel will say
    probe = _socket.socket(family, kind)
    try:
        if kind == SOCK_STREAM:
            probe.setsockopt(SOL_SOCKET, SO_REUSEADDR, 1)
        probe.bind(address)
    except OSError as error:
        return error.errno in (errno.EADDRINUSE, errno.EACCES)
    finally:
        probe.close()
    return False
