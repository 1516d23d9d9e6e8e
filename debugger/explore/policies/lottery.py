"""Each option draws a ticket when it appears and keeps it until it is taken. The highest ticket goes first.

An option with a low ticket waits through many others, while those switch as freely as under `uniform`.
This is the basic form of partial order sampling (Yuan, Yang and Gu, 2018).
"""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from ....scheduler.choices import Option, Policy
from ....scheduler.remote.message import Message


def create(random: Random, horizon: int) -> Policy:
    return Lottery(random)


def _key(option: Option) -> object:
    subject = option.subject
    return option if subject is None or isinstance(subject, Message) else subject.id


class Lottery:
    def __init__(self, random: Random) -> None:
        self.draw = random.random
        self.tickets: dict[object, float] = {}
        self.winning = 0.0

    def ticket(self, option: Option) -> float:
        return self.draw()

    def choose(self, options: Sequence[Option]) -> int:
        tickets = self.tickets
        keys = [_key(option) for option in options]
        for key, option in zip(keys, options, strict=True):
            if key not in tickets:
                tickets[key] = self.ticket(option)
        best = max(keys, key=tickets.__getitem__)
        self.winning = tickets.pop(best)
        return keys.index(best)
