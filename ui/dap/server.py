"""The loop that gives each request to its handler, on the one OS thread that uses the session."""

from __future__ import annotations

from typing import IO

from ...debugger.records import CommandError, Record, Running
from .adapter import Adapter
from .client import Client
from .reporter import Reporter
from .request import NotStopped, Request
from .request_queue import RequestQueue
from .requests import HANDLERS

_IDLE_SECONDS = 0.1


class DapServer:
    def __init__(self, source: IO[bytes], sink: IO[bytes]) -> None:
        self._client = Client(sink)
        self._adapter = Adapter(self._client, self._hear)
        self._reporter = Reporter(self._adapter)
        self._requests = RequestQueue(source, self._adapter.interrupt)

    def serve(self) -> None:
        """Return when the editor has left and the program is gone. Raises `FramingError`."""
        try:
            while not self._adapter.finished and not self._requests.exhausted:
                self._turn(self._requests.take(_IDLE_SECONDS))
        finally:
            self._adapter.close()
        if self._requests.fault is not None:
            raise self._requests.fault

    def _turn(self, request: Request | None) -> None:
        adapter = self._adapter
        if not adapter.launched:
            if request is not None:
                self._dispatch(request)
            return
        adapter.session.begin()
        with adapter.session.guard():
            if request is not None:
                self._dispatch(request)
            self._pass_unwanted_stops()
        stop = adapter.session.engine.stop
        if adapter.running and stop and stop.reason == "interrupt" and (pause := self._requests.take_pause()):
            self._client.respond(pause)  # the response must come before the stop
        if not (adapter.running and self._requests.leaving):
            self._reporter.settle()

    def _dispatch(self, request: Request) -> None:
        """Every request gets one response, whatever its handler does."""
        handler = HANDLERS.get(request.command)
        try:
            if handler is None:
                raise CommandError(f"stdb does not support the request {request.command[:60]!r}")
            if self._adapter.running and not handler.while_running:
                raise NotStopped
            body = handler.function(self._adapter, request)
            self._reporter.answer_typed()
            if self._adapter.finished:
                self._reporter.tell_terminated()
            self._client.respond(request, body)
        except CommandError as error:
            self._client.refuse(request, error, show=handler is not None and handler.shows_errors)
        finally:
            self._adapter.typed = None
            if not request.answered:
                self._client.refuse(request, CommandError("the session ended before it could answer"))

    def _pass_unwanted_stops(self) -> None:
        session, options = self._adapter.session, self._adapter.options
        while self._adapter.running and (stop := session.engine.stop) and not session.interrupted:
            wanted = options.debugging and (options.stop_on_uncaught or stop.reason != "exception")
            if wanted or not session.execute("continue"):
                return

    def _hear(self, record: Record) -> None:
        if not isinstance(record, Running):
            self._reporter.tell(record)
            return
        # The engine is waiting for a stop, and lets us use it meanwhile.
        self._reporter.tell_running()
        while (request := self._requests.take_if_calm()) is not None:
            self._dispatch(request)
            self._adapter.breakpoints.report_changes(self._adapter.session.engine.breakpoints)
