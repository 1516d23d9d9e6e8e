"""The default schedule, except that a few choices are held back when their turn comes.

Best for long runs that need almost everything to go as usual, and one or two things to be late.
"""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from ...runtimes.choices import C, ControlledRun, Identity
from .base import SearchPolicy


def create(random: Random, horizon: int) -> SearchPolicy:
    return Delay(random, horizon)


class Delay:
    def __init__(self, random: Random, horizon: int) -> None:
        draw = random.random
        self._spans = {
            int(draw() * horizon): 2 * horizon if draw() < 0.4 else int((2 * horizon) ** draw())
            for _ in range(random.choice((1, 1, 2, 2, 3, 4)))
        }
        self._held_until: dict[Identity, int] = {}
        self._made = 0

    def choose(self, run: ControlledRun[C], choices: Sequence[C]) -> int:
        now = self._made
        self._made += 1
        if now in self._spans:
            held = choices[self._first_free(run, choices, now)]
            self._held_until[run.identity(held)] = now + self._spans[now]
        return self._first_free(run, choices, now) if self._held_until else 0

    def _first_free(self, run: ControlledRun[C], choices: Sequence[C], now: int) -> int:
        for index, choice in enumerate(choices):
            if self._held_until.get(run.identity(choice), 0) <= now:
                return index
        return 0
