"""Passing what the program prints to the engine, with the thread that printed it."""

from __future__ import annotations

from collections.abc import Callable

from ..boundary.call_kinds import digest_of
from ..boundary.recorder import Recorder
from ..records import Output
from .inspection.threads import ThreadTable
from .server import Server
from .streams import StreamName, Streams


class OutputRelay:
    def __init__(
        self,
        server: Server,
        threads: ThreadTable,
        recorder: Recorder,
        after_write: Callable[[], None],
        is_on: bool,
    ) -> None:
        self._server, self._threads, self._recorder, self._after_write = (
            server,
            threads,
            recorder,
            after_write,
        )
        self.flush = (
            Streams(self._write, self._check, lambda: recorder.is_replaying).flush if is_on else lambda: None
        )

    def _check(self, text: str) -> None:
        """A copy that prints something else has turned out differently."""
        self._recorder.exchange("print", None, digest_of(text))

    def _write(self, stream: StreamName, text: str) -> bool:
        server = self._server
        if not server.connection.open:
            return False
        if text and (server.serving or not self._recorder.is_replaying):
            server.send(Output(stream, text, self._threads.top_pid()))
            self._after_write()
        return True
