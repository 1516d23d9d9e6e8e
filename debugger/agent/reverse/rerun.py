"""What a revived checkpoint does: run the past again, to look for a place or to stop at it."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from math import inf

from ...boundary.recorder import Recorder
from ...protocol import Crowded, Goal, Mark, Moment, Passed, RerunSpec, Scanned
from ...records import Stop
from ...runtimes.base import RuntimeEvent
from ..inspection.frames import FrameTable
from ..inspection.threads import ThreadTable
from ..stepping.pending_stop import PendingStop
from ..stepping.stop_records import make_stop
from ..tracing.codemap import code_key
from .copy import Copy
from .moments import CHORE_EVERY, MomentCounter, Seeker

_LEAD = 32
_LAST = "This is the last statement that the program is known to have begun."
_SCRIPT = "<0.0.0>"
"""The main OS thread's own code, which has no pid until there is a second OS thread."""
_LED_TO = "This line led to it."


class Rerun:
    """Takes the place of the user while a rerun lasts: nothing stops the program, but stops are noted.

    `aim` is called when it needs to hear of more, and `look_for` when its goal comes in reach.
    """

    def __init__(
        self,
        spec: RerunSpec,
        copy: Copy,
        recorder: Recorder,
        moments: MomentCounter,
        threads: ThreadTable,
        frames: FrameTable,
        mark: Callable[[], Mark],
        aim: Callable[[], None],
        look_for: Callable[[Goal], None],
    ) -> None:
        self._spec, self._copy, self._moments, self.goal = spec, copy, moments, spec.goal
        self._recorder, self._threads, self._frames = recorder, threads, frames
        self._mark, self._aim, self._look_for = mark, aim, look_for
        self._seeker = Seeker(spec.until, moments, spec.routes)
        self._watch_from = None if spec.effects_from is None else Seeker(spec.effects_from, moments)
        self._tally = None if spec.tally is None else Seeker(spec.tally, moments)
        self._patience = spec.patience
        self._began = time.thread_time()
        is_loose, is_whole = moments.now().is_loose, bool(self.goal) and moments.epoch >= spec.look_from
        self._reports_start = is_whole and not is_loose
        self.is_between_points = is_whole and is_loose
        """It must not look until the next point, for it has not seen the statement in progress begin."""
        self._found: tuple[Moment, Stop] | None = None
        self._previous: tuple[Moment, Stop] | None = None
        self._at_start: Mark | None = None
        self._earlier_goal = spec.goal
        self._checkpoint_at = min(spec.until.epoch - _LEAD, spec.look_from - 1 if spec.goal else inf)
        self._looking = False
        self.distant = self._watch_from is None
        """Nothing matters for many events yet, so most of them need no visit."""

    @property
    def seekers(self) -> list[Seeker]:
        return [seeker for seeker in (self._seeker, self._watch_from, self._tally) if seeker is not None]

    @property
    def tests_breakpoints(self) -> bool:
        return self._looking and self.goal is not None and self.goal.kind in ("step", "next", "continue")

    @property
    def wants_checkpoint(self) -> bool:
        """One a little before the destination makes the way there, and the next steps back, short."""
        return self._moments.epoch == self._checkpoint_at and self._copy.is_confined

    def begin_epoch(self) -> None:
        epoch, spec = self._moments.epoch, self._spec
        if self.distant and self._checkpoint_at - epoch <= CHORE_EVERY:
            self.distant = False
            self._aim()
        if epoch > spec.until.epoch:
            self._copy.give_up("run again, the program turned out differently, and never came to this place")
        if not (self._looking or self.is_between_points) and self.goal and epoch >= spec.look_from:
            self._looking = True
            self._look_for(self.goal)
            self._aim()
        elif any(seeker.epoch == epoch for seeker in self.seekers):
            self._aim()

    def visit(self, key: str | None, stop: PendingStop | None, event: RuntimeEvent | None) -> bool:
        """Hear of a point, and of the stop that it would cause. True if the rerun ends in a stop here."""
        arrived = self._seeker.arrived(self._moments, key)
        if self.goal is None:
            return arrived
        seconds = time.thread_time() - self._began if arrived else 0.0
        if self._at_start is None and self._reports_start:
            self._at_start = self._mark()
        if self._tally is not None:
            self._tally.arrived(self._moments, key)
        if self._watch_from is not None and self._watch_from.arrived(self._moments, key):
            self._watch_from, self._recorder.opened = None, set()
        if self.goal.kind in ("death", "fault"):
            self._report_progress(stop)
        elif self.goal.kind == "follow":
            self._follow(self.goal, stop, event)
        elif self.tests_breakpoints and not arrived:
            self._consider(self.goal, stop, event)
        if arrived:
            if self._spec.is_exact:
                self._recorder.catch_up()
            earlier, opened = self._earlier_goal or self.goal, self._recorder.opened or set()
            tally, at_end = self._tally.count if self._tally else 0, self._mark().fingerprint
            self._copy.leave(Scanned(self._found, earlier, self._at_start, at_end, opened, seconds, tally))
        if self.is_between_points:
            self.is_between_points = False
            self.begin_epoch()
        return False

    def _report_progress(self, pending: PendingStop | None) -> None:
        """From the statement in which the record ends, tell of each one, since any may be the last."""
        if pending is not None and pending.site is not None:
            self._copy.before_giving_up = self._tell_if_last  # it may have died inside a call
            self._tell_if_last()
            self._previous = self._moments.now(), make_stop(self._threads, self._frames, pending)
            self._tell_if_last()

    def _tell_if_last(self) -> None:
        tape = self._recorder.main
        if tape is not None and tape.is_at_end() and self._previous is not None:
            (moment, stop), self._previous = self._previous, None
            self._copy.tell(Passed(Mark(moment, tape.position, {}), replace(stop, reason="step", text=_LAST)))

    def _follow(self, goal: Goal, pending: PendingStop | None, event: RuntimeEvent | None) -> None:
        """The cause is the last line of `goal.thread` before it sent or woke, or before the other went on."""
        if not self._looking or self._moments.epoch >= goal.before:
            return
        if pending is not None and event is None and pending.site is not None:
            stop = make_stop(self._threads, self._frames, pending)
            if stop.thread == goal.thread:
                self._previous = self._moments.now(), replace(stop, reason="step", text=_LED_TO)
        if goal.token is None:
            self._found = self._previous
        elif (
            event
            and event.kind in ("sent", "woke")
            and getattr(event.token, "pid", event.token) == goal.token
        ):
            self._found, self._earlier_goal = self._previous, goal._replace(token=None)

    def _consider(self, goal: Goal, pending: PendingStop | None, event: RuntimeEvent | None) -> None:
        if goal.kind == "next" and event is not None and event.pid == goal.thread is not None:
            # Before a thread's first statement comes whatever started it, which may be in an earlier stretch.
            self._found, self._earlier_goal = self._previous, Goal("step")
        if pending is not None and pending.reason not in ("exception", "deadlock"):
            self._patience -= 1
            if self._patience < 0:
                self._copy.leave(Crowded())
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
        if (
            frame is None
            or (stop.thread or _SCRIPT) != (goal.thread or _SCRIPT)
            or code_key(frame.f_code) not in goal.frames
        ):
            return False
        path = tuple(code_key(shown.frame.f_code) for shown in reversed(self._frames.of(self._threads.top())))
        # A failure's frames go on beneath its thread's, into the code that waited for it.
        first = goal.frames.index(path[0]) if goal.thread and path and path[0] in goal.frames else 0
        return path == goal.frames[first : first + len(path)]

    def changed(self, change: PendingStop, moment: Moment, writer: Stop) -> None:
        """A watched value has changed: going back stops before the write."""
        text = change.text.replace(" changed ", " is about to change ", 1)
        self._found = moment, replace(writer, text=text, **change.fields)
