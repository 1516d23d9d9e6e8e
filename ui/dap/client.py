"""The editor as the adapter sees it: what can be sent to it, and how it names places."""

from __future__ import annotations

import itertools
import os
from typing import IO, Any

from ...debugger.records import CommandError, Frame
from .framing import Json, encode
from .request import NotStopped, Request


class Client:
    def __init__(self, sink: IO[bytes]) -> None:
        self.first_line = self.first_column = 1
        self.can_refresh = False
        self._sink = sink
        self._numbers = itertools.count(1)
        self._paths: dict[str, str] = {}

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
        text = str(error)
        details = {"id": 1, "format": "{_text}", "variables": {"_text": text}, "showUser": show}
        message = "notStopped" if isinstance(error, NotStopped) else text
        self._answer(request, success=False, message=message, body={"error": details})

    def remember_path(self, path: str) -> None:
        """The engine resolves symbolic links. To be given back another path, an editor opens another tab."""
        if "\0" in path:
            raise CommandError("a path cannot hold a NUL character")
        self._paths[os.path.realpath(path)] = os.path.abspath(path)

    def place(self, frame: Frame) -> Json:
        source = {"name": os.path.basename(frame.path), "path": self._paths.get(frame.path, frame.path)}
        return {"source": source, "line": frame.line - 1 + self.first_line}

    def _answer(self, request: Request, **fields: Any) -> None:
        if not request.answered:
            request.answered = True
            self._send({"type": "response", "request_seq": request.seq, "command": request.command, **fields})

    def _send(self, message: Json) -> None:
        self._sink.write(encode({"seq": next(self._numbers), **message}))
        self._sink.flush()
