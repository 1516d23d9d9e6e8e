"""Every point at which the program could stop comes through here, from the tracer or from a runtime."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from functools import cache
from types import FrameType, TracebackType
from typing import Any

from ...protocol import Progress
from ...runtimes.base import RuntimeEvent
from ...timeline import Timeline
from ..inspection.frames import FrameTable, ShownFrame
from ..inspection.threads import ThreadTable
from ..lock import AgentLock
from ..reverse.moments import MomentCounter
from ..reverse.rewinder import Rewinder
from ..server import Server
from ..signals import HeldSignals
from ..tracing import tracer
from ..tracing.codemap import CodeMap, Site, code_key
from ..tracing.headroom import headroom
from . import plans
from .breakpoints import BreakpointTester
from .failures import Failures
from .pending_stop import PendingStop
from .scope import TraceScope
from .stepper import Stepper
from .stop_records import make_stop
from .stops import Stops
from .watch_writers import WriterTracker
from .watchpoints import Watchpoints

_PROGRESS_SECONDS = 0.2

Look = Callable[[], PendingStop | None]
"""Finds the stop that a point calls for. A revived checkpoint calls it again."""


class Dispatcher(TraceScope):
    """A plan changes only as an epoch begins or at a stop, which keeps moments exact."""

    def __init__(
        self,
        server: Server,
        lock: AgentLock,
        signals: HeldSignals,
        timeline: Timeline,
        moments: MomentCounter,
        threads: ThreadTable,
        frames: FrameTable,
        codemap: CodeMap,
        stepper: Stepper,
        breakpoints: BreakpointTester,
        watchpoints: Watchpoints,
        failures: Failures,
        rewinder: Rewinder,
        stops: Stops,
    ) -> None:
        super().__init__(threads, codemap, stepper, breakpoints, watchpoints, rewinder)
        self._server, self._lock, self._signals, self._timeline = server, lock, signals, timeline
        self._moments, self._frames, self._failures, self._stops = moments, frames, failures, stops
        self._writers = WriterTracker(threads, frames, watchpoints, breakpoints)
        self.interrupts = 0
        self.first = True
        """No statement has run. The first one gets a checkpoint, which is the beginning of the history."""
        self._halting = False
        """The program is stopped, and its other OS threads are to halt at their next statement."""
        self._motions = 0
        self._has_stopped = False
        self._sprung: dict[FrameType, PendingStop] = {}
        self._reported = 0.0
        self.tracer = tracer.create(self, codemap)

    def aim(self) -> None:
        self.update(self.first or self._halting or self.interrupts > 0)
        self._timeline.alarm = 0
        self.tracer.aim()

    # From the tracer

    def slips_past(self, frame: FrameType, site: Site) -> bool:
        """Try a statement's breakpoints ahead. False if `on_statement` must follow, to act on the outcome."""
        if self.interrupts or not self.quiet or not self._lock.enter(wait=False):
            return self._lock.is_mine()
        try:
            stop = self._breakpoints.statement(frame, site)
            if stop is None:
                self._moments.tick(site.key)
            else:
                self._sprung[frame] = stop
            return stop is None
        finally:
            self._lock.leave()

    def on_statement(self, frame: FrameType, site: Site) -> None:
        motions = self._motions
        if not self._lock.enter():
            return
        try:
            self._moments.tick(site.key)
            if (
                self.only_watching
                and not self._breakpoints.is_set(site)
                and self._writers.passes(frame, site.place)
            ):
                return
            # An OS thread that was shown halted here has to move before a step can end in it.
            stop = self._look_at_statement(frame, site, planned=motions == self._motions)
            if stop is not None or not self.quiet:
                here = PendingStop("history", "", site=site, frame=frame)
                self._settle(site.key, stop, here, lambda: self._look_at_statement(frame, site))
        finally:
            self.leave(frame)

    def _look_at_statement(self, frame: FrameType, site: Site, planned: bool = True) -> PendingStop | None:
        hit = self._sprung.pop(frame, None) or self._breakpoints.statement(frame, site)
        if hit is None and self.quiet and not self.interrupts:
            return None
        stop = self._choose(hit, self._stepper.plan.statement(frame, site) if planned else None)
        if stop is None and self.interrupts:
            return PendingStop("interrupt", "Interrupted.", site=site, frame=frame)
        return stop

    def on_return(self, frame: FrameType, value: object) -> None:
        if not self._lock.enter():
            return
        try:
            key, caller = f"return {code_key(frame.f_code)}", frame.f_back
            self._moments.tick(key)
            place = self._codemap.place(caller) if caller and self.only_watching else None
            if not (caller and place and self._writers.passes(caller, place)):
                frames = self._returned_to(frame) if self.watching or self.seeking else None

                def look() -> PendingStop | None:
                    return self._stepper.plan.returned(frame, value)

                self._settle(key, look(), PendingStop("history", "", frames=frames), look)
        finally:
            self.leave(frame)

    def _returned_to(self, frame: FrameType) -> list[ShownFrame]:
        # A watchpoint needs only the caller's place. The whole stack would make deep recursion quadratic.
        if self._rewinder.rerun is None and frame.f_back and (caller := self._frames.show([frame.f_back])):
            return caller
        frames = self._frames.of(self._threads.top())
        return frames[1:] or frames

    def on_raise(self, frame: FrameType, error: BaseException, traceback: TracebackType | None) -> None:
        self._visit(
            "raise", lambda: self._choose(self._breakpoints.raised(frame, error, traceback), None), None
        )

    # From the program, and from the runtimes

    def on_call_to_stop(self, text: str) -> None:
        self._visit("breakpoint()", lambda: self._choose(PendingStop("breakpoint", text), None), None)

    def mark(self) -> None:
        """Have the next statement get a checkpoint, so that going back to there runs nothing earlier."""
        if self._server.connection.open and self._lock.enter():
            self.first = True
            self.aim()
            self._lock.leave()

    def on_failure(self, find: Look, key: str | None = "failure") -> None:
        self._visit(key, cache(find), None)

    def on_alarm(self, urgent: bool, make: Callable[..., RuntimeEvent], fields: tuple[Any, ...]) -> None:
        """An event has begun an epoch."""
        if not self._moments.is_counted():
            if urgent or not self.quiet:
                self.report(make(*fields))
            return
        is_chore = self._moments.begin_epoch(self.quiet)
        if urgent or not self.quiet or (is_chore and self._has_chores()):
            self._on_event(None, make(*fields))

    def on_recorded_calls(self) -> None:
        """They begin an epoch, so that a script with no events has checkpoints too."""
        if not self._moments.is_stalled():
            return
        self._moments.begin_epoch(self.quiet, is_event=False)
        if not self.quiet or self._has_chores():
            self._visit(None, lambda: None, PendingStop("history", ""))

    def on_tick(self) -> None:
        """The program has computed for long with no checkpoint."""
        if self.interrupts or self.first or not self._lock.enter(wait=False):
            return
        try:
            if self._rewinder.on_tick():
                self.aim()
                self._writers.forget()
        finally:
            self._lock.leave()

    def on_end(self) -> None:
        self._visit("end", lambda: None, PendingStop("history", ""))
        if self._server.connection.open and self._lock.enter():
            try:
                with headroom():
                    self._rewinder.end_history()
            finally:
                self._lock.leave()

    def _has_chores(self) -> bool:
        return time.monotonic() - self._reported > _PROGRESS_SECONDS or self._rewinder.has_chores

    def report(self, event: RuntimeEvent) -> None:
        self._on_event(event.kind, event)

    def _on_event(self, key: str | None, event: RuntimeEvent) -> None:
        def look() -> PendingStop | None:
            return self._choose(self._breakpoints.event(event), self._stepper.plan.event(event))

        if event.kind == "deadlock" and event.error is None and key is not None:
            # It is looked for by the real clock, so no copy could find the same point again.
            if self._rewinder.rerun is None and self._rewinder.horizon is None:
                self._moments.lose_track()
                self.on_failure(lambda: self._failures.stop_for_event(event), key)
        elif event.kind in ("fatal", "deadlock"):
            self.on_failure(lambda: self._failures.stop_for_event(event), key)
        elif event.kind == "taken" and event.message is not None:
            self._visit(key, look, plans.question(event.message), event)
        else:
            thread = None if event.kind == "left" else event.thread
            self._visit(key, look, PendingStop("history", "", thread), event)

    def _begin_epoch(self) -> None:
        rewinder = self._rewinder
        rewinder.begin_epoch()
        if rewinder.rerun is None and time.monotonic() - self._reported > _PROGRESS_SECONDS:
            self._reported = time.monotonic()
            self._server.send(Progress(self._timeline.epoch))
        if (rewinder.awaited or rewinder.horizon) and rewinder.sought != self.sought:
            self.aim()

    def _visit(
        self, key: str | None, look: Look, here: PendingStop | None, event: RuntimeEvent | None = None
    ) -> None:
        """`key` is None for the event that begins an epoch. With no `here`, the stop stands for the point."""
        if not (self._server.connection.open and self._lock.enter()):
            return
        try:
            with headroom():
                self._begin_epoch() if key is None else self._moments.tick(key)
                stop = look()
                self._settle(key, stop, here or stop or PendingStop("history", ""), look, event)
        finally:
            self.leave(None)

    # Deciding

    def _choose(self, hit: PendingStop | None, planned: PendingStop | None) -> PendingStop | None:
        if hit is None or not self.testing:
            return planned
        if self._stepper.plan.stepping and self._rewinder.rerun is None and (not planned or planned.handoff):
            hit.text += " The step in progress is cancelled."
        return hit

    def _settle(
        self,
        key: str | None,
        stop: PendingStop | None,
        here: PendingStop,
        look: Look,
        event: RuntimeEvent | None = None,
    ) -> None:
        """Do all that a point calls for. `here` describes it, for a stop that is not `stop`."""
        rewinder = self._rewinder
        if stop is not None:
            here.offered = stop.offered
        if self.watching:
            stop = self._with_changes(stop, here)
        is_milestone = self.first or (key is None and rewinder.wants_checkpoint)
        if self.first and self._moments.is_counted():
            self.first = False
            self._moments.hop()
            self.aim()
        stop = rewinder.visit(key, stop, here, event)
        if rewinder.is_worth_checkpoint(stop, is_milestone) and rewinder.checkpoint():
            # This is now a revived copy, whose rerun begins at this very point.
            self.aim()
            self._writers.forget()
            stop = rewinder.visit(None, look(), here, event)
        if stop is not None:
            self.stop_now(stop)
        elif self._frames.pinned:  # by a failure that a rerun has passed
            self._frames.pinned = {}
        if self.watching:
            self._note_writer(here)

    def _note_writer(self, here: PendingStop) -> None:
        self._writers.note(make_stop(self._threads, self._frames, here), here.frame, self._moments.now())

    def _with_changes(self, stop: PendingStop | None, here: PendingStop) -> PendingStop | None:
        found = self._writers.check(here)
        if found is None or (stop is not None and stop.reason in ("exception", "deadlock")):
            return stop
        change, writer = found
        if (rerun := self._rewinder.rerun) is not None:
            rerun.changed(change, writer.moment or self._moments.now(), writer.as_stop())
            return stop
        if stop is not None and stop.reason in ("breakpoint", "catch"):
            change.text += f" {stop.text}"
            change.fields["breakpoints"] += stop.fields.get("breakpoints", ())
        return change

    # Stopping. The caller has entered the lock.

    def stop_now(self, stop: PendingStop | None) -> None:
        with headroom(), self._signals.holding():
            self._halting = len(sys._current_frames()) > 1
            if self._halting:
                self.aim()
            self.tracer.rest()
            self._stops.stand_still(stop)
            self._motions += stop is not None
            self.go_on()
        self._has_stopped = True

    def hold(self) -> None:
        lines = self._breakpoints.lines
        self.stop_now(None)
        if self._breakpoints.lines != lines:  # a new breakpoint's earlier passes were not counted
            self._moments.lose_track()

    def go_on(self) -> None:
        self.interrupts, self._halting = 0, False
        self._writers.forget()
        if self._watchpoints.active:
            self._watchpoints.settle()
            self._note_writer(PendingStop("history", ""))
        self.aim()
        self._server.connection.ring_on_arrival(True)

    def leave(self, frame: FrameType | None) -> None:
        """Give the program back its OS thread, and then what was kept from it during a stop."""
        has_stopped = self._has_stopped or self._rewinder.has_controlled_node
        self._has_stopped = self._rewinder.has_controlled_node = False
        self._lock.leave()
        for runtime in self._threads.runtimes if has_stopped else ():
            runtime.go_on()
        if self._signals.pending:
            self._signals.deliver(frame)
