"""What a revived checkpoint does: run the past again, to look for a place or to stop at it."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from math import inf
from typing import NoReturn

from ...protocol import Errand, Fingerprint, Goal, Moment, Scanned, Strayed
from ...records import Stop
from ...runtimes.base import Event
from ..inspection.frames import FrameTable
from ..inspection.threads import ThreadTable
from ..server import Server
from ..stepping.pending_stop import PendingStop
from ..stepping.stop_records import make_stop
from ..tracing.codemap import code_key
from .moments import CHORE_EVERY, MomentCounter, Seeker

_LEAD = 64


class Rerun:
    """Takes the place of the user while an errand lasts: nothing stops the program, but stops are noted.

    `aim` is called when it needs to hear of more, and `look_for` when its goal comes in reach.
    """

    def __init__(
        self,
        errand: Errand,
        server: Server,
        moments: MomentCounter,
        threads: ThreadTable,
        frames: FrameTable,
        fingerprint: Callable[[], Fingerprint],
        aim: Callable[[], None],
        look_for: Callable[[Goal], None],
    ) -> None:
        self._errand, self._server, self._moments, self.goal = errand, server, moments, errand.goal
        self._threads, self._frames = threads, frames
        self._fingerprint, self._aim, self._look_for = fingerprint, aim, look_for
        self._seeker = Seeker(errand.until, moments)
        self._found: tuple[Moment, Stop] | None = None
        self._previous: tuple[Moment, Stop] | None = None
        self._at_start: Fingerprint | None = None
        self._earlier_goal = errand.goal
        self._checkpoint_at = min(errand.until.epoch - _LEAD, errand.look_from - 1 if errand.goal else inf)
        self._looking = False
        self.distant = True
        """Nothing matters for many events yet, so most of them need no visit."""

    @property
    def seeking(self) -> bool:
        return self._moments.epoch == self._errand.until.epoch

    @property
    def tests_breakpoints(self) -> bool:
        return self._looking and self.goal is not None and self.goal.kind != "nothing"

    @property
    def wants_checkpoint(self) -> bool:
        """One a little before the destination makes the way there, and the next steps back, short."""
        return self._moments.epoch == self._checkpoint_at

    def begin_epoch(self) -> None:
        epoch, errand = self._moments.epoch, self._errand
        if self.distant and self._checkpoint_at - epoch <= CHORE_EVERY:
            self.distant = False
            self._aim()
        if epoch > errand.until.epoch:
            self.give_up("run again, the program turned out differently, and never came to this place")
        if not self._looking and self.goal is not None and epoch >= errand.look_from:
            self._looking = True
            self._look_for(self.goal)
            self._aim()
        elif self.seeking:
            self._aim()

    def visit(self, key: str | None, stop: PendingStop | None, event: Event | None) -> bool:
        """Hear of a point, and of the stop that it would cause. True if the errand ends in a stop here."""
        arrived = self._seeker.arrived(self._moments, key)
        if self.goal is None:
            return arrived
        if self._at_start is None:
            self._at_start = self._fingerprint()
        if self.tests_breakpoints and not arrived:
            self._consider(self.goal, stop, event)
        if arrived:
            earlier = self._earlier_goal or self.goal
            self._server.send(Scanned(self._found, earlier, self._at_start, self._fingerprint()))
            os._exit(0)
        return False

    def _consider(self, goal: Goal, pending: PendingStop | None, event: Event | None) -> None:
        if goal.kind == "next" and event is not None and event.pid == goal.thread is not None:
            # Before a thread's first statement comes whatever started it, which may be in an earlier stretch.
            self._found, self._earlier_goal = self._previous, Goal("step")
        if pending is not None and pending.reason not in ("exception", "deadlock"):
            stop = make_stop(self._threads, self._frames, pending)
            self._previous = self._moments.now(), stop
            if self._matches(pending, stop, goal):
                self._found = self._previous

    def _matches(self, pending: PendingStop, stop: Stop, goal: Goal) -> bool:
        if pending.reason in ("breakpoint", "catch"):
            return True
        if goal.kind == "step":
            node = None if goal.node is None else self._threads.node(goal.node)
            return stop.node == goal.node or node is None or not (node.stack() or node.heap())
        frame = pending.frame
        if frame is None or stop.thread != goal.thread or code_key(frame.f_code) not in goal.frames:
            return False
        path = tuple(code_key(shown.frame.f_code) for shown in reversed(self._frames.of(self._threads.top())))
        return path == goal.frames[: len(path)]

    def changed(self, change: PendingStop, moment: Moment, writer: Stop) -> None:
        """A watched value has changed: going back stops before the write."""
        text = change.text.replace(" changed ", " is about to change ", 1)
        self._found = moment, replace(writer, text=text, **change.fields)

    def give_up(self, text: str) -> NoReturn:
        self._server.send(Strayed(text))
        os._exit(0)
