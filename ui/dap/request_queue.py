"""The requests that wait their turn, read by an OS thread of their own while the session is busy."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from typing import IO

from .framing import FramingError, read_message
from .request import Request

_URGENT = ("pause", "disconnect")
_NAG_SECONDS = 0.05


class RequestQueue:
    """While an urgent request waits, or after the input has ended, `interrupt` is called again and again.

    Once would not do, since a request that is ahead of it may not have begun yet.
    """

    def __init__(self, source: IO[bytes], interrupt: Callable[[bool], None]) -> None:
        self.fault: FramingError | None = None
        self._ended = False
        self._requests: deque[Request] = deque()
        self._urgent: deque[Request] = deque()
        self._changed = threading.Condition()
        threading.Thread(target=self._read, args=(source,), daemon=True).start()
        threading.Thread(target=self._nag, args=(interrupt,), daemon=True).start()

    @property
    def exhausted(self) -> bool:
        return self._ended and not self._requests

    @property
    def leaving(self) -> bool:
        """Whether the editor has gone, or has asked to."""
        with self._changed:
            return self._ended or any(request.command == "disconnect" for request in self._urgent)

    def take(self, seconds: float) -> Request | None:
        with self._changed:
            self._changed.wait_for(lambda: self._requests or self._ended, seconds)
            return self._remove(self._requests[0]) if self._requests else None

    def take_if_calm(self) -> Request | None:
        """The oldest request, unless an urgent one is about to stop the program."""
        with self._changed:
            return None if self._urgent else self.take(0)

    def take_pause(self) -> Request | None:
        """The oldest pause, out of turn."""
        with self._changed:
            pause = next((request for request in self._urgent if request.command == "pause"), None)
            return pause and self._remove(pause)

    def _remove(self, request: Request) -> Request:
        self._requests.remove(request)
        if request.command in _URGENT:
            self._urgent.remove(request)
        return request

    def _read(self, source: IO[bytes]) -> None:
        try:
            while (message := read_message(source)) is not None:
                if message.get("type") == "request":
                    self._put(Request(message))
        except FramingError as error:
            self.fault = error
        except ConnectionError:
            pass  # Node.js gives its children sockets, which a killed editor resets
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify_all()

    def _put(self, request: Request) -> None:
        with self._changed:
            self._requests.append(request)
            if request.command in _URGENT:
                self._urgent.append(request)
            self._changed.notify_all()

    def _nag(self, interrupt: Callable[[bool], None]) -> None:
        # Under the lock, so that no interrupt comes after its request was taken and hits the next one.
        with self._changed:
            while True:
                self._changed.wait_for(lambda: self._urgent or self._ended)
                interrupt(self.leaving)
                self._changed.wait(_NAG_SECONDS)
