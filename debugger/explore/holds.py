"""A schedule as a set of holds: which choices were passed over, and how often.

Picks count positions, so dropping one changes the meaning of all later ones. A hold names its choice, and
so survives the removal of other holds. One hold also stands for any number of picks.

A fault is the other way round. It is passed over unless it has a hold, and happens as that runs out. Its
hold also names the choice that it comes before, so it stays at that point when others move.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from ..runtimes.choices import C, ControlledRun, Identity
from .policies.base import SearchPolicy
from .policies.faults import first_fault

HoldKey = tuple[Identity, int]
"""A choice, and how many times one like it has been taken before."""
Holds = dict[HoldKey, int]


class _HoldKeys:
    def __init__(self) -> None:
        self._taken: dict[Identity, int] = {}

    def of(self, run: ControlledRun[C], choice: C) -> HoldKey:
        name = run.identity(choice)
        return name, self._taken.get(name, 0)

    def of_fault(self, run: ControlledRun[C], fault: C, first: C) -> HoldKey:
        name, times = self.of(run, first)
        return (*run.identity(fault), *name), times

    def take(self, key: HoldKey) -> None:
        self._taken[key[0]] = key[1] + 1


class HoldPolicy:
    """Takes the first choice whose hold has run out."""

    def __init__(self, holds: Mapping[HoldKey, int]) -> None:
        self._left = dict(holds)
        self._keys = _HoldKeys()

    def choose(self, run: ControlledRun[C], choices: Sequence[C]) -> int:
        if not self._left:
            return 0
        faults = first_fault(run, choices)
        for index in range(faults, len(choices)):
            key = self._keys.of_fault(run, choices[index], choices[0])
            if key in self._left and self._count_down(key):
                return index
        passed = []
        for choice in choices[:faults]:
            passed.append(self._keys.of(run, choice))
            if passed[-1] not in self._left:
                break
        else:
            del passed[1:]  # all are held, and something must happen
            del self._left[passed[0]]
        self._keys.take(passed.pop())
        for key in passed:
            self._count_down(key)
        return len(passed)

    def _count_down(self, key: HoldKey) -> bool:
        """Whether the hold has now run out."""
        self._left[key] -= 1
        if self._left[key]:
            return False
        del self._left[key]
        return True


class HoldRecorder:
    """Passes on another policy's picks, and writes down the holds that would make the same ones."""

    def __init__(self, policy: SearchPolicy) -> None:
        self.holds: Holds = {}
        self._policy = policy
        self._keys = _HoldKeys()
        self._offers: Counter[HoldKey] = Counter()  # of each fault

    def choose(self, run: ControlledRun[C], choices: Sequence[C]) -> int:
        pick = self._policy.choose(run, choices)
        for index in range(first_fault(run, choices), len(choices)):
            key = self._keys.of_fault(run, choices[index], choices[0])
            self._offers[key] += 1
            if index == pick:
                self.holds[key] = self._offers[key]
                return pick
        for choice in choices[:pick]:
            key = self._keys.of(run, choice)
            self.holds[key] = self.holds.get(key, 0) + 1
        self._keys.take(self._keys.of(run, choices[pick]))
        return pick
