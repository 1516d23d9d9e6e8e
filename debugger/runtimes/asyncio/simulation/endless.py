"""Judging that a spin will never end."""

from __future__ import annotations

import mmap

from .activity import Activity

BRIEF_SPIN = 0.015
"""Processor time for which nothing changes, after which an OS thread counts as spinning."""
_LONG_SPIN = 0.4
"""After so much, a spin that nothing else could end is a failure."""
_SLOTS = 64


class EndlessSpins:
    """The functions that have spun for long, so that the runs which shrink and confirm a failure need not.

    Those are made in other forks, which share this memory.
    """

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._known = memoryview(mmap.mmap(-1, 8 * _SLOTS)).cast("q")

    def judge(self, seen: Activity) -> bool:
        if seen.spun <= BRIEF_SPIN or seen.code is None:
            return False
        key = hash((seen.code.co_filename, seen.code.co_firstlineno))
        if seen.spun > _LONG_SPIN:
            self._known[key % _SLOTS] = key
        return self._known[key % _SLOTS] == key


endless_spins = EndlessSpins()
