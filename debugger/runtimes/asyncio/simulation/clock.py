"""The virtual clock."""

from math import ceil
from time import monotonic, time

TICK = 2.0**-20
"""What a reading costs. No two are equal, so timers of one length fire in the order of their making."""
TURN = 2.0**-17
"""What a turn of a loop costs: about the least that a real one does."""


class VirtualClock:
    """It starts at a whole second, since libraries round their deadlines to those."""

    __slots__ = ("epoch", "is_watched", "now", "readings", "start")

    def __init__(self) -> None:
        self.now = self.start = float(ceil(monotonic()))
        self.epoch = ceil(time()) - self.start
        """Added to `now`, it gives the time of day."""
        self.is_watched = False
        """Whether the program has read it, other than by setting a timer."""
        self.readings = 0
        """Since the last wait."""

    def read(self) -> float:
        self.readings += 1
        self.now += TICK
        return self.now
