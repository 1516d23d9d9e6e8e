"""Auto-step: playing the program at a chosen pace."""

from __future__ import annotations

import time

from textual.message_pump import MessagePump
from textual.timer import Timer

from .snapshot import Snapshot
from .worker import Worker

PACES = (0.5, 1, 2, 4, 8, 16, 32)
"""In steps a second."""
_PAUSES = ("breakpoint", "watch", "catch", "exception", "deadlock", "interrupt")


class AutoStep:
    """Each step is asked for when the last has been shown, so a slow program never builds up a backlog."""

    def __init__(self, owner: MessagePump, worker: Worker) -> None:
        self._owner, self._worker = owner, worker
        self._pace = PACES.index(2)
        self._timer: Timer | None = None
        self._stepped = 0.0
        self.playing = False

    @property
    def pace(self) -> float:
        return PACES[self._pace]

    def change_pace(self, step: int) -> None:
        self._pace = max(min(self._pace + step, len(PACES) - 1), 0)

    def play(self) -> None:
        self.playing = True
        self._step()

    def pause(self) -> None:
        self.playing = False
        if self._timer is not None:
            self._timer.stop()

    def arrived(self, snapshot: Snapshot) -> None:
        if snapshot.stop is None or snapshot.stop.reason in _PAUSES:
            self.pause()
        elif self.playing:
            self.pause()
            self.playing = True
            wait = self._stepped + 1 / self.pace - time.monotonic()
            self._timer = self._owner.set_timer(max(wait, 0.001), self._step)

    def _step(self) -> None:
        if self.playing:
            self._stepped = time.monotonic()
            self._worker.run("step")
