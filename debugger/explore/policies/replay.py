"""Make given picks, and take the first option everywhere else."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ....scheduler.choices import Option


class Replay:
    """`picks` is keyed by the number of the choice, from 0. A pick that is out of range counts as none."""

    def __init__(self, picks: Mapping[int, int]) -> None:
        self._picks = picks
        self._made = 0

    def choose(self, options: Sequence[Option]) -> int:
        pick = self._picks.get(self._made, 0)
        self._made += 1
        return pick if pick < len(options) else 0
