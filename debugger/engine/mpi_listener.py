"""The socket that the agents of MPI ranks connect back to, since a launcher passes on no descriptors."""

from __future__ import annotations

import os
import shutil
import socket
import struct
import tempfile
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge

from ..records import CommandError

_HANDSHAKE_SECONDS = 2


class Doorway:
    """A Unix socket in a private folder or, if the user names an address, a TCP port there."""

    def __init__(self, host: str | None) -> None:
        self.secret = os.urandom(32)
        self._folder = None
        if host is None:
            self._folder = tempfile.mkdtemp(prefix="stdb")
            self.address = [os.path.join(self._folder, "door")]
            self.socket = socket.create_server(self.address[0], family=socket.AF_UNIX)
            return
        try:
            self.socket = socket.create_server((host, 0))
        except OSError as error:
            raise CommandError(f"cannot listen on {host}: {error.strerror}") from None
        self.address = [host, str(self.socket.getsockname()[1])]

    def admit(self) -> Connection | None:
        """Accept a caller that proves it has the secret. Until then nothing it sends is unpickled."""
        caller, _ = self.socket.accept()
        with caller:
            connection = Connection(os.dup(caller.fileno()))
            _limit_reads(caller, _HANDSHAKE_SECONDS)
            try:
                deliver_challenge(connection, self.secret)
                answer_challenge(connection, self.secret)
            except (AuthenticationError, AssertionError, OSError, EOFError):
                connection.close()
                return None
            _limit_reads(caller, 0)
            if caller.family != socket.AF_UNIX:
                caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def close(self) -> None:
        self.socket.close()
        if self._folder is not None:
            shutil.rmtree(self._folder, ignore_errors=True)


def _limit_reads(caller: socket.socket, seconds: int) -> None:
    caller.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", seconds, 0))
