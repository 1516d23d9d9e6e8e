"""Answering the engine, while the program stands still."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..protocol import Answer, Config, Hello, Refusal
from ..records import CommandError, Note
from ..values import describe_error
from .connection import EngineConnection
from .inspection.evaluation import Interrupted


class Server:
    """`handlers` are the objects whose methods are the requests, by name."""

    def __init__(self, connection: EngineConnection) -> None:
        self.connection = connection
        self.handlers: list[object] = []
        self.configure: Callable[[Config], None] = lambda config: None
        self.after_request: Callable[[], None] = lambda: None
        self.serving = False

    def send(self, notice: object) -> None:
        self.connection.send(notice)

    def say(self, text: str) -> None:
        if self.connection.open:
            self.send(Note(text))

    def reconnect(self, connection: EngineConnection, hello: Hello) -> None:
        """In a forked process."""
        self.connection.close()
        self.connection = connection
        connection.introduce(hello)

    def serve(self) -> tuple[Any, ...]:
        """Answer requests, and return the first message that is not one."""
        self.serving = True
        try:
            while True:
                name, *args = message = self.connection.receive()
                if name == "configure":
                    self.configure(*args)
                elif name in ("begin", "resume", "revive", "rerun"):
                    return message
                elif name not in ("hold", "interrupt"):
                    answer = self._answer(name, args)
                    self.after_request()
                    self.send(answer)
        finally:
            self.serving = False

    def _answer(self, name: str, args: list[Any]) -> Answer | Refusal:
        if name == "evaluate":
            self.connection.ring_on_arrival(True)
        try:
            handler = next(getattr(each, name) for each in self.handlers if hasattr(each, name))
            return Answer(handler(*args))
        except CommandError as error:
            return Refusal(str(error))
        except (Exception, Interrupted) as error:  # an odd object of the program must not end the session
            return Refusal(f"cannot answer: {describe_error(error)}")
