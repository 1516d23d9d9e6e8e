"""The default schedule, except for a few picks out of turn, each of any choice.

Best for faults that need two or three exact delays, where holding one choice back for a while is too coarse.
"""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from ...runtimes.choices import C, ControlledRun
from .base import SearchPolicy


def create(random: Random, horizon: int) -> SearchPolicy:
    return Sparse(random, horizon)


class Sparse:
    def __init__(self, random: Random, horizon: int) -> None:
        self._draw = draw = random.random
        self._usual = self._chance = min(6 ** draw() / horizon, 0.3)
        self._again = self._usual + max(draw() - 0.6, 0)  # one delay may have to outlast several timers

    def choose(self, run: ControlledRun[C], choices: Sequence[C]) -> int:
        others = len(choices) - 1
        if self._draw() >= self._chance * (1.5 if others > 1 else 1):
            self._chance = self._usual
            return 0
        self._chance = self._again
        return 1 + int(self._draw() ** 1.5 * others)
