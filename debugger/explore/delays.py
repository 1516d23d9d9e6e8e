"""Limits on lateness that suit a program's own timeouts, for a search that was given none.

A timeout can beat a reply only if the reply may be later than the timeout is long. But some timeouts only
guard against a hang, and every program that has one fails if its replies are late enough. So a failure under
a longer limit counts only if the program went on after such a timeout, and then went wrong.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

_STEPS = (0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0)
_ALIKE = 4
"""Timeouts within this factor of each other share a limit."""
_MOST = 3


class DelayLimit(NamedTuple):
    seconds: float
    timeout: float = 0.0
    """The shortest timeout that it is meant for. Zero for the usual limit, where every failure counts."""

    def was_needed(self, timeouts: Mapping[float, bool]) -> bool:
        """Whether one of the timeouts that it is meant for ran out."""
        # Programs draw their timeouts at random, so another run's may be a little shorter.
        return any(ran_out and length >= self.timeout * 0.75 for length, ran_out in timeouts.items())


def longer_limits(timeouts: Iterable[float], usual: float) -> list[DelayLimit]:
    """One for each group of timeouts that `usual` seconds are too few for."""
    groups: list[list[float]] = []
    for length in sorted(length for length in timeouts if usual / 2 < length <= _STEPS[-1] / 2):
        if groups and length <= _ALIKE * groups[-1][0]:
            groups[-1].append(length)
        else:
            groups.append([length])
    return [DelayLimit(next(s for s in _STEPS if s >= 1.5 * group[-1]), group[0]) for group in groups[:_MOST]]
