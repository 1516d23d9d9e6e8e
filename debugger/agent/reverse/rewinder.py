"""The agent's part in going back: taking checkpoints, being one, and repeating what the user typed."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from ....scheduler import control
from ...protocol import Answer, Edit, Errand
from ...records import CommandError, Focus
from ..inspection.evaluation import prepare
from ..stepping import plans
from .checkpoints import Checkpoints
from .effects import Guard
from .moments import Seeker
from .rerun import Runner

if TYPE_CHECKING:
    from ..agent import Agent


class Past:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self.checkpoints = Checkpoints()
        self.possible = agent.wire.can_branch
        self.obstacle = ""
        self.runner: Runner | None = None
        self.awaited: list[tuple[Seeker, Edit]] = []
        """Edits that this execution has yet to pass."""
        self._edits_known = 0
        self._guard = Guard()
        self._standard: list[int] = []

    @property
    def everywhere(self) -> bool:
        """Whether a moment is being sought in this epoch, so that every point must be counted."""
        epoch = self._agent.clock.epoch
        return (self.runner is not None and self.runner.everywhere) or any(
            s.epoch == epoch for s, _ in self.awaited
        )

    def forbid(self, obstacle: str) -> None:
        """Something has happened that a second execution would not repeat."""
        self.possible, self.obstacle = False, obstacle

    def record(self, focus: Focus, text: str) -> Edit | None:
        if not self.possible:
            return None
        self._edits_known += 1
        abandons = None
        if not prepare(text).is_expression:
            abandons, self.awaited = tuple(edit.number for _, edit in self.awaited), []
        return Edit(self._edits_known, self._agent.clock.now(), focus, text, abandons)

    def repeat_edits(self, key: str | None) -> None:
        agent = self._agent
        for entry in [entry for entry in self.awaited if entry[0].arrived(agent.clock, key)]:
            self.awaited.remove(entry)
            focus = entry[1].focus
            with suppress(CommandError):  # as it failed the first time
                agent.evaluator.run(
                    prepare(entry[1].text), agent.world.selected(focus), agent.world.node(focus.node)
                )
            agent.watches.settle()

    def checkpoint(self) -> bool:
        """Leave a checkpoint at this point. True in a revived copy, which has been given its errand."""
        agent = self._agent
        runner = self.runner
        scanning = runner is not None and runner.goal is not None and not runner.wants_checkpoint
        if not (self.possible and agent.stepper.settings.history and agent.clock.exact) or scanning:
            return False
        if not self.checkpoints.possible():
            return False
        agent.streams.flush()
        moment = agent.clock.hop()
        refuse, self._guard.refuse = self._guard.refuse, None
        wire = agent.wire.branch()  # before the fork, so that the engine hears of it before any later stop
        if not self.checkpoints.fork():
            wire.close()
            self._guard.refuse = refuse
            return False
        agent.reconnect(wire, "checkpoint", 0, moment)
        while agent.serve()[0] != "revive" or not self.checkpoints.fork():
            agent.wire.send(Answer(None))
        agent.reconnect(agent.wire.branch(), "revived")
        self._begin(agent.serve()[1])
        return True

    def _begin(self, errand: Errand) -> None:
        agent = self._agent
        new = [edit for edit in errand.edits if edit.number > self._edits_known]
        self.awaited = [entry for entry in self.awaited if entry[1] in errand.edits]
        self.awaited += [(Seeker(edit.moment, agent.clock), edit) for edit in new]
        self._edits_known = max([self._edits_known, *(edit.number for edit in new)])
        self.runner = Runner(agent, errand)
        agent.stepper.plan, agent.stepper.asked = plans.Plan(agent.stepper), None
        agent.stepper.settings.on_message = "ask"
        agent.traps.counting = False
        if not self._standard:
            self._standard = [os.dup(descriptor) for descriptor in range(3)]
            self.checkpoints.allow_descriptors(3)
        # No audit event tells of a raw read, so standard input is put out of reach too.
        with open(os.devnull, "r+b") as nowhere:
            for descriptor in range(agent.stepper.settings.repeat_effects, 3):
                os.dup2(nowhere.fileno(), descriptor)
        self.hurry()
        if not agent.stepper.settings.repeat_effects:
            self._guard.arm(self.runner.refuse_effect)
        self.runner.begin_epoch()

    def hurry(self) -> None:
        """The past need not wait for its timers again."""
        if (anchor := self._agent.world.anchor) is not None:
            control.skip_waits(anchor, self.runner is not None)

    def arrive(self) -> None:
        """The errand is over, and this process is now the program."""
        agent = self._agent
        self.runner = self._guard.refuse = None
        agent.stepper.plan = plans.Plan(agent.stepper)
        agent.traps.counting = True
        agent.traps.hits.clear()
        agent.timeline.story(agent.clock.epoch)
        for descriptor, saved in enumerate(self._standard):
            os.dup2(saved, descriptor)
        self.hurry()
