"""One process's share of a stage of the search."""

from __future__ import annotations

import mmap
import os
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from time import monotonic
from typing import NamedTuple

from . import policies
from .delays import DelayLimit
from .failure import is_timeout
from .plan import SearchPlan
from .policies.base import SearchPolicy
from .policies.exhaustive import ScheduleTree
from .policies.faults import FaultInjector
from .policies.replay import Replay
from .target import SearchTarget
from .trial import FailingRun, ObservedTrial, Outcome, Trial

Worthwhile = Callable[[int, int, int], bool]
"""Whether to go on, given the runs that were made, those that are known to remain, and the steps spent."""


class Tally:
    """Counts that all processes share. Each worker has a cell in each row."""

    def __init__(self, workers: int) -> None:
        cells = memoryview(mmap.mmap(-1, 5 * 8 * workers)).cast("q")
        self.runs = cells[0::5]
        self.cut_short = cells[1::5]
        self.strayed = cells[2::5]
        """Runs that were not offered the choices that an earlier run had at the same point."""
        self.excused = cells[3::5]
        """Failures that a longer delay caused, and that do not count."""
        self.failing_numbers = cells[4::5]


class Share(NamedTuple):
    """What a worker found."""

    failing: FailingRun | None = None
    schedules: int | None = None
    """How many there are in its share, if it ran them all."""
    longest: int = 0


class SearchWorker:
    """Of `count` workers, number `index` makes every `count`th run after those that are done."""

    def __init__(
        self, target: SearchTarget, plan: SearchPlan, deadline: float, tally: Tally, index: int, count: int
    ) -> None:
        self._target = target
        self._plan = plan
        self._deadline = deadline
        self._tally = tally
        self._index, self._count = index, count
        self._done = sum(tally.runs)
        self._parent = os.getpid()

    def enumerate(self, limit: DelayLimit, default: Sequence[int], worthwhile: Worthwhile) -> Share:
        """Run the schedules in turn. `default` has the widths of the default one, under the usual limit."""
        target, random_seed = self._target.changed(max_delay=limit.seconds), self._plan.random_seed(0)
        if limit.timeout:
            default = target.afresh(partial(Trial(target, Replay({})).run, random_seed)).widths
        tree = ScheduleTree(default, self._index, self._count)
        numbers = self._numbers(self._plan.runs)
        ran = longest = steps = 0
        for picks in tree:
            number = next(numbers, None)
            if number is None or not worthwhile(ran, tree.pending, steps):
                return Share(longest=longest)
            outcome = self._try(target, limit, Replay(picks), random_seed)
            if outcome.failure is not None:
                return self._found(number, policies.EXHAUSTIVE, random_seed, limit, outcome)
            if not tree.grow(picks, outcome.widths):
                self._tally.strayed[self._index] += 1
            ran, longest, steps = ran + 1, max(longest, len(outcome.widths)), steps + sum(outcome.steps)
        return Share(schedules=ran, longest=longest)

    def sample(
        self, limits: Sequence[DelayLimit], horizons: Sequence[int], last: int, favoured: Sequence[str]
    ) -> Share:
        """Make runs up to number `last`, with the policies and the limits in rotation."""
        creators = policies.sampling()
        names = [*favoured, *creators] if self._plan.policy == policies.MIX else [self._plan.policy]
        targets = [self._target.changed(max_delay=limit.seconds) for limit in limits]
        conditions = self._target.conditions
        patience = 4 * max(horizons) + 1000
        draws = random.Random()
        for number in self._numbers(last):
            turn, which = divmod(number, len(names))
            turn %= len(limits)
            random_seed = self._plan.random_seed(number)
            draws.seed(random_seed + (1 << 63))  # apart from what the program draws
            horizon = draws.choice(horizons)
            policy = creators[names[which]](draws, horizon)
            if conditions.faults and conditions.max_faults:
                policy = FaultInjector(policy, draws, horizon, conditions.max_faults)
            outcome = self._try(targets[turn], limits[turn], policy, random_seed, patience)
            if outcome.failure is not None:
                return self._found(number, names[which], random_seed, limits[turn], outcome)
        return Share()

    def _numbers(self, last: int) -> Iterator[int]:
        """The numbers of its runs, for as long as they are wanted."""
        failing_numbers = self._tally.failing_numbers
        for number in range(self._done + 1 + self._index, min(last, self._plan.runs) + 1, self._count):
            if monotonic() > self._deadline or os.getppid() != self._parent:
                return
            if any(failing_numbers) and any(0 < failing < number for failing in failing_numbers):
                return
            yield number

    def _try(
        self,
        target: SearchTarget,
        limit: DelayLimit,
        policy: SearchPolicy,
        random_seed: int,
        patience: int = sys.maxsize,
    ) -> Outcome:
        outcome = target.afresh(partial(Trial(target, policy, patience).run, random_seed))
        self._tally.runs[self._index] += 1
        self._tally.cut_short[self._index] += outcome.cut_short
        if outcome.failure is None or not limit.timeout:
            return outcome
        if target.afresh(partial(_counts, target, limit, outcome.picks, random_seed)):
            return outcome
        self._tally.excused[self._index] += 1
        return outcome._replace(failure=None)

    def _found(
        self, number: int, policy: str, random_seed: int, limit: DelayLimit, outcome: Outcome
    ) -> Share:
        failure, steps = outcome.failure, sum(outcome.steps)
        assert failure is not None
        self._tally.failing_numbers[self._index] = number
        return Share(FailingRun(number, policy, random_seed, failure, outcome.picks, limit.seconds, steps))


def _counts(target: SearchTarget, limit: DelayLimit, picks: dict[int, int], random_seed: int) -> bool:
    trial = ObservedTrial(target, Replay(picks))
    trial.run(random_seed)
    return limit.was_needed(trial.timeouts()) and not is_timeout(trial.error)
