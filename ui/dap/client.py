"""The editor as the adapter sees it: what can be sent to it, and what it is capable of."""

from __future__ import annotations

import itertools
from typing import IO, Any

from ...debugger.records import CommandError
from .framing import Json, encode
from .request import NotStopped, Request


class Client:
    def __init__(self, sink: IO[bytes]) -> None:
        self.first_line = self.first_column = 1
        self.can_refresh = self.shows_types = False
        self._sink = sink
        self._numbers = itertools.count(1)

    def event(self, name: str, **body: Any) -> None:
        self._send({"type": "event", "event": name, "body": body})

    def say(self, text: str, category: str = "console") -> None:
        if text:
            self.event("output", category=category, output=text + "\n")

    def refresh(self, area: str) -> None:
        """Have it ask again for something that has changed during a stop."""
        if self.can_refresh:
            self.event("invalidated", areas=[area])

    def respond(self, request: Request, body: Json | None = None) -> None:
        """Answer a request, unless it has been answered."""
        self._answer(request, success=True, body=body or {})

    def refuse(self, request: Request, error: CommandError, show: bool = False) -> None:
        """Answer with an error or, if it is too late for that, tell the user."""
        if request.answered:
            self.say(f"error: {error}", "important")
        # Braces in a format name variables, so the text, which may hold some, is itself a variable.
        # A name that began with an underscore would declare it free of user data, and fit for telemetry.
        text = str(error)
        details = {"id": 1, "format": "{text}", "variables": {"text": text}, "showUser": show}
        message = "notStopped" if isinstance(error, NotStopped) else text
        self._answer(request, success=False, message=message, body={"error": details})

    def _answer(self, request: Request, **fields: Any) -> None:
        if not request.answered:
            request.answered = True
            self._send({"type": "response", "request_seq": request.seq, "command": request.command, **fields})

    def _send(self, message: Json) -> None:
        self._sink.write(encode({"seq": next(self._numbers), **message}))
        self._sink.flush()
