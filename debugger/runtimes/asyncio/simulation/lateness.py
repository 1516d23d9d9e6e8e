"""The choices that let time pass though something could happen now."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from typing import Any

from .choices import Choice
from .clock import VirtualClock
from .threads import SimThread

SLACK = 2.0**-12
"""How long after a deadline a wait ends. Timers set together then fall due together, as in a real loop."""
_MARGIN = 2.0**-10
_DELAYS_IN_A_RUN = 4
"""A run's delays add up to at most this many of the longest, so a generous timeout never fires."""
_REFILL = 0.25
"""That allowance comes back at this rate while the program is idle, or a long run would end all on time."""


class TurnDelay(Choice):
    kind = "clock"
    until = 0.0

    def __init__(self, name: str, words: str) -> None:
        self.identity, self._words = ("delay", name), words

    def words(self) -> str:
        return self._words


class Lateness:
    """Only the order of deadlines and events matters, so a few lengths of delay stand for all.

    A delay up to the next timer makes that fire together with what is due now. A shorter one moves the timers
    that are about to be set, against those that are set already.
    """

    def __init__(self, clock: VirtualClock, max_delay: float) -> None:
        self._clock, self._max_delay = clock, max_delay
        self.left = _DELAYS_IN_A_RUN * max_delay
        self.may_drift = False
        """Whether a delay that reaches no timer could matter: something woke, or the clock has been read."""
        self.next_timer = inf

    def offer(self, choices: list[Choice], timer: float, since: float) -> None:
        """Add the delays that keep within the limit whatever has been able to happen `since` then."""
        now, latest, self.next_timer = self._clock.now, since + self._max_delay, timer
        if latest > now + self.left:
            latest = now + self.left
        if timer <= latest:
            _TO_TIMER.until = timer + SLACK if timer + SLACK < latest else latest
            choices.append(_TO_TIMER)
            if self.may_drift and timer - now > 4 * _MARGIN:
                _NEARLY.until, _HALFWAY.until = timer - _MARGIN, (now + timer) / 2
                choices += _NEARLY, _HALFWAY
        elif self.may_drift and latest - now > _MARGIN and (timer < inf or self._clock.is_watched):
            _LONGEST.until = latest - SLACK
            choices.append(_LONGEST)

    def pass_idle_time(self, deadline: float) -> None:
        clock = self._clock
        self.left = min(self.left + _REFILL * (deadline - clock.now), _DELAYS_IN_A_RUN * self._max_delay)
        clock.now, self.may_drift = deadline + SLACK, True

    def take(self, delay: TurnDelay) -> None:
        self.left -= delay.until - self._clock.now
        self._clock.now = delay.until
        self.may_drift = delay is _TO_TIMER


_TO_TIMER = TurnDelay("timer", "a delay until the next timer")
_NEARLY = TurnDelay("nearly", "a delay until just before the next timer")
_HALFWAY = TurnDelay("halfway", "a delay of half the time to the next timer")
_LONGEST = TurnDelay("longest", "the longest delay")


def next_timer(waiting: Sequence[SimThread], now: float) -> float:
    timer = inf
    for thread in waiting:
        if thread.loop is not None:
            if heap := thread.loop._scheduled:
                timer = min(timer, first_after(heap, now))
        elif now < thread.deadline < timer:
            timer = thread.deadline
    return timer


def first_after(heap: list[Any], now: float) -> float:
    """The earliest deadline to come. Nothing below such a timer in the heap can be earlier."""
    if heap and (top := heap[0])._when > now and not top._cancelled:
        return top._when  # type: ignore[no-any-return]
    first, size, indices = inf, len(heap), [0]
    for index in indices:
        if index < size:
            timer = heap[index]
            if timer._when <= now or timer._cancelled:
                indices += 2 * index + 1, 2 * index + 2
            elif timer._when < first:
                first = timer._when
    return first
