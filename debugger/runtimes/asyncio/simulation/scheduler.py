"""Running the program's OS threads one at a time, and deciding what happens whenever one waits."""

from __future__ import annotations

from _thread import get_ident
from collections.abc import Callable, Sequence
from math import inf
from operator import attrgetter
from time import monotonic
from typing import Any

from ...choices import Conditions
from . import observer
from .choices import Choice, Pick
from .clock import TURN, VirtualClock
from .errors import VERDICTS, Abandoned, Deadlocked, OutOfTurns, Spinning
from .lateness import SLACK, Lateness, TurnDelay, first_after, next_timer
from .network import Network
from .stragglers import LOOK_SECONDS, Stragglers
from .threads import SimThread, acquire, always, never, release

_LONG_STREAK, _SLICE = 300, 32
"""An OS thread that has not had to wait for so many steps is polling, and gets a slice of steps at once."""
_SLOW_STREAK, _SLOW_TURN = 20_000, 2.0**-13
"""After so many, time passes as on a slow machine, so that polling reaches a timer within the step limit."""
_CLEANUP_STEPS = 2000
_POLLS = 200
_since = attrgetter("since")


class ThreadScheduler:
    """Whichever OS thread begins to wait makes the decisions, until one of them lets an OS thread go on."""

    is_over = _is_announced = False

    def __init__(self, conditions: Conditions, clock: VirtualClock, network: Network, pick: Pick) -> None:
        self.clock, self.network, self.pick = clock, network, pick
        self.lateness = Lateness(clock, conditions.max_delay)
        self.main = self.running = SimThread(0, None, get_ident())
        self.main.permit.append(None)
        self.threads = {self.main.ident: self.main}
        """Those that have not ended."""
        self.waiting: list[SimThread] = []
        self.stragglers = Stragglers()
        self.steps = self.polls = 0
        self.ending: BaseException | None = None
        """What ended the run. The steps after it are only cleanup, and take no decisions."""
        self.on_ending: Callable[[BaseException], None] | None = None
        self.on_halfway: Callable[[], None] | None = None
        """Called when half of the steps are used up."""
        self.on_choice: Callable[[Sequence[Choice], Choice], None] | None = None
        self._patience, self._step_limit = max(conditions.max_delay, SLACK), conditions.step_limit
        self._ended: SimThread | None = None

    def wait(
        self, is_ready: Callable[[], object], seconds: float | None = None, hears_outside: bool = False
    ) -> None:
        """Block the caller until it is chosen, which it can be once it is ready or the time is up."""
        me = self.threads[get_ident()]
        me.hears_outside = hears_outside
        self.block(me, is_ready, inf if seconds is None else self.clock.now + seconds, None)

    def admit(self, new: SimThread) -> None:
        self.threads[new.ident] = new
        self.waiting.append(new)

    def vary(self, variants: Sequence[Choice]) -> int:
        """Decide something at once, while the caller goes on running."""
        if self.ending is not None or get_ident() != self.running.ident or not self.running.permit:
            return 0
        index = self.pick(variants)
        if self.on_choice is not None:
            self.on_choice(variants, variants[index])
        return index

    def give_way(self) -> None:
        self.wait(always)

    def note_poll(self) -> None:
        """The caller has asked without blocking. One that keeps asking lets the others run, and time pass."""
        self.polls += 1
        if self.polls > _POLLS and self.polls % 10 == 0 and get_ident() in self.threads:
            polls = self.polls
            self.wait(always)
            self.clock.now += min(polls * 1e-7, 1e-3)
            self.polls = polls

    def block(self, me: SimThread, is_ready: Callable[[], object], deadline: float, loop: Any) -> None:
        if self.is_over:
            self._unwind(me)
        me.is_ready, me.deadline, me.loop, me.since = is_ready, deadline, loop, 0.0
        try:
            me.permit.pop()
        except IndexError:
            self.stragglers.returned.append(me)
        else:
            self.waiting.append(me)
            if self._pass_on(me):
                self._go_on(me)
                return
        self.park(me)

    def turn_alone(self, loop: Any, deadline: float) -> bool:
        """What `block` would do for a loop that has only its timers to wait for, in half the time.

        Returns False, having done nothing, if there is more to the run than that.
        """
        me, clock, lateness = self.main, self.clock, self.lateness
        is_plain = self.ending is None and self.on_choice is None and self.steps < self._step_limit
        if (
            not is_plain
            or deadline == inf
            or self.waiting
            or self.network.in_flight
            or self.stragglers.is_watchful
        ):
            return False
        if self.network.may_reset:
            return False
        me.deadline, me.is_ready, me.loop = deadline, never, loop
        self._begin_step(me)
        if deadline > clock.now:
            lateness.pass_idle_time(deadline)
        since, heap = clock.now, loop._scheduled
        while (heap or clock.is_watched) and clock.now - since < self._patience:
            if me.streak > _LONG_STREAK and self.steps % _SLICE:
                break
            choices: list[Any] = [me]
            lateness.offer(choices, first_after(heap, clock.now), since)
            if len(choices) == 1 or not (index := self.pick(choices)):
                break
            lateness.take(choices[index])
        me.loop = None
        return True

    def leave(self, me: SimThread) -> None:
        """The caller's OS thread is ending."""
        me.has_ended = True
        self.threads.pop(me.ident, None)
        if self.is_over:
            return
        try:
            me.permit.pop()
        except IndexError:
            self.stragglers.returned.append(me)
            return
        self._ended = me
        self._pass_on(me)

    def park(self, me: SimThread) -> None:
        """Wait to be chosen. Meanwhile watch the one that runs, and go on without it if it never waits."""
        while not self._sleep(me):
            if self.is_over:
                acquire(me.gate)
                break
            if self.stragglers.set_aside(self.running, self.steps) and self._pass_on(me):
                break
        if (ended := self._ended) is not None:
            self._ended = None
            self.stragglers.await_exit(ended)
        self._go_on(me)

    def is_spinning(self) -> bool:
        return any(thread.streak > self.steps // 2 for thread in self.threads.values())

    def end(self, error: BaseException) -> None:
        """Have the main OS thread raise `error` from its wait."""
        if self.ending is None:
            if self.on_ending is not None:
                self.on_ending(error)
            self.ending = error
            self._step_limit = self.steps + _CLEANUP_STEPS
        self.main.error = self.ending

    def _sleep(self, me: SimThread) -> bool:
        try:
            return bool(acquire(me.gate, True, LOOK_SECONDS))
        except BaseException as error:  # a signal's handler has raised it, while another OS thread runs
            me.error = error
            return False

    def _unwind(self, me: SimThread) -> None:
        me.tries_left -= 1
        if me.tries_left < 0:
            acquire(me.gate)
        raise Abandoned

    def _go_on(self, me: SimThread) -> None:
        error, me.error, me.loop = me.error, None, None
        if error is not None:
            self.announce(error)
            raise error

    def announce(self, error: BaseException) -> None:
        if isinstance(error, VERDICTS) and not self._is_announced:
            self._is_announced = True
            spinner = next((thread.ident for thread in self.stragglers.away), None)
            title = "Deadlock" if isinstance(error, Deadlocked) else "Spin"
            observer.stand_still(f"{title}: {error}.", spinner)

    def _pass_on(self, me: SimThread) -> bool:
        """Let the next OS thread go on. Returns whether that is the caller's."""
        try:
            chosen = self._choose(me)
        except BaseException as error:  # from a signal handler, or from a replay that departs
            self.end(error)
            chosen = self.main
        if chosen in self.waiting:
            self.waiting.remove(chosen)
        self.running = chosen
        chosen.permit.append(None)
        if chosen is me:
            return True
        release(chosen.gate)
        return False

    def _begin_step(self, me: SimThread) -> None:
        clock, self.stragglers.watched = self.clock, None
        self.steps = self.network.epoch = self.steps + 1
        if self.steps == self._step_limit // 2 and self.on_halfway is not None:
            self.on_halfway()
        me.streak = me.streak + 1 if me.deadline <= clock.now or me.is_ready is always else 0
        clock.now += TURN if me.streak < _SLOW_STREAK else _SLOW_TURN
        self.lateness.may_drift = clock.readings > 1
        self.polls = clock.readings = 0

    def _choose(self, me: SimThread) -> SimThread:
        clock, lateness, waiting, in_flight = self.clock, self.lateness, self.waiting, self.network.in_flight
        self._begin_step(me)
        if self.steps > self._step_limit:
            how = "spins: it had not been idle" if self.is_spinning() else "had not ended"
            self.end(OutOfTurns(f"the program {how} after {self._step_limit:,} turns"))
        while True:
            if self.stragglers.away:
                waiting += self.stragglers.settle()
            if self.main.error is not None and self.main in waiting:
                return self.main
            now, ready = clock.now, []
            for thread in waiting:
                if thread.deadline <= now or thread.is_ready():
                    thread.since = thread.since or now
                    ready.append(thread)
                else:
                    thread.since = 0.0
            if not ready and not in_flight:
                self._idle()
                continue
            if me.streak > _LONG_STREAK and self.steps % _SLICE and not in_flight and _all_poll(ready, me):
                return me
            if len(ready) > 1:
                ready.sort(key=_since)
            choices: list[Choice] = [*in_flight, *ready]
            chosen = min(choices, key=_since) if in_flight else choices[0]
            if self.ending is None and now - chosen.since < self._patience:
                lateness.offer(choices, next_timer(waiting, now), chosen.since)
                if self.network.may_reset:
                    choices += self.network.resets(lateness.may_drift)
                chosen = choices[self.pick(choices) if len(choices) > 1 else 0]
            if self.on_choice is not None:
                self.on_choice(choices, chosen)
            if type(chosen) is SimThread:
                return chosen
            if type(chosen) is TurnDelay:
                lateness.take(chosen)
            else:
                chosen.happen()

    def _idle(self) -> None:
        """Nothing can happen now. Move to the next deadline, unless the real world acts first."""
        deadline, hears_outside = inf, False
        for thread in self.waiting:
            deadline = min(deadline, thread.deadline)
            hears_outside |= thread.hears_outside
        self.lateness.may_drift = True
        if hears_outside or self.stragglers.is_watchful:
            seconds, patient = deadline - self.clock.now, hears_outside and self.ending is None
            began, is_real = monotonic(), hears_outside or self.stragglers.has_children()
            try:
                if self.stragglers.await_news(self.waiting, seconds, patient):
                    self.clock.now += min(monotonic() - began, seconds) if is_real else 0
                    return
            except Spinning as spin:
                self.end(spin)
                return
        if deadline == inf:
            self.end(Deadlocked("nothing can ever wake the program"))
        else:
            self.lateness.pass_idle_time(deadline)


def _all_poll(ready: list[SimThread], me: SimThread) -> bool:
    return me in ready and all(thread.streak > _LONG_STREAK for thread in ready)
