"""The agent's part in going back: taking checkpoints, being one, and repeating what the user typed."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress

from ...protocol import Answer, Edit, Errand, Fingerprint, Goal, Moment
from ...records import CommandError, Focus, Frame
from ...runtimes.base import Event
from ...timeline_reader import TimelineReader
from ..inspection.evaluation import Evaluator
from ..inspection.frames import FrameTable
from ..inspection.snippets import prepare
from ..inspection.threads import ThreadTable
from ..output import OutputRelay
from ..server import Server
from ..stepping import plans
from ..stepping.breakpoints import BreakpointTester
from ..stepping.pending_stop import PendingStop
from ..stepping.stepper import Stepper
from ..stepping.watchpoints import Watchpoints
from ..tracing.codemap import CodeMap, code_key
from .checkpoints import Checkpoints
from .effects import Guard
from .fingerprints import fingerprint
from .moments import MomentCounter, Seeker
from .rerun import Rerun


class Rewinder:
    def __init__(
        self,
        server: Server,
        moments: MomentCounter,
        reader: TimelineReader,
        output: OutputRelay,
        codemap: CodeMap,
        threads: ThreadTable,
        frames: FrameTable,
        evaluator: Evaluator,
        stepper: Stepper,
        breakpoints: BreakpointTester,
        watchpoints: Watchpoints,
        aim: Callable[[], None],
    ) -> None:
        self._server, self._moments, self._reader, self._output = server, moments, reader, output
        self._codemap, self._threads, self._frames, self._evaluator = codemap, threads, frames, evaluator
        self._stepper, self._breakpoints, self._watchpoints, self._aim = (
            stepper,
            breakpoints,
            watchpoints,
            aim,
        )
        self.checkpoints = Checkpoints()
        self.rerun: Rerun | None = None
        self.awaited: list[tuple[Seeker, Edit]] = []
        """Edits that this execution has yet to pass."""
        self._edits_known = 0
        self._guard = Guard()
        self._standard: list[int] = []

    @property
    def _obstacle(self) -> str:
        return next(filter(None, (runtime.obstacle for runtime in self._threads.runtimes)), "")

    @property
    def _is_possible(self) -> bool:
        return self._server.connection.can_branch and not self._obstacle

    # Requests

    def present(self) -> tuple[Moment, Fingerprint]:
        if self._obstacle:
            raise CommandError(self._obstacle)
        return self._moments.now(), self._fingerprint() if self._moments.exact else {}

    def written(self) -> int:
        return self._output.written

    def goal(self, kind: str, focus: Focus) -> Goal:
        frames = self._frames.at(focus)[focus.frame + (kind == "finish") :]
        if kind == "continue":
            return Goal("continue")
        if kind == "step" or (focus.thread is None and not frames):
            return Goal("step", focus.node)
        path = tuple(code_key(shown.frame.f_code) for shown in reversed(frames))
        return Goal("next", focus.node, focus.thread, path)

    def _fingerprint(self) -> Fingerprint:
        return fingerprint(self._threads, self._frames, self._output)

    def record_edit(self, focus: Focus, text: str) -> Edit | None:
        if not self._is_possible:
            return None
        self._edits_known += 1
        abandons = None
        if not prepare(text).is_expression:
            abandons, self.awaited = tuple(edit.number for _, edit in self.awaited), []
        return Edit(self._edits_known, self._moments.now(), focus, text, abandons)

    # At each point

    @property
    def seeking(self) -> bool:
        """Whether a moment is being sought in this epoch, so that every point must be counted."""
        awaited = (seeker.epoch for seeker, _ in self.awaited)
        return (self.rerun is not None and self.rerun.seeking) or self._moments.epoch in awaited

    @property
    def has_chores(self) -> bool:
        return self.rerun is not None or self.wants_checkpoint

    @property
    def wants_checkpoint(self) -> bool:
        """At this event. One as main starts puts the effects of imports and set-up behind every step back."""
        rerun = self.rerun
        return (
            self.checkpoints.due or self._moments.epoch == 1 or (rerun is not None and rerun.wants_checkpoint)
        )

    def is_worth_checkpoint(self, stop: PendingStop | None, is_milestone: bool) -> bool:
        if stop is None or stop.handoff is not None:
            return is_milestone
        is_notable = stop.reason not in plans.STEP_REASONS or self.checkpoints.due
        return stop.reason != "interrupt" and (is_milestone or is_notable)

    def visit(
        self, key: str | None, stop: PendingStop | None, here: PendingStop, event: Event | None
    ) -> PendingStop | None:
        """The stop to make at a point: on an errand, none until it arrives."""
        for entry in [entry for entry in self.awaited if entry[0].arrived(self._moments, key)]:
            self.awaited.remove(entry)
            self._repeat(entry[1])
        if self.rerun is None:
            return stop
        return self._arrive(here) if self.rerun.visit(key, stop, event) else None

    def _repeat(self, edit: Edit) -> None:
        with suppress(CommandError):  # as it failed the first time
            shown, node = self._frames.selected(edit.focus), self._threads.node(edit.focus.node)
            self._evaluator.run(edit.text, shown, node)
        self._watchpoints.settle()

    # Checkpoints and errands

    def checkpoint(self) -> bool:
        """Leave a checkpoint at this point. True in a revived copy, which has been given its errand."""
        server, rerun = self._server, self.rerun
        scanning = rerun is not None and rerun.goal is not None and not rerun.wants_checkpoint
        if not (self._is_possible and self._stepper.settings.history and self._moments.exact) or scanning:
            return False
        if not self.checkpoints.possible():
            return False
        self._output.flush()
        moment = self._moments.hop()
        refuse, self._guard.refuse = self._guard.refuse, None
        # Before the fork, so that the engine hears of it before any later stop.
        connection = server.connection.branch()
        if not self.checkpoints.fork():
            connection.close()
            self._guard.refuse = refuse
            return False
        server.reconnect(connection, "checkpoint", 0, moment)
        while server.serve()[0] != "revive" or not self.checkpoints.fork():
            server.send(Answer(None))
        server.reconnect(server.connection.branch(), "revived")
        _, errand = server.serve()
        self._begin(errand)
        return True

    def _begin(self, errand: Errand) -> None:
        stepper, moments = self._stepper, self._moments
        new = [edit for edit in errand.edits if edit.number > self._edits_known]
        self.awaited = [(seeker, edit) for seeker, edit in self.awaited if edit in errand.edits]
        self.awaited += [(Seeker(edit.moment, moments), edit) for edit in new]
        self._edits_known = max([self._edits_known, *(edit.number for edit in new)])
        self.rerun = Rerun(
            errand,
            self._server,
            moments,
            self._threads,
            self._frames,
            self._fingerprint,
            self._aim,
            self._look_for,
        )
        stepper.asked, stepper.settings.on_message = None, "ask"
        if not self._standard:
            self._standard = [os.dup(descriptor) for descriptor in range(3)]
            self.checkpoints.allow_descriptors(3)
        # No audit event tells of a raw read, so standard input is put out of reach too.
        with open(os.devnull, "r+b") as nowhere:
            for descriptor in range(stepper.settings.repeat_effects, 3):
                os.dup2(nowhere.fileno(), descriptor)
        self._set_mode(in_past=True)
        if not stepper.settings.repeat_effects:
            self._guard.arm(self._refuse_effect)
        self.rerun.begin_epoch()

    def _set_mode(self, in_past: bool) -> None:
        self._stepper.plan = plans.Plan()
        self._output.muted, self._breakpoints.counting = in_past, not in_past
        for runtime in self._threads.runtimes:
            runtime.skip_waits(in_past)

    def _look_for(self, goal: Goal) -> None:
        if goal.kind in ("step", "next"):
            self._stepper.plan = plans.Step(self._stepper, None)
        self._watchpoints.settle()

    def _refuse_effect(self, words: str) -> None:
        assert self.rerun is not None
        place = self._codemap.caller(1)
        where = "" if place is None else " at {0.file}:{0.line}".format(Frame(*place))
        self.rerun.give_up(
            f"the stretch that would run again {words}{where}. To do that again, `set repeat-effects on`"
        )

    def _arrive(self, here: PendingStop) -> PendingStop:
        """The errand is over, and this process is now the program."""
        self.rerun = self._guard.refuse = None
        self._set_mode(in_past=False)
        self._breakpoints.hits.clear()
        self._reader.story()
        for descriptor, saved in enumerate(self._standard):
            os.dup2(saved, descriptor)
        if here.reason == "history":
            latest = [each for each in self._reader.latest(1) if each.index == self._moments.epoch]
            here.text = "This is the beginning of the history."
            for happening in latest:
                here.text = f"Back at event {happening.index}: {happening.text}."
        return here
