"""Each choice draws a ticket when it appears and keeps it until it is taken. The highest ticket goes first.

A choice with a low ticket waits through many others, while those switch as freely as under `uniform`.
This is the basic form of partial order sampling (Yuan, Yang and Gu, 2018).
"""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from ...runtimes.choices import C, ControlledRun
from .base import SearchPolicy


def create(random: Random, horizon: int) -> SearchPolicy:
    return Lottery(random)


class Lottery:
    def __init__(self, random: Random) -> None:
        self.draw = random.random
        self.tickets: dict[object, float] = {}
        self.winning = 0.0

    def ticket(self, run: ControlledRun[C], choice: C) -> float:
        return self.draw()

    def choose(self, run: ControlledRun[C], choices: Sequence[C]) -> int:
        tickets = self.tickets
        keys = list(map(run.key, choices))
        for key, choice in zip(keys, choices, strict=True):
            if key not in tickets:
                tickets[key] = self.ticket(run, choice)
        best = max(keys, key=tickets.__getitem__)
        self.winning = tickets.pop(best)
        return keys.index(best)
