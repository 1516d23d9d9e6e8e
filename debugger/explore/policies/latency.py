"""Give each message and timer a random delay, as a slow network would, and take them as they arrive.

Best for races between timers, which need the clock to move on while much is under way.
"""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from ....scheduler import settings, view
from ....scheduler.choices import Option, Policy
from ..record import node_at
from .lottery import Lottery


def create(random: Random, horizon: int) -> Policy:
    return Latency(random)


class Latency(Lottery):
    """A ticket is the time of arrival, negated."""

    def __init__(self, random: Random) -> None:
        super().__init__(random)
        self._now = 0.0  # ahead of the run's clock, which moves only to timers
        self._scale = random.choice((1.0, 1.0, 0.3))

    def ticket(self, option: Option) -> float:
        node, chooser = node_at(0), settings.current.chooser
        if node is None or chooser is None:
            return 0.0
        clock = view.clock(node)
        self._now = max(self._now, clock)
        if option.kind == "wait":
            pending = (view.timers(other)[1] for other in view.nodes(node))
            return -min(next((at for at, _ in timers if at > clock), float("inf")) for timers in pending)
        share = self._scale if option.kind in ("message", "timer") else 0.01
        return -(self._now + self.draw() * share * chooser.max_delay)

    def choose(self, options: Sequence[Option]) -> int:
        if options[-1].kind == "wait":
            self.tickets.pop(options[-1], None)  # the next timer may be another by now
        pick = super().choose(options)
        self._now = max(self._now, -self.winning)
        return pick
