"""Pick a few places in the code, and hold every thread that gets to one until nothing else can move.

Best for faults that need many threads at the same line at once, such as a long cycle of locks.
Threads and messages that are not held go in the order of a lottery.
"""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from ...runtimes.choices import C, ControlledRun
from .base import SearchPolicy
from .lottery import Lottery


def create(random: Random, horizon: int) -> SearchPolicy:
    return Barrier(random, horizon)


class Barrier(Lottery):
    def __init__(self, random: Random, horizon: int) -> None:
        super().__init__(random)
        self._share = random.choice((0.15, 0.3, 0.5))
        self._held: dict[object, bool] = {}
        self._left = self._patience = 2 * horizon

    def choose(self, run: ControlledRun[C], choices: Sequence[C]) -> int:
        self._left -= 1
        if not self._left:
            # The others may be polling for something that only a held thread can do.
            self._left = self._patience
            self._held.clear()
            self.tickets.clear()
        return super().choose(run, choices)

    def ticket(self, run: ControlledRun[C], choice: C) -> float:
        place = run.place(choice)
        if place is None:
            return 0.0 if run.kind(choice) == "clock" else self.draw()
        if place not in self._held:
            self._held[place] = self.draw() < self._share
        return self.draw() - self._held[place]
