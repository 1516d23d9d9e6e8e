"""Naming a point of a run so that a second execution can find it, without tracing the whole run.

Events of the runtime are always counted, and each begins an *epoch*. Within an epoch a moment is a list of
hops: "the 3rd time at this statement, then the 1st time at that one". Each stop adds a hop. Only the
statement that a motion stops at has to be counted, and that one is being traced anyway.
"""

from __future__ import annotations

from ...protocol import Moment
from ...timeline import Timeline

CHORE_EVERY = 256
"""While nothing else cares about events, only one in this many is looked at."""


class MomentCounter:
    """It sets the timeline's alarm: until then there is no hop or count that an event would have to clear."""

    __slots__ = ("_timeline", "counts", "exact", "hops", "last")

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self.hops: tuple[tuple[str, int], ...] = ()
        self.counts: dict[str, int] = {}
        self.last: str | None = None
        """The key of the present point, unless it is the epoch's event or a hop has named it."""
        self.exact = True
        """False from an interrupt, which falls between points, until the next event."""

    @property
    def epoch(self) -> int:
        return self._timeline.epoch

    def begin_epoch(self, quiet: bool) -> bool:
        """Call this for an event that has reached the alarm. True if it is the one in `CHORE_EVERY`."""
        timeline = self._timeline
        if self.counts or self.hops or not self.exact:
            self.counts.clear()
            self.hops, self.last, self.exact = (), None, True
        timeline.alarm = timeline.epoch + -timeline.epoch % CHORE_EVERY + 1 if quiet else 0
        return timeline.epoch % CHORE_EVERY == 1

    def tick(self, key: str) -> None:
        self.last, self._timeline.alarm = key, 0
        self.counts[key] = self.counts.get(key, 0) + 1

    def lose_track(self) -> None:
        self.exact, self._timeline.alarm = False, 0

    def now(self) -> Moment:
        if self.last is None or not self.exact:
            return Moment(self.epoch, self.hops)
        return Moment(self.epoch, (*self.hops, (self.last, self.counts.get(self.last, 1))))

    def hop(self) -> Moment:
        """Count afresh from here, since other statements may be traced from now on."""
        moment = self.now()
        self.hops, self.last, self._timeline.alarm = moment.hops, None, 0
        self.counts.clear()
        return moment


class Seeker:
    """Recognises a moment that lies at or after the clock's last hop."""

    def __init__(self, moment: Moment, clock: MomentCounter) -> None:
        self.epoch = moment.epoch
        self._hops = list(moment.hops[len(clock.hops) if moment.epoch == clock.epoch else 0 :])
        self._count = 0

    def arrived(self, clock: MomentCounter, key: str | None) -> bool:
        """Call once at each point of its epoch, with None for the epoch's event."""
        if clock.epoch != self.epoch:
            return False
        if self._hops and key == self._hops[0][0]:
            self._count += 1
            if self._count == self._hops[0][1]:
                self._count = 0
                del self._hops[0]
        return not self._hops
