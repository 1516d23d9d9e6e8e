"""Passing what the program prints to the engine, with the thread that printed it."""

from __future__ import annotations

import zlib
from collections.abc import Callable

from ..protocol import Written
from ..records import Output
from .inspection.threads import ThreadTable
from .server import Server
from .streams import StreamName, Streams


class OutputRelay:
    def __init__(
        self, server: Server, threads: ThreadTable, after_write: Callable[[], None], is_on: bool
    ) -> None:
        self._server, self._threads, self._after_write = server, threads, after_write
        self.written = self.checksum = 0
        self.muted = False
        """While the past is run again."""
        self.flush = Streams(self._write, lambda: self.muted).flush if is_on else lambda: None

    def _write(self, stream: StreamName, text: str) -> bool:
        if not self._server.connection.open:
            return False
        end = self.written = self.written + len(text)
        self.checksum = zlib.crc32(text.encode(), self.checksum) if "0x" not in text else self.checksum
        if text and not self.muted:
            self._server.send(Written(Output(stream, text, self._threads.top_pid()), end))
            self._after_write()
        return True
