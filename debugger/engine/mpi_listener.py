"""The socket that the agents of MPI ranks connect back to, since a launcher passes on no descriptors."""

from __future__ import annotations

import os
import shutil
import socket
import struct
import tempfile
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge

from ..program import CommandError

_HANDSHAKE_SECONDS = 2
_LONGEST_FOLDER = 80
"""The whole path of a Unix socket must fit in 104 bytes."""


class RankListener:
    """A Unix socket in a private folder or, if the user names an address, a TCP port there."""

    def __init__(self, host: str | None) -> None:
        self.secret = os.urandom(32)
        self._folder = None
        if host is None:
            is_short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_FOLDER
            self._folder = tempfile.mkdtemp(prefix="stdb", dir=None if is_short else "/tmp")
            self.address = [os.path.join(self._folder, "socket")]
            self.socket = socket.create_server(self.address[0], family=socket.AF_UNIX)
            return
        try:
            self.socket = socket.create_server((host, 0))
        except OSError as error:
            raise CommandError(f"cannot listen on {host}: {error.strerror}") from None
        self.address = [host, str(self.socket.getsockname()[1])]

    def admit(self) -> int | None:
        """The descriptor of a caller that proves it has the secret. Until then, nothing is decoded."""
        caller, _ = self.socket.accept()
        with caller, Connection(os.dup(caller.fileno())) as connection:
            _limit_reads(caller, _HANDSHAKE_SECONDS)
            try:
                deliver_challenge(connection, self.secret)
                answer_challenge(connection, self.secret)
            except (AuthenticationError, AssertionError, OSError, EOFError):
                return None
            _limit_reads(caller, 0)
            if caller.family != socket.AF_UNIX:
                caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return caller.detach()

    def close(self) -> None:
        self.socket.close()
        if self._folder is not None:
            shutil.rmtree(self._folder, ignore_errors=True)


def _limit_reads(caller: socket.socket, seconds: int) -> None:
    caller.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", seconds, 0))
