"""Holds the present plan, and turns the engine's motions into plans."""

from __future__ import annotations

from collections.abc import Callable

from ....scheduler import events, view
from ....scheduler.kernel.thread import Thread
from ....scheduler.remote.message import Message
from ...protocol import Motion, Settings
from ...records import CommandError
from ..inspection.frames import World
from ..timeline_text import message_id
from . import plans
from .pending_stop import Halt

_IN_FRAMES = {"next": plans.Next, "until": plans.Until, "advance": plans.Advance, "finish": plans.Finish}


class Stepper:
    def __init__(self, world: World, show: Callable[[object], str], aim: Callable[[], None]) -> None:
        self.world = world
        self.show = show
        self._aim = aim
        self.settings = Settings()
        self.plan = plans.Plan(self)
        self.last_stepped: Thread | None = None
        self.asked: Message | None = None
        """The message that the present stop asks about."""

    def check(self, motion: Motion) -> None:
        assert motion.focus is not None
        if motion.kind in ("finish", "until", "advance") and self.world.selected(motion.focus) is None:
            raise CommandError(f"`{motion.kind}` needs a frame: select a thread with `thread PID`")

    def take_up(self, motion: Motion) -> Halt | None:
        """Make the plan for a motion. The caller aims the tracer."""
        asked, self.asked = self.asked, None
        focus = motion.focus
        node = None if focus is None else self.world.node(focus.node)
        if motion.kind == "enter":
            assert motion.message is not None
            self.plan = plans.Await(self, motion.message)
        elif motion.kind == "start":
            self.plan = plans.Start(self)
        elif motion.kind == "continue" or (
            focus is not None and node is None and not self._is_home(focus.node)
        ):
            self.plan = plans.Plan(self)
        elif focus is None:
            self.plan = plans.Step(self, None)
        else:
            thread = self.world.find(focus.thread)
            answers = asked is not None and asked.dest == focus.node and thread is self.world.top()
            if asked is not None and answers and motion.kind == "next":
                interrupted = self.plan if self.plan.stepping else plans.Step(self, node)
                self.plan = plans.Skip(self, asked, interrupted)
                return None
            if thread is not None:
                self.last_stepped = thread
            alive = focus.thread is None or (thread is not None and view.state(thread) != "ended")
            frames = self.world.at(focus)[focus.frame :] if alive and motion.kind in _IN_FRAMES else []
            if frames:
                self.plan = _IN_FRAMES[motion.kind](self, thread, frames)
                self.plan.places = frozenset((place.path, place.line) for place in motion.places)
            else:
                self.plan = step = plans.Step(self, node, follow=motion.kind == "follow")
                return None if answers else step.widen(None)
        return None

    def stopped(self, thread: Thread | None) -> None:
        """The plan has come to its end."""
        self.plan = plans.Plan(self)
        if thread is not None:
            self.last_stepped = thread

    def _is_home(self, index: int) -> bool:
        """Whether this agent speaks for a node that does not exist now: before `run`, or when it is lost."""
        anchor = self.world.anchor
        return anchor is None or (anchor.index == 0 and index == 0) or view.transport_name(anchor) == "sim"

    def switch(self, plan: plans.Plan, event: events.Event | None = None) -> Halt | None:
        """Change plan, and tell the new one of the event that caused it."""
        self.plan = plan
        self._aim()
        return None if event is None else plan.event(event)

    def ask(self, message: Message) -> Halt | None:
        """A message is about to interrupt the plan: ask the user, or give the standing answer."""
        if self.world.anchor is not None and view.is_ending(self.world.anchor):
            return None  # only word of the last kills is left
        if self.settings.on_message == "ask":
            return plans.question(message)
        if self.settings.on_message == "next":
            return self.switch(plans.Skip(self, message, self.plan))
        if isinstance(self.plan, plans.Step):
            return None
        return self.switch(plans.Step(self, self.world.node(message.dest)))

    def follow(self, message: Message) -> Halt | None:
        self.switch(plans.Await(self, message_id(message)))
        return self.hand_off(Motion("enter", message=message_id(message)))

    def hand_off(self, motion: Motion) -> Halt | None:
        """Have the agents of real nodes take up a motion, before anything can reach them."""
        anchor = self.world.anchor
        return (
            None
            if anchor is None or view.transport_name(anchor) == "sim"
            else Halt("step", "", handoff=motion)
        )
