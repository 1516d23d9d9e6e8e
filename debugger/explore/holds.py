"""A schedule as a set of holds: which options were passed over, and how often.

Picks count positions, so dropping one changes the meaning of all later ones. A hold names its option, and
so survives the removal of other holds. One hold also stands for any number of picks.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...scheduler.choices import Option, Policy
from .record import Identity, identity

Key = tuple[Identity, int]
"""An option, and how many times one like it has been taken before."""
Holds = dict[Key, int]


class Keys:
    def __init__(self) -> None:
        self._taken: dict[Identity, int] = {}

    def of(self, option: Option) -> Key:
        name = identity(option)
        return name, self._taken.get(name, 0)

    def take(self, key: Key) -> None:
        self._taken[key[0]] = key[1] + 1


class Holding:
    """The policy that takes the first option whose hold has run out."""

    def __init__(self, holds: Mapping[Key, int]) -> None:
        self._left = dict(holds)
        self._keys = Keys()

    def choose(self, options: Sequence[Option]) -> int:
        if not self._left:
            return 0
        passed = []
        for option in options:
            passed.append(self._keys.of(option))
            if passed[-1] not in self._left:
                break
        else:
            del passed[1:]  # all are held, and something must happen
            del self._left[passed[0]]
        self._keys.take(passed.pop())
        for key in passed:
            self._left[key] -= 1
            if not self._left[key]:
                del self._left[key]
        return len(passed)


class Noting:
    """Passes on another policy's picks, and writes down the holds that would make the same ones."""

    def __init__(self, policy: Policy) -> None:
        self.holds: Holds = {}
        self._policy = policy
        self._keys = Keys()

    def choose(self, options: Sequence[Option]) -> int:
        pick = self._policy.choose(options)
        for option in options[:pick]:
            key = self._keys.of(option)
            self.holds[key] = self.holds.get(key, 0) + 1
        self._keys.take(self._keys.of(options[pick]))
        return pick
