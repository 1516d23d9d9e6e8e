"""Give each message and timer a random delay, as a slow network would, and take them as they arrive.

Best for races between timers, which need the clock to move on while much is under way.
"""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from ...runtimes.choices import C, ControlledRun
from .base import SearchPolicy
from .lottery import Lottery


def create(random: Random, horizon: int) -> SearchPolicy:
    return Latency(random)


class Latency(Lottery):
    """A ticket is the time of arrival, negated."""

    def __init__(self, random: Random) -> None:
        super().__init__(random)
        self._now = 0.0  # ahead of the run's clock, which moves only to timers
        self._scale = random.choice((1.0, 1.0, 0.3))
        self._clock_key: object = None

    def ticket(self, run: ControlledRun[C], choice: C) -> float:
        self._now = max(self._now, run.clock())
        kind = run.kind(choice)
        if kind == "clock":
            self._clock_key = run.key(choice)
            return -run.next_timer()
        share = self._scale if kind in ("arrival", "fault") else 0.01
        return -(self._now + self.draw() * share * run.conditions.max_delay)

    def choose(self, run: ControlledRun[C], choices: Sequence[C]) -> int:
        self.tickets.pop(self._clock_key, None)  # the next timer may be another by now
        pick = super().choose(run, choices)
        self._now = max(self._now, -self.winning)
        return pick
