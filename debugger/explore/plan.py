"""How much to search, and how."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from math import inf

from . import policies


@dataclass(frozen=True)
class SearchPlan:
    """The search ends after `runs` or `seconds`, whichever comes first."""

    runs: int = sys.maxsize
    seconds: float = inf
    seed: int = 0
    policy: str = policies.MIX
    jobs: int = 0
    """How many processes. Zero for one a core."""
    suit_delay: bool = False
    """Whether some runs may exceed the target's `max_delay`, to suit the program's timeouts."""
    allow_effects: bool = False

    def random_seed(self, number: int) -> int:
        """What a run seeds `random` with. The default run and the exhaustive ones share number 0."""
        return (self.seed * 1_000_003 + number) % (1 << 63)
