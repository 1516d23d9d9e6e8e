"""Placing faults in a run that some other policy schedules.

A fault is on offer at nearly every decision, so a policy that took it for one choice among others would spend
the run's faults in its first few steps.
"""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from ...runtimes.choices import C, ControlledRun
from .base import SearchPolicy


def first_fault(run: ControlledRun[C], choices: Sequence[C]) -> int:
    """Where the faults begin; past the end if there are none."""
    index = len(choices)
    while run.kind(choices[index - 1]) == "fault":
        index -= 1
    return index


class FaultInjector:
    """Draws up to `most` decisions, and takes a fault at each, or as soon after it as one is on offer."""

    def __init__(self, policy: SearchPolicy, random: Random, horizon: int, most: int) -> None:
        self._policy = policy
        self._random = random
        count = random.randint(1, min(most, horizon))
        self._moments = sorted((random.randrange(horizon) for _ in range(count)), reverse=True)
        self._made = 0

    def choose(self, run: ControlledRun[C], choices: Sequence[C]) -> int:
        faults = first_fault(run, choices)
        self._made += 1
        if self._moments and self._moments[-1] < self._made and faults < len(choices):
            self._moments.pop()
            return self._random.randrange(faults, len(choices))
        return self._policy.choose(run, choices[:faults]) if faults > 1 else 0
