"""The default schedule, except that a few options are held back when their turn comes.

Best for long runs that need almost everything to go as usual, and one or two things to be late.
"""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from ....scheduler.choices import Option, Policy
from ..record import Identity, identity


def create(random: Random, horizon: int) -> Policy:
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

    def choose(self, options: Sequence[Option]) -> int:
        now = self._made
        self._made += 1
        if now in self._spans:
            self._held_until[identity(options[self._first_free(options, now)])] = now + self._spans[now]
        return self._first_free(options, now) if self._held_until else 0

    def _first_free(self, options: Sequence[Option], now: int) -> int:
        for index, option in enumerate(options):
            if self._held_until.get(identity(option), 0) <= now:
                return index
        return 0
