"""TLS on a simulated socket. OpenSSL would use the descriptor itself, so it gets buffers instead."""

from __future__ import annotations

import ssl
from collections.abc import Callable
from typing import Any

from ....patches import Patches
from ..network import Endpoint
from ..world import Simulation, current
from . import transfer

_CHUNK = 1 << 14


def patch(patches: Patches) -> None:
    patches.wrap(ssl.SSLContext, "_wrap_socket", _wrapping)
    patches.wrap(ssl.SSLSocket, "do_handshake", _shaking_hands)


def _wrapping(original: Callable[..., Any]) -> Callable[..., Any]:
    def wrap_socket(context: Any, sock: Any, *args: Any, **named: Any) -> Any:
        simulation = current()
        if simulation is None or (end := simulation.network.endpoints.get(sock.fileno())) is None:
            return original(context, sock, *args, **named)
        return _BufferedTls(simulation, sock, end)

    return wrap_socket


def _shaking_hands(original: Callable[..., None]) -> Callable[..., None]:
    def do_handshake(sock: Any, *args: Any, **named: Any) -> None:
        """A socket that was wrapped before it was connected has only now become simulated."""
        simulation = current()
        end = None if simulation is None else simulation.network.endpoints.get(sock.fileno())
        if simulation and end and sock._sslobj and not isinstance(sock._sslobj, _BufferedTls):
            sock._sslobj = _BufferedTls(simulation, sock, end)
        original(sock, *args, **named)

    return do_handshake


class _BufferedTls:
    """Stands in for the `_sslobj` of an `SSLSocket`."""

    def __init__(self, simulation: Simulation, sock: Any, end: Endpoint) -> None:
        self._socket = simulation, sock, end
        self._incoming, self._outgoing, self._unsent = ssl.MemoryBIO(), ssl.MemoryBIO(), bytearray()
        self._tls = sock.context._wrap_bio(
            self._incoming,
            self._outgoing,
            sock.server_side,
            sock.server_hostname,
            owner=sock,
            session=sock._session,
        )

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._tls, name)
        if name in ("do_handshake", "read", "write", "shutdown"):
            return lambda *args: self._pump(method, args)
        return method

    def _pump(self, method: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        while True:
            try:
                return method(*args)
            except ssl.SSLWantReadError:
                self._flush()
                try:
                    data = transfer.recv(*self._socket, _CHUNK)
                except BlockingIOError:
                    raise ssl.SSLWantReadError(
                        ssl.SSL_ERROR_WANT_READ, "The operation did not complete"
                    ) from None
                self._incoming.write(data) if data else self._incoming.write_eof()
            finally:
                self._flush()

    def _flush(self) -> None:
        self._unsent += self._outgoing.read()
        while self._unsent:
            try:
                del self._unsent[: transfer.send(*self._socket, bytes(self._unsent))]
            except BlockingIOError:
                return
