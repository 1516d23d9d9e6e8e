"""What a revived checkpoint does: run the past again, to look for a place or to stop at it."""

from __future__ import annotations

import os
from dataclasses import replace
from math import inf
from typing import TYPE_CHECKING, NoReturn

from ....scheduler import events, view
from ....scheduler.remote.message import Message
from ...protocol import Errand, Fingerprint, Goal, Moment, Scanned, Strayed
from ...records import Focus, Stop
from ..inspection.frames import World, label, label_of
from ..stepping import plans
from ..stepping.pending_stop import Halt
from ..tracing.codemap import code_key
from .fingerprints import fingerprint
from .moments import CHORE_EVERY, Seeker

if TYPE_CHECKING:
    from ..agent import Agent

_LEAD = 64


def make_goal(world: World, kind: str, focus: Focus) -> Goal:
    frames = world.at(focus)[focus.frame + (kind == "finish") :]
    if kind == "continue":
        return Goal("continue")
    if kind == "step" or (focus.thread is None and not frames):
        return Goal("step", focus.node)
    return Goal(
        "next", focus.node, focus.thread, tuple(code_key(shown.frame.f_code) for shown in reversed(frames))
    )


def _starts(event: events.Event | None) -> str | None:
    """The thread that an event starts on its creator's node, or asks another node to start."""
    if isinstance(event, events.Sent) and event.message.kind in ("future", "spawn"):
        return label(event.message.dest, event.message.target[0])
    if isinstance(event, events.Started) and not isinstance(event.by, Message):
        return label_of(event.thread)
    return None


class Runner:
    """Takes the place of the user while an errand lasts: no halt stops the program, but some are noted."""

    def __init__(self, agent: Agent, errand: Errand) -> None:
        self._agent, self._errand, self.goal = agent, errand, errand.goal
        self._seeker = Seeker(errand.until, agent.clock)
        self._found: tuple[Moment, Stop] | None = None
        self._previous: tuple[Moment, Stop] | None = None
        self._at_start: Fingerprint | None = None
        self._earlier_goal = errand.goal
        self._checkpoint_at = min(errand.until.epoch - _LEAD, errand.look_from - 1 if errand.goal else inf)
        self.looking = False
        self.distant = True
        """Nothing matters for many events yet, so most of them need no visit."""

    @property
    def everywhere(self) -> bool:
        return self._agent.clock.epoch == self._errand.until.epoch

    @property
    def wants_checkpoint(self) -> bool:
        """One a little before the destination makes the way there, and the next steps back, short."""
        return self._agent.clock.epoch == self._checkpoint_at

    def begin_epoch(self) -> None:
        agent, errand = self._agent, self._errand
        if self.distant and self._checkpoint_at - agent.clock.epoch <= CHORE_EVERY:
            self.distant = False
            agent.aim()
        if agent.clock.epoch > errand.until.epoch:
            self.give_up("run again, the program turned out differently, and never came to this place")
        if not self.looking and self.goal is not None and agent.clock.epoch >= errand.look_from:
            self.looking = True
            if self.goal.kind in ("step", "next"):
                agent.stepper.plan = plans.Step(agent.stepper, None)
            agent.watches.settle()
            agent.aim()
        elif self.everywhere:
            agent.aim()

    def visit(self, key: str | None, halt: Halt | None, event: events.Event | None) -> bool:
        """Hear of a point, and of the halt that it would cause. True if the errand ends in a stop here."""
        arrived = self._seeker.arrived(self._agent.clock, key)
        if self.goal is None:
            return arrived
        if self._at_start is None:
            self._at_start = fingerprint(self._agent)
        if self.looking and self.goal.kind != "nothing" and not arrived:
            self._consider(halt, event)
        if arrived:
            self._agent.wire.send(
                Scanned(
                    self._found, self._earlier_goal or self.goal, self._at_start, fingerprint(self._agent)
                )
            )
            os._exit(0)
        return False

    def _consider(self, halt: Halt | None, event: events.Event | None) -> None:
        agent, goal = self._agent, self.goal
        assert goal is not None
        if goal.kind == "next" and _starts(event) == goal.thread is not None:
            # Before a thread's first statement comes whatever started it, which may be in an earlier stretch.
            self._found, self._earlier_goal = self._previous, Goal("step")
        if halt is not None and halt.reason not in ("exception", "deadlock"):
            self._previous = agent.clock.now(), agent.make_stop(halt)
            if self._matches(halt, self._previous[1], goal):
                self._found = self._previous

    def _matches(self, halt: Halt, stop: Stop, goal: Goal) -> bool:
        world = self._agent.world
        if halt.reason in ("breakpoint", "catch"):
            return True
        if goal.kind == "step":
            node = None if goal.node is None else world.node(goal.node)
            return stop.node == goal.node or node is None or not (view.stack(node) or view.heap(node))
        if halt.frame is None or stop.thread != goal.thread or code_key(halt.frame.f_code) not in goal.frames:
            return False
        path = tuple(code_key(shown.frame.f_code) for shown in reversed(world.frames(world.top())))
        return path == goal.frames[: len(path)]

    def changed(self, halt: Halt, moment: Moment, writer: Stop) -> None:
        """A watched value has changed: going back stops before the write."""
        if self.goal is not None and self.goal.kind != "nothing":
            text = halt.text.replace(" changed ", " is about to change ", 1)
            self._found = moment, replace(writer, reason="watch", text=text, **halt.fields)

    def refuse_effect(self, words: str) -> None:
        place = self._agent.codemap.caller(1)
        where = f" at {place[1]}:{place[2]}" if place else ""
        self.give_up(
            f"the stretch that would run again {words}{where}. To do that again, `set repeat-effects on`"
        )

    def give_up(self, text: str) -> NoReturn:
        self._agent.wire.send(Strayed(text))
        os._exit(0)
