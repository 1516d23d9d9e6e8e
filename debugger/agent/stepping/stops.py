"""A stop, from telling the engine of it to taking up the next motion."""

from __future__ import annotations

import time
from collections.abc import Callable

from ...boundary.recorder import Recorder
from ...protocol import Motion, Stopped
from ...timeline_reader import TimelineReader
from ..inspection.evaluation import Evaluator
from ..inspection.frames import FrameTable
from ..inspection.threads import ThreadTable
from ..output import OutputRelay
from ..reverse.moments import MomentCounter
from ..server import Server
from ..signals import alarm_paused
from .breakpoints import BreakpointTester
from .pending_stop import PendingStop
from .stepper import Stepper
from .stop_records import make_stop


class Stopwatch:
    """How long the program has stood still. Any OS thread may ask."""

    def __init__(self) -> None:
        self._state: tuple[float, float | None] = 0.0, None

    def stopped(self) -> float:
        total, since = self._state
        return total if since is None else total + time.monotonic() - since

    def start(self, now: float) -> None:
        self._state = self._state[0], now

    def add(self, seconds: float) -> None:
        """A stop of this length is over."""
        self._state = self._state[0] + seconds, None


class Stops:
    """`forget` drops what was handed out during a stop."""

    def __init__(
        self,
        server: Server,
        threads: ThreadTable,
        frames: FrameTable,
        evaluator: Evaluator,
        stepper: Stepper,
        breakpoints: BreakpointTester,
        moments: MomentCounter,
        reader: TimelineReader,
        output: OutputRelay,
        recorder: Recorder,
        stopwatch: Stopwatch,
        forget: Callable[[], None],
    ) -> None:
        self._server, self._threads, self._frames, self._evaluator = server, threads, frames, evaluator
        self._stepper, self._breakpoints, self._moments = stepper, breakpoints, moments
        self._reader, self._output, self._forget = reader, output, forget
        self._recorder, self._stopwatch = recorder, stopwatch

    def stand_still(self, pending: PendingStop | None) -> None:
        """Answer the engine until it says to go on. With nothing pending, it asked for a hold."""
        recorder, began = self._recorder, time.monotonic()
        if not (was_past := recorder.is_replaying):
            self._stopwatch.start(began)
        try:
            with alarm_paused():
                self._announce(pending)
                while (pending := self.await_motion()) is not None:
                    self._announce(pending)
        finally:
            self._reader.discount(time.monotonic() - began)
            if not recorder.is_replaying:
                if was_past:  # a new future has begun, and the clock has gone on since the program read it
                    (began,) = recorder.readings["time.monotonic"] or (began,)
                recorder.paused(seconds := time.monotonic() - began)
                self.discount(seconds)

    def discount(self, seconds: float) -> None:
        """Keep a stop off the program's clocks. A copy does so for each stop that the program made."""
        self._stopwatch.add(seconds)
        for runtime in self._threads.runtimes:
            runtime.discount(seconds)

    def await_motion(self) -> PendingStop | None:
        """Serve, and take up the motion that follows. With none, the plan that was interrupted goes on."""
        motion: Motion | None
        _, motion = self._server.serve()
        pending = None if motion is None else self._stepper.take_up(motion)
        if pending is None:
            self._frames.pinned, self._evaluator.offered = {}, {}
            self._forget()
        return pending

    def _announce(self, pending: PendingStop | None) -> None:
        self._output.flush()
        self._server.connection.ring_on_arrival(False)
        stop = None
        if pending is not None and pending.handoff is None:
            if pending.reason == "interrupt" or not self._moments.is_counted():
                self._moments.lose_track()
            self._moments.hop()
            stop = make_stop(self._threads, self._frames, pending)
            self._pin(pending, stop.thread or stop.node)
            self._evaluator.offered = pending.offered
            self._stepper.asked = pending.message if stop.question else None
            if not stop.question:
                self._stepper.stopped(stop.thread)
        story, untold = self._reader.story()
        handoff, raised_in = (None, None) if pending is None else (pending.handoff, pending.raised_in)
        hits = self._breakpoints.take_hits()
        self._server.send(Stopped(stop, handoff, story, untold, hits, raised_in, self._threads.agents))

    def _pin(self, pending: PendingStop, owner: str | int) -> None:
        frames = pending.frames
        if frames is None and pending.site is not None:
            # A statement of several lines may begin its work on any of them, but it stands at the first.
            frames = self._frames.of(pending.thread or self._threads.top())
            if frames and frames[0].frame is pending.frame:
                frames[0].place = pending.site.place
        if frames is not None:
            self._frames.pinned[owner] = frames
