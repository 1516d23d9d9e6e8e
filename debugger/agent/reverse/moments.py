"""Naming a point of a run so that a second execution can find it, without tracing the whole run.

Events of the runtime are always counted, and each begins an *epoch*. Within an epoch a moment is a list of
hops: "the 3rd time at this statement, then the 1st time at that one". Each stop adds a hop. Only the
statement that a motion stops at has to be counted, and that one is being traced anyway.

A run of recorded calls begins an epoch too. What happens in other OS threads does not count.
A checkpoint that a timer took is *loose*: it lies between points, and its copies count from there.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

from ...protocol import LOOSE, Hops, Moment, Routes
from ...records import CommandError
from ...timeline import MAX_EVENTS, Timeline

CHORE_EVERY = 256
"""While nothing else cares about events, only one in this many is looked at."""


class MomentCounter:
    """It sets the timeline's alarm: until then there is no hop or count that an event would have to clear."""

    __slots__ = (
        "_asked", "_first", "_own", "_shift", "_shifts", "_timeline", "counts", "exact", "hops",
        "is_counted", "last",
    )  # fmt: skip

    def __init__(self, timeline: Timeline, is_counted: Callable[[], bool]) -> None:
        self._timeline = timeline
        self.is_counted = is_counted
        """Whether what this OS thread is doing has moments."""
        self.hops: Hops = ()
        self.counts: dict[str, int] = {}
        self.last: str | None = None
        """The key of the present point, unless it is the epoch's event or a hop has named it."""
        self.exact = True
        """False from an interrupt, which falls between points, until the next event."""
        self._shift = 0  # from the number of an event to its epoch
        self._shifts: deque[tuple[int, int]] = deque(maxlen=MAX_EVENTS)  # by the first event that each is for
        self._own: int | None = None  # the epoch, once other OS threads have events on the timeline
        self._first, self._asked = -1, 0

    @property
    def epoch(self) -> int:
        return self._timeline.epoch + self._shift if self._own is None else self._own

    @property
    def is_at_first_event(self) -> bool:
        return self.epoch == self._first

    def epoch_of(self, event: int) -> int:
        if not 1 <= event <= self._timeline.epoch:
            raise CommandError(f"there is no event {event}: {self._timeline.epoch} have happened")
        shift = next((shift for first, shift in reversed(self._shifts) if first <= event), None)
        if shift is None and len(self._shifts) == MAX_EVENTS:
            raise CommandError(f"event {event} is too long ago")
        return event + (shift or 0)

    def is_stalled(self) -> bool:
        """Whether there has been no event since this was last asked. If so, the caller begins an epoch."""
        asked, epoch = self._asked, self.epoch
        self._asked = epoch + (asked == epoch)
        return asked == epoch

    def expect_os_threads(self) -> None:
        if self._own is None:
            self._own, self._timeline.alarm = self.epoch, 0

    def begin_epoch(self, quiet: bool, is_event: bool = True) -> bool:
        """Call this for an event that has reached the alarm. True if it is the one in `CHORE_EVERY`."""
        timeline = self._timeline
        if self.counts or self.hops or not self.exact:
            self.counts.clear()
            self.hops, self.last, self.exact = (), None, True
        if self._own is not None:
            self._own += 1
            timeline.alarm, number = 0, self._own
            self._set_shift(timeline.epoch + (not is_event), self._own - timeline.epoch)
        else:
            number = timeline.epoch
            timeline.alarm = number + -number % CHORE_EVERY + 1 if quiet else 0
            if not is_event:
                self._set_shift(number + 1, self._shift + 1)
        if is_event and self._first < 0:
            self._first = self.epoch
            return True
        return number % CHORE_EVERY == 1

    def _set_shift(self, first: int, shift: int) -> None:
        if shift != self._shift:
            if self._shifts and self._shifts[-1][0] == first:
                self._shifts.pop()
            self._shifts.append((first, shift))
            self._shift = shift

    def tick(self, key: str) -> None:
        if self._own is None or self.is_counted():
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

    def begin_at(self, moment: Moment) -> None:
        """In a checkpoint."""
        self.hops, self.last = moment.hops, None
        self.counts.clear()


class Seeker:
    """Recognises a moment that lies at or after the clock's last hop."""

    def __init__(self, moment: Moment, clock: MomentCounter, routes: Routes = ()) -> None:
        self.moment, self.epoch = moment, moment.epoch
        way = Moment(clock.epoch, clock.hops).way_to(moment, routes)
        self._hops = [(LOOSE, 1)] if way is None else list(way)
        self.count = 0
        """How often it has passed the point of its next hop."""
        self.keys = frozenset(key for key, _ in self._hops)
        """The points that it must hear of."""

    @property
    def rest(self) -> Hops:
        return (*((key, count - self.count) for key, count in self._hops[:1]), *self._hops[1:])

    def arrived(self, clock: MomentCounter, key: str | None) -> bool:
        """Call once at each point of its epoch, with None for the epoch's event."""
        if clock.epoch != self.epoch:
            return False
        if self._hops and key == self._hops[0][0]:
            self.count += 1
            if self.count == self._hops[0][1]:
                self.count = 0
                del self._hops[0]
        return not self._hops
