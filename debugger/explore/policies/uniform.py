"""Every choice is as likely as any other. Best for races that need many switches close together."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from ...runtimes.choices import C, ControlledRun
from .base import SearchPolicy


def create(random: Random, horizon: int) -> SearchPolicy:
    return UniformPolicy(random)


class UniformPolicy:
    def __init__(self, random: Random) -> None:
        self._draw = random.random

    def choose(self, run: ControlledRun[C], choices: Sequence[C]) -> int:
        return int(self._draw() * len(choices))
