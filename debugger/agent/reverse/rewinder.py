"""The agent's part in going back: taking checkpoints, being one, and repeating what the user typed."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress

from ...boundary import shared_memory
from ...boundary.recorder import Recorder
from ...protocol import (
    LOOSE,
    Answer,
    Edit,
    Goal,
    Hello,
    HistoryEnded,
    Intervention,
    Mark,
    Moment,
    RerunSpec,
    Returned,
)
from ...records import CommandError, Focus
from ...runtimes.base import RuntimeEvent
from ...timeline_reader import TimelineReader
from ..inspection.evaluation import Evaluator
from ..inspection.frames import FrameTable
from ..inspection.snippets import prepare
from ..inspection.threads import ThreadTable
from ..server import Server
from ..stepping import plans
from ..stepping.breakpoints import BreakpointTester
from ..stepping.pending_stop import PendingStop
from ..stepping.stepper import Stepper
from ..stepping.stop_records import make_stop
from ..stepping.watchpoints import Watchpoints
from .checkpoints import Checkpoints
from .copy import Copy
from .fingerprints import fingerprint
from .goals import Goals
from .moments import MomentCounter, Seeker
from .rerun import Rerun


class Rewinder:
    intervene: Callable[[Intervention], object]

    def __init__(
        self,
        server: Server,
        moments: MomentCounter,
        recorder: Recorder,
        checkpoints: Checkpoints,
        copy: Copy,
        goals: Goals,
        reader: TimelineReader,
        threads: ThreadTable,
        frames: FrameTable,
        evaluator: Evaluator,
        stepper: Stepper,
        breakpoints: BreakpointTester,
        watchpoints: Watchpoints,
        aim: Callable[[], None],
    ) -> None:
        self._server, self._moments, self._recorder, self._reader = server, moments, recorder, reader
        self._checkpoints, self._copy, self._goals = checkpoints, copy, goals
        self._threads, self._frames, self._evaluator, self._stepper = threads, frames, evaluator, stepper
        self._breakpoints, self._watchpoints, self._aim = breakpoints, watchpoints, aim
        self.rerun: Rerun | None = None
        self.awaited: list[tuple[Seeker, Edit]] = []
        """Edits that this execution has yet to pass."""
        self.horizon: Seeker | None = None
        """In a copy: where the history ends."""
        self.has_controlled_node = False
        self._edits_known = 0
        self._untouched: Mark | None = None
        """In a copy: how it stood before something was called at the prompt."""

    @property
    def _obstacle(self) -> str:
        obstacles = self._recorder.obstacle, *(runtime.obstacle for runtime in self._threads.runtimes)
        return next(filter(None, obstacles), "")

    @property
    def _is_possible(self) -> bool:
        return self._recorder.main is not None and not self._obstacle

    # Requests

    def mark(self) -> Mark:
        if self._obstacle:
            raise CommandError(self._obstacle)
        if self._recorder.main is None:
            raise CommandError("this run has no history: `set history on`, and run it again")
        if not self._moments.is_counted():
            raise CommandError("cannot go back from a stop in another OS thread")
        found = fingerprint(self._threads, self._frames) if self._moments.exact else {}
        return self._untouched or Mark(self._moments.now(), self._recorder.main.position, found)

    def is_touched(self) -> bool:
        return self._untouched is not None

    def is_statement(self, text: str) -> bool:
        return not prepare(text).is_expression

    def record_edit(self, focus: Focus, text: str, remember: bool) -> Edit | None:
        """Something that may change the program is about to be evaluated."""
        if self._recorder.is_replaying:
            self._untouched = self.mark()
            return None
        edit = self._new_edit(focus, text, self.is_statement(text)) if remember else None
        self._copy.is_editing = edit is not None
        return edit

    def record_intervention(self, intervention: Intervention) -> Edit | None:
        edit = self._new_edit(Focus(), str(intervention), True)
        return edit and edit._replace(intervention=intervention)

    def _new_edit(self, focus: Focus, text: str, is_change: bool) -> Edit | None:
        if not self._is_possible:
            return None
        if not (self._moments.exact and self._moments.is_counted()):
            if is_change:
                self._recorder.gap(
                    f"`{text}` was typed at no exact place in the history", self._recorder.main
                )
            return None
        self._edits_known += 1
        abandons = None
        if is_change:
            abandons, self.awaited = tuple(edit.number for _, edit in self.awaited), []
        return Edit(self._edits_known, self._moments.now(), focus, text, abandons)

    # At each point

    @property
    def sought(self) -> frozenset[str] | None:
        """If a moment is being sought in this epoch: the keys of the points that must be counted."""
        keys = [seeker.keys for seeker in self._seekers()]
        return frozenset().union(*keys) if keys else None

    def _seekers(self) -> list[Seeker]:
        """Those of this epoch."""
        seekers = [self.horizon, *(seeker for seeker, _ in self.awaited)]
        seekers += [] if self.rerun is None else self.rerun.seekers
        return [seeker for seeker in seekers if seeker is not None and seeker.epoch == self._moments.epoch]

    @property
    def has_chores(self) -> bool:
        return self.rerun is not None or self.wants_checkpoint

    @property
    def wants_checkpoint(self) -> bool:
        """At this event. One as main starts keeps imports and set-up out of the stretch that runs again."""
        if self._recorder.is_replaying:
            return self.rerun is not None and self.rerun.wants_checkpoint
        return self._is_possible and (self._checkpoints.due or self._moments.is_at_first_event)

    def is_worth_checkpoint(self, stop: PendingStop | None, is_milestone: bool) -> bool:
        if self._recorder.is_replaying:  # only an epoch has the same name in every execution
            return is_milestone and self.wants_checkpoint and not self._moments.now().hops
        if stop is None or stop.handoff is not None:
            return is_milestone
        is_notable = stop.reason not in plans.STEP_REASONS or self._checkpoints.due
        return stop.reason != "interrupt" and (is_milestone or is_notable)

    def begin_epoch(self) -> None:
        if self.rerun is not None:
            self.rerun.begin_epoch()
        elif self.horizon is not None and self._moments.epoch > self.horizon.epoch:
            self._copy.give_up("run again, the program turned out differently, and never came to the present")

    def visit(
        self, key: str | None, stop: PendingStop | None, here: PendingStop, event: RuntimeEvent | None
    ) -> PendingStop | None:
        """The stop to make at a point: in a rerun, none until it arrives."""
        if not self._moments.is_counted():
            return None if self._recorder.is_replaying else stop
        for entry in [entry for entry in self.awaited if entry[0].arrived(self._moments, key)]:
            self.awaited.remove(entry)
            self._repeat(entry[1])
        is_present = self.horizon is not None and self.horizon.arrived(self._moments, key)
        if self.rerun is not None:
            if not self.rerun.visit(key, stop, event):
                if stop is not None and self._stepper.settings.on_message == "next":
                    self._step_again(stop)
                return None
            stop = self._arrive(here)
        if is_present:
            record = None if stop is None else make_stop(self._threads, self._frames, stop)
            self._copy.leave(Returned(record, self._goals.rest_of(self._stepper.plan)))
        return stop

    def _step_again(self, passed: PendingStop) -> None:
        """Where a standing answer has changed the plan, the user would stop and type `step` once more."""
        stepper, goal = self._stepper, None if self.rerun is None else self.rerun.goal
        if stepper.plan.stepping and goal is not None:
            stepper.last_stepped = (
                make_stop(self._threads, self._frames, passed).thread or stepper.last_stepped
            )
            node = None if goal.node is None else self._threads.node(goal.node)
            stepper.switch(plans.Step(stepper, node if node and (node.stack() or node.heap()) else None))

    def _repeat(self, edit: Edit) -> None:
        self._copy.is_editing = True
        with suppress(CommandError):  # as it failed the first time
            if edit.intervention is not None:
                self.intervene(edit.intervention)
                self.has_controlled_node = True
            else:
                shown, node = self._frames.selected(edit.focus), self._threads.node(edit.focus.node)
                self._evaluator.run(edit.text, shown, node)
        self._copy.is_editing = False
        self._watchpoints.settle()

    def end_history(self) -> None:
        """The program is about to end, here."""
        if self._is_possible and self._moments.is_counted() and not self._recorder.is_replaying:
            with suppress(Exception):  # an odd object must not spoil its exit
                self._server.send(HistoryEnded(self.mark()))

    # Checkpoints and reruns

    def on_tick(self) -> bool:
        """Leave a loose checkpoint, in a signal handler. True in a revived copy."""
        self._checkpoints.wind()  # in case none can be taken
        is_wanted = self._recorder.is_replaying or self._checkpoints.is_affordable
        return is_wanted and self.checkpoint(is_loose=True)

    def _introduction(self, position: int, is_loose: bool) -> Hello:
        moments = self._moments
        hello = Hello("checkpoint", 0, None, position, self._copy.is_confined, self._checkpoints.taken)
        if not is_loose:
            return hello._replace(moment=moments.hop())
        return hello._replace(
            moment=Moment(moments.epoch, (*moments.hops, (LOOSE, time.monotonic_ns()))),
            routes=tuple((seeker.moment, seeker.rest) for seeker in self._seekers()),
            passed=tuple(moments.counts.items()),
        )

    def checkpoint(self, is_loose: bool = False) -> bool:
        """Leave a checkpoint at this point. True in a revived copy, which has been given its rerun."""
        server, moments, tape = self._server, self._moments, self._recorder.main
        if not (self._is_possible and self._stepper.settings.history and moments.exact):
            return False
        if tape is None or not moments.is_counted() or not self._checkpoints.possible():
            return False
        try:
            # Before the fork, so that the engine hears of it before any later stop.
            connection = server.connection.branch()
        except OSError:  # the program has no descriptor to spare
            return False
        connection.introduce(hello := self._introduction(tape.position, is_loose))
        began = time.monotonic()
        if not self._checkpoints.take(
            [*connection.descriptors(), *server.connection.descriptors()], is_loose
        ):
            connection.close()
            return False
        server.connection.close()
        server.connection = connection
        assert hello.moment is not None
        moments.begin_at(hello.moment)
        while True:
            _, revival = server.serve()
            if self._checkpoints.revive():
                break
            server.send(Answer(None))
        if not revival.is_successor:
            shared_memory.make_read_only(tape.memory)
        self._copy.connect(revival)
        self._reader.discount(time.monotonic() - began)
        _, spec = server.serve()
        self._begin(spec)
        return True

    def _begin(self, spec: RerunSpec) -> None:
        moments, recorder = self._moments, self._recorder
        new = [edit for edit in spec.edits if edit.number > self._edits_known]
        self.awaited = [(seeker, edit) for seeker, edit in self.awaited if edit in spec.edits]
        self.awaited += [(Seeker(edit.moment, moments, spec.routes), edit) for edit in new]
        self._edits_known = max([self._edits_known, *(edit.number for edit in new)])
        self.horizon = None if spec.horizon is None else Seeker(spec.horizon, moments, spec.routes)
        assert recorder.main is not None
        recorder.main.end, recorder.opened = spec.end, None
        self.rerun = Rerun(
            spec, self._copy, recorder, moments, self._threads, self._frames, self.mark, self._aim,
            self._look_for,
        )  # fmt: skip
        self._stepper.asked, self._stepper.plan = None, plans.Plan()
        self._breakpoints.counting = False
        self.rerun.begin_epoch()
        self._checkpoints.spread(spec.seconds)

    def _look_for(self, goal: Goal) -> None:
        if goal.kind not in ("continue", "nothing"):
            self._stepper.plan = step = plans.Step(self._stepper, None)
            # What started a thread may be any statement. Once it is there, only its own frames matter.
            if (
                goal.kind == "next"
                and goal.frames
                and (goal.thread is None or self._threads.find(goal.thread))
            ):
                step.everywhere, step.code_keys = False, frozenset(goal.frames)
        if goal.kind != "step":  # only `step` passes over what a standing answer skips
            self._stepper.settings.on_message = (
                "ask" if self._stepper.settings.on_message == "ask" else "step"
            )
        self._watchpoints.settle()

    def _arrive(self, here: PendingStop) -> PendingStop:
        """The rerun is over, and this process shows the past."""
        self.rerun, self._stepper.plan = None, plans.Plan()
        self._breakpoints.counting = True
        self._breakpoints.hits.clear()
        self._reader.story()
        if here.reason == "history":
            here.text = "This is the beginning of the history."
            for happening in self._reader.latest(1) if not self._moments.now().hops else ():
                here.text = f"Back at event {happening.index}: {happening.text}."
        return here
