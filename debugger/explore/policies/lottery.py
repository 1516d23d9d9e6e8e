"""Each option draws a ticket when it appears and keeps it until it is taken. The highest ticket goes first.

An option with a low ticket waits through many others, while those switch as freely as under `uniform`.
This is the basic form of partial order sampling (Yuan, Yang and Gu, 2018).
"""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from ....scheduler.choices import Option, Policy
from ....scheduler.messages import Message
from ....scheduler.view import thread_id


def create(random: Random, horizon: int) -> Policy:
    return Lottery(random)


def _key(option: Option) -> object:
    subject = option.subject
    return option if subject is None or isinstance(subject, Message) else thread_id(subject)


class Lottery:
    def __init__(self, random: Random) -> None:
        self._draw = random.random
        self._tickets: dict[object, float] = {}

    def choose(self, options: Sequence[Option]) -> int:
        tickets, draw = self._tickets, self._draw
        keys = [_key(option) for option in options]
        for key in keys:
            if key not in tickets:
                tickets[key] = draw()
        best = max(keys, key=tickets.__getitem__)
        del tickets[best]
        return keys.index(best)
