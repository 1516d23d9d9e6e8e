"""PCT (Burckhardt and others, 2010): run by random priorities, and lower a few of them at random moments.

Best for races in which one party must get far ahead of another. A priority belongs to a thread, a node or
a link. In half of the runs it passes along a chain of causes instead, so that a message which is relayed a
hundred times is one contender and not a hundred.
"""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from ...runtimes.choices import C, ControlledRun
from .base import SearchPolicy

_CHANGES = (0, 1, 1, 2, 2, 3, 5)
_CLOCK = object()
"""Stands for the owner of a choice that lets time pass."""


def create(random: Random, horizon: int) -> SearchPolicy:
    return PCT(random, horizon)


class PCT:
    def __init__(self, random: Random, horizon: int) -> None:
        self._draw = draw = random.random
        self._changes = {int(draw() * horizon) for _ in range(random.choice(_CHANGES))}
        self._chains = draw() < 0.5
        # New priorities lie above 0 and lowered ones below, so at 0 the clock outruns only the lowered.
        self._priorities: dict[object, float] = {_CLOCK: 0.0 if draw() < 0.5 else draw()}
        self._patience = horizon if draw() < 0.5 else 4 + int(horizon ** draw())
        self._made = 0
        self._streak = 0
        self._last: object = _CLOCK

    def choose(self, run: ControlledRun[C], choices: Sequence[C]) -> int:
        priorities = self._priorities
        owners = list(map(run.owner, choices))
        for index, owner in enumerate(owners):
            if owner in priorities:
                continue
            if run.kind(choices[index]) == "clock":
                owners[index] = _CLOCK
            else:
                inherits = self._chains and self._last != _CLOCK and self._last not in owners
                priorities[owner] = (inherits and priorities.pop(self._last, 0.0)) or self._draw()
        best = max(owners, key=priorities.__getitem__)
        self._streak = self._streak + 1 if best == self._last else 0
        # A long streak may be a loop that polls for something which only the others can do.
        if self._made in self._changes or self._streak > self._patience:
            priorities[best] = -1.0 - self._made
            best = max(owners, key=priorities.__getitem__)
        self._made += 1
        self._last = best
        return owners.index(best)
