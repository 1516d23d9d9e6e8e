"""Running the program's OS threads one at a time, and deciding what happens whenever one waits."""

from __future__ import annotations

from _thread import get_ident
from collections.abc import Callable, Sequence
from math import inf
from typing import Any, cast

from ...choices import Conditions
from .choices import Choice, Pick
from .clock import TURN, VirtualClock
from .errors import Abandoned, Deadlocked, Spinning
from .lateness import SLACK, Delay, Lateness, next_timer
from .network import Network
from .stragglers import LOOK_SECONDS, Stragglers
from .threads import SimThread, acquire, always, release

_BUSY_STEPS = 2000
"""After so many steps with no idle moment the program is probably polling, and no delay is offered."""
_SLOW_STEPS, _SLOW_TURN = 20_000, 2.0**-13
"""After so many, time passes as on a slow machine, so that polling reaches a timer within the step limit."""
_CLEANUP_STEPS = 2000
_POLLS = 200


class ThreadScheduler:
    """Whichever OS thread begins to wait makes the decisions, until one of them lets an OS thread go on."""

    is_over = False

    def __init__(self, conditions: Conditions, clock: VirtualClock, network: Network, pick: Pick) -> None:
        self.clock, self.network, self.pick = clock, network, pick
        self.lateness = Lateness(clock, conditions.max_delay)
        self.main = self.running = SimThread(0, None, get_ident())
        self.main.permit.append(None)
        self.threads = {self.main.ident: self.main}
        """Those that have not ended."""
        self.waiting: list[SimThread] = []
        self.stragglers = Stragglers()
        self.steps = self.busy_steps = self.polls = 0
        self.ending: BaseException | None = None
        """What ended the run. The steps after it are only cleanup, and take no decisions."""
        self.on_ending: Callable[[BaseException], None] | None = None
        self.on_choice: Callable[[Sequence[Choice], Choice], None] | None = None
        self._max_delay, self._step_limit = conditions.max_delay, conditions.step_limit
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
        me.is_ready, me.deadline, me.loop, me.since = is_ready, deadline, loop, None
        try:
            me.permit.pop()
        except IndexError:
            self.stragglers.returned.append(me)
            self.park(me)
            return
        self.waiting.append(me)
        if not self._pass_on(me):
            self.park(me)
        elif me.error is not None:
            self._raise(me)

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
        if me.error is not None:
            self._raise(me)

    def next_deadline(self) -> float:
        return next_timer(self.waiting, self.clock.now)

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

    def _raise(self, me: SimThread) -> None:
        error, me.error = me.error, None
        assert error is not None
        raise error

    def _pass_on(self, me: SimThread) -> bool:
        """Let the next OS thread go on. Returns whether that is the caller's."""
        try:
            chosen = self._choose()
        except BaseException as error:  # from a signal handler, or from a replay that departs
            self.end(error)
            chosen = self.main
        if chosen in self.waiting:
            self.waiting.remove(chosen)
        self.running, self.polls, self.clock.readings = chosen, 0, 0
        chosen.permit.append(None)
        if chosen is me:
            return True
        release(chosen.gate)
        return False

    def _choose(self) -> SimThread:
        clock, lateness, waiting, in_flight = self.clock, self.lateness, self.waiting, self.network.in_flight
        self.steps = self.network.epoch = self.steps + 1
        self.busy_steps += 1
        clock.now += TURN if self.busy_steps < _SLOW_STEPS else _SLOW_TURN
        lateness.may_drift = clock.readings > 1
        if self.steps > self._step_limit:
            self.end(Spinning(f"the program was still going after {self._step_limit:,} turns"))
        while True:
            if self.stragglers.away:
                waiting += self.stragglers.settle()
            if self.main.error is not None and self.main in waiting:
                return self.main
            now = clock.now
            choices: list[Choice] = [*in_flight]
            for thread in waiting:
                if thread.deadline <= now or thread.is_ready():
                    if thread.since is None:
                        thread.since = now
                    choices.append(thread)
                else:
                    thread.since = None
            if not choices:
                self._idle()
                continue
            if len(choices) > 1:
                choices[len(in_flight) :] = sorted(choices[len(in_flight) :], key=_since)
            chosen = oldest = min(choices, key=_since) if in_flight else choices[0]
            since = _since(oldest)
            if self.ending is None and (now - since < self._max_delay or now - since < SLACK):
                if self.busy_steps < _BUSY_STEPS:
                    lateness.offer(choices, waiting, since)
                    if self.network.may_reset:
                        choices += self.network.resets(lateness.may_drift)
                chosen = choices[self.pick(choices) if len(choices) > 1 else 0]
            if self.on_choice is not None:
                self.on_choice(choices, chosen)
            if type(chosen) is SimThread:
                return chosen
            if type(chosen) is Delay:
                lateness.take(chosen)
            else:
                chosen.happen()

    def _idle(self) -> None:
        """Nothing can happen now. Move to the next deadline, unless the real world acts first."""
        deadline, hears_outside = inf, False
        for thread in self.waiting:
            deadline = min(deadline, thread.deadline)
            hears_outside |= thread.hears_outside
        self.busy_steps, self.lateness.may_drift = 0, True
        if hears_outside or self.stragglers.is_watchful:
            seconds, patient = deadline - self.clock.now, hears_outside and self.ending is None
            try:
                if self.stragglers.await_news(self.waiting, seconds, patient):
                    return
            except Spinning as spin:
                self.end(spin)
                return
        if deadline == inf:
            self.end(Deadlocked("nothing can ever wake the program"))
        else:
            self.clock.now = deadline + SLACK


def _since(choice: Choice) -> float:
    return cast(float, choice.since)
