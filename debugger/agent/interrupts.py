"""Hearing from the engine while the program runs. It repeats whatever is not heeded at once."""

from __future__ import annotations

import os
from types import FrameType

from ..pids import MAIN
from ..runtimes.frames import outward
from .inspection.evaluation import Evaluator, Interrupted
from .inspection.threads import ThreadTable
from .inspection.time_limit import raise_in
from .lock import AgentLock
from .reverse.checkpoints import Checkpoints
from .server import Server
from .signals import all_blocked, in_main_os_thread
from .stepping.dispatch import Dispatcher
from .stepping.pending_stop import PendingStop
from .tracing.headroom import FRAMES, budget

_FOLDER = os.path.dirname(__file__) + os.sep
_NOT_REENTRANT = tuple(_FOLDER + name for name in (f"tracing{os.sep}", "connection.py", "lock.py"))
_PATIENCE = 3
"""After this many interrupts the program stops where it is, statement or not."""


def _is_reentrant(frame: FrameType | None) -> bool:
    return not any(outer.f_code.co_filename.startswith(_NOT_REENTRANT) for outer in outward(frame))


class Interrupts:
    def __init__(
        self,
        server: Server,
        lock: AgentLock,
        threads: ThreadTable,
        evaluator: Evaluator,
        dispatcher: Dispatcher,
        checkpoints: Checkpoints,
    ) -> None:
        self._server, self._lock, self._threads = server, lock, threads
        self._evaluator, self._dispatcher, self._checkpoints = evaluator, dispatcher, checkpoints

    def on_signal(self, number: int, frame: FrameType | None) -> None:
        """It comes from the engine, or from the timer that checkpoints have."""
        left, checkpoints = budget.left, self._checkpoints
        left[0] += FRAMES
        try:
            self._listen(frame)
            if checkpoints.ticker.has_rung():
                checkpoints.wind(is_retry=True)
                if checkpoints.is_computing(frame) and _is_reentrant(frame):
                    with all_blocked():  # or another handler would run as a part of the agent
                        self._dispatcher.on_tick()
        finally:
            left[0] -= FRAMES

    def _listen(self, frame: FrameType | None) -> None:
        server, evaluating = self._server, self._evaluator.running_in
        connection = server.connection
        if connection.reading or not connection.open or (server.serving and evaluating is None):
            return
        words = connection.gather()
        if evaluating is not None and words.count("interrupt") > (0 if server.serving else _PATIENCE):
            if self._lock.is_mine():
                raise Interrupted
            raise_in(evaluating, Interrupted)
        if "interrupt" in words and not server.serving:
            self._dispatcher.interrupts = max(self._dispatcher.interrupts, 1)
        if words and _is_reentrant(frame):
            self.heed()

    def heed(self) -> None:
        """Act on what the engine has said."""
        connection, dispatcher = self._server.connection, self._dispatcher
        if not (connection.inbox and in_main_os_thread() and self._lock.enter(wait=False)):
            return
        try:
            words = connection.take_words()
            dispatcher.interrupts += "interrupt" in words
            if "hold" in words:
                dispatcher.hold()
            elif dispatcher.interrupts > _PATIENCE:
                thread = self._threads.top() or self._threads.find(MAIN)
                dispatcher.stop_now(PendingStop("interrupt", "Interrupted.", thread))
            else:
                dispatcher.aim()
        finally:
            dispatcher.leave(None)
