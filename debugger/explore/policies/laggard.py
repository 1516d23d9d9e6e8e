"""The default schedule, except that a thread or link is held back now and then, a quiet one most often.

Best for a long run in which one message of a quiet connection must be overtaken by much other traffic.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from random import Random

from ...runtimes.choices import C, ControlledRun
from .base import SearchPolicy


def create(random: Random, horizon: int) -> SearchPolicy:
    return Laggard(random, horizon)


class Laggard:
    def __init__(self, random: Random, horizon: int) -> None:
        self._draw, self._horizon = random.random, horizon
        self._rate = random.choice((0.3, 0.6, 1.0))
        self._turns: Counter[Hashable] = Counter()
        self._holds: dict[Hashable, int] = {}

    def choose(self, run: ControlledRun[C], choices: Sequence[C]) -> int:
        for index, choice in enumerate(choices):
            if run.kind(choice) == "clock":
                return index
            key = run.key(choice)
            left = self._holds.pop(key) if key in self._holds else self._length(run.owner(choice))
            if not left:
                return index
            self._holds[key] = left - 1
        self._holds.pop(run.key(choices[0]), None)  # all are held, and something must happen
        return 0

    def _length(self, owner: Hashable) -> int:
        self._turns[owner] += 1
        if self._draw() * (self._turns[owner] + 1) * (1 + len(self._turns) / 4) > self._rate:
            return 0
        return self._horizon if self._draw() < 0.5 else int(self._horizon ** self._draw())
