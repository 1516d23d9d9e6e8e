"""Make given picks, and take the first choice everywhere else."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...runtimes.choices import C, ControlledRun


class Replay:
    """`picks` is keyed by the number of the decision, from 0. A pick that is out of range counts as none."""

    def __init__(self, picks: Mapping[int, int]) -> None:
        self._picks = picks
        self._made = 0

    def choose(self, run: ControlledRun[C], choices: Sequence[C]) -> int:
        pick = self._picks.get(self._made, 0)
        self._made += 1
        return pick if pick < len(choices) else 0
