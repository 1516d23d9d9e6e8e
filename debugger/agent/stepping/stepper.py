"""Holds the present plan, and turns the engine's motions into plans."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from ...protocol import Motion, Settings
from ...records import CommandError, Focus, MessageInfo
from ...runtimes.base import RuntimeEvent
from .. import signals
from ..inspection.frames import FrameTable
from ..inspection.threads import ThreadTable
from . import plans
from .pending_stop import PendingStop

_IN_FRAMES = {"next": plans.Next, "until": plans.Until, "advance": plans.Advance, "finish": plans.Finish}


class Stepper:
    """`aim` is called when the plan changes while the program runs."""

    def __init__(
        self, threads: ThreadTable, frames: FrameTable, show: Callable[[object], str], aim: Callable[[], None]
    ) -> None:
        self.threads, self.frames = threads, frames
        self._show, self._aim = show, aim
        self.settings = Settings()
        self.plan = plans.Plan()
        self.last_stepped: str | None = None
        self.asked: MessageInfo | None = None
        """The message that the present stop asks about."""

    def show(self, value: object) -> str:
        return self._show(value)

    def check_motion(self, motion: Motion) -> bool:
        """A request. False if the selected node was another agent's, which has died."""
        assert motion.focus is not None
        if not self._speaks_for(motion.focus.node):
            return False
        if motion.kind in ("finish", "until", "advance") and self.frames.selected(motion.focus) is None:
            raise CommandError(f"`{motion.kind}` needs a frame: select a thread with `thread PID`")
        return True

    def _speaks_for(self, index: int) -> bool:
        runtimes = self.threads.runtimes
        return self.threads.node(index) is not None or all(each.speaks_for(index) for each in runtimes)

    def take_up(self, motion: Motion) -> PendingStop | None:
        """Make the plan for a motion. The caller aims the tracer."""
        asked, self.asked = self.asked, None
        if motion.kind == "enter":
            self.plan = plans.Await(self, motion.message)
        elif motion.kind == "start":
            self.plan = plans.StartScript(motion.places[0].path) if motion.places else plans.Start(self)
        elif motion.kind == "continue" or (motion.focus and not self._speaks_for(motion.focus.node)):
            self.plan = plans.Plan()
        elif motion.focus is None:
            self.plan = plans.Step(self, None)
        else:
            return self._take_up_at(motion, motion.focus, asked)
        return None

    def _take_up_at(self, motion: Motion, focus: Focus, asked: MessageInfo | None) -> PendingStop | None:
        node, thread = self.threads.node(focus.node), self.threads.find(focus.thread)
        answers = asked is not None and asked.dest == focus.node and focus.thread == self.threads.top_pid()
        if asked is not None and answers and motion.kind == "next":
            self.plan = plans.Skip(self, asked, self.plan if self.plan.stepping else plans.Step(self, node))
            return None
        if thread is not None:
            self.last_stepped = thread.pid
        alive = focus.thread is None or (thread is not None and thread.state() != "ended")
        frames = self.frames.at(focus)[focus.frame :] if alive and motion.kind in _IN_FRAMES else []
        if frames:
            self.plan = _IN_FRAMES[motion.kind](self, thread, frames)
            self.plan.places = frozenset((place.path, place.line) for place in motion.places)
            return None
        self.plan = step = plans.Step(self, node, motion.kind == "follow")
        if node is None and focus.node == 0:  # a script that has yet to use a runtime
            step.os_thread = signals.main_os_thread
        return None if answers else step.widen(None)

    def stopped(self, pid: str | None) -> None:
        """The plan has come to its end."""
        self.plan = plans.Plan()
        self.last_stepped = pid or self.last_stepped

    def switch(self, plan: plans.Plan, event: RuntimeEvent | None = None) -> PendingStop | None:
        """Change plan, and tell the new one of the event that caused it."""
        self.plan = plan
        self._aim()
        return None if event is None else plan.event(event)

    def ask(self, event: RuntimeEvent) -> PendingStop | None:
        """A message is about to interrupt the plan: ask the user, or give the standing answer."""
        assert event.message is not None
        if not event.step_text:
            return None
        if self.settings.on_message == "ask":
            return plans.question(event.message)
        if self.settings.on_message == "next":
            return self.switch(plans.Skip(self, event.message, self.plan))
        return None if isinstance(self.plan, plans.Step) else self.switch(plans.Step(self, event.node))

    def follow(self, token: Hashable) -> PendingStop | None:
        self.switch(plans.Await(self, token))
        return self.hand_off(Motion("enter", message=token)) if isinstance(token, str) else None

    def hand_off(self, motion: Motion) -> PendingStop | None:
        """Have the agents of other processes take up a motion, before anything can reach them."""
        return PendingStop("step", "", handoff=motion) if self.threads.agents > 1 else None
