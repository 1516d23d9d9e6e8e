"""Looking for a failing schedule: the default one, its neighbours, and then the policies on all cores."""

from __future__ import annotations

import os
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from math import inf
from time import monotonic

from ..runtimes.choices import CannotExplore
from . import policies
from .baseline import Baseline, measure
from .delays import DelayLimit, longer_limits
from .forks import Fork
from .libraries import preload
from .plan import SearchPlan
from .policies.replay import Replay
from .target import SearchTarget
from .trial import FailingRun, Trial
from .worker import SearchWorker, Share, Tally, Worthwhile

_FIRST_RUN_SECONDS = 10.0
_STALL_SECONDS = 4.0
_ROUNDS = (30, 10_000), (5000, 200_000)
"""The runs and steps that the mix spends on each try at running every schedule."""
_BETWEEN_ROUNDS = 200
_RUNS_OF_A_WORKER = 2000
"""Then a new process takes over, for runs leak: the threads of a lost node are never freed."""

Stage = Callable[[], FailingRun | None]


class NothingToVary(CannotExplore):
    """The program ran no runtime that can be explored."""


class Search:
    """After `run`, the attributes say what was covered."""

    baseline: Baseline

    def __init__(
        self, target: SearchTarget, plan: SearchPlan, progress: Callable[[int], object] | None = None
    ) -> None:
        self.target = target
        self.limits = [DelayLimit(target.conditions.max_delay)]
        """The usual one, and then those that suit the program's timeouts."""
        self.schedules: dict[DelayLimit, int] = {}
        """How many the program has, for each limit under which every one was run as it was planned."""
        self.unfinished = 0
        """How many runs were still going when the time was up."""
        self._longest = 0  # the most decisions seen in a run
        self._plan = plan
        self._progress = progress
        self._jobs = plan.jobs or usable_cores()
        self._deadline = monotonic() + plan.seconds
        self.tally = Tally(self._jobs)

    @property
    def runs(self) -> int:
        return sum(self.tally.runs)

    def run(self) -> FailingRun | None:
        plan, usual = self._plan, self.limits[0]
        seconds = 60.0 if plan.seconds == inf else max(plan.seconds, _FIRST_RUN_SECONDS)
        self.baseline = measure(self.target, plan.random_seed(0), seconds)
        self.target = replace(self.target, stall=max(_STALL_SECONDS, 50 * self.baseline.seconds))
        first = self.baseline.outcome
        self.tally.runs[0], self.tally.cut_short[0] = 1, first.cut_short
        if first.failure is not None:
            return FailingRun(1, "default", plan.random_seed(0), first.failure, {}, usual.seconds, 0)
        if not any(first.steps):
            entry_points = " or ".join(runtime.entry_point for runtime in self.target.runtimes)
            raise NothingToVary(f"there is nothing to vary: the program never calls {entry_points}")
        self._suit_the_program()
        for stage in self._stages():
            if monotonic() > self._deadline or self.runs >= plan.runs:
                break
            if (failing := stage()) is not None:
                return failing
        return None

    def _suit_the_program(self) -> None:
        baseline, first = self.baseline, self.baseline.outcome
        self._longest = len(first.widths)
        if not first.widths and not first.cut_short:
            self.schedules[self.limits[0]] = 1
        if self._plan.suit_delay:
            self.limits += longer_limits(baseline.timeouts, self.limits[0].seconds)
        if baseline.has_fixed_address:
            self._jobs = 1
        if baseline.libraries and not self.target.isolated:
            Trial(replace(self.target, call=partial(preload, baseline.libraries)), Replay({})).run(0)
        if baseline.leaves_state or baseline.is_slow:
            self.target = replace(self.target, isolated=True)

    def _open_limits(self) -> list[DelayLimit]:
        return [limit for limit in self.limits if limit not in self.schedules]

    def _stages(self) -> Iterator[Stage]:
        plan = self._plan
        if plan.policy == policies.EXHAUSTIVE:
            for limit in self._open_limits():
                yield partial(self._enumerate, limit, self._jobs, lambda *_: True, self._proof_needs_forks())
            return
        if plan.policy == policies.MIX:
            # Small programs get a proof. Others soon move on, since most of their schedules are alike.
            for limit in self._open_limits():
                yield partial(self._survey, limit, *_ROUNDS[0], eager=True)
            if limits := self._open_limits():
                yield partial(self._sample, limits, self.runs + _BETWEEN_ROUNDS * len(limits))
            for limit in self._open_limits():
                yield partial(self._survey, limit, *_ROUNDS[1], eager=False)
        while limits := self.limits if self.baseline.uses_random else self._open_limits():
            yield partial(self._sample, limits, self.runs + _RUNS_OF_A_WORKER * self._jobs)

    def _survey(self, limit: DelayLimit, runs: int, steps: int, eager: bool) -> FailingRun | None:
        """Enumerate for as long as the end may be within the bounds. If `eager`, for a while even if not."""
        left, halfway = self._plan.runs - self.runs, (monotonic() + self._deadline) / 2

        def worthwhile(ran: int, pending: int, spent: int) -> bool:
            promising = ran + pending < min(runs, left) or (eager and ran < min(runs, left // 4))
            return promising and spent < steps and monotonic() < halfway

        if self._proof_needs_forks() and not eager:
            # Forks are several times slower, so first see without them whether the end is in reach.
            failing = self._enumerate(limit, 1, worthwhile, forks=False)
            if self.schedules.pop(limit, None) is None:
                return failing
        return self._enumerate(limit, 1, worthwhile, self._proof_needs_forks())

    def _proof_needs_forks(self) -> bool:
        """What a library keeps from run to run may hide a failure."""
        return self.baseline.uses_third_party and not self.target.isolated

    def _enumerate(
        self, limit: DelayLimit, jobs: int, worthwhile: Worthwhile, forks: bool
    ) -> FailingRun | None:
        target = replace(self.target, isolated=self.target.isolated or forks)
        widths = self.baseline.outcome.widths
        shares = self._spread(target, jobs, lambda worker: worker.enumerate(limit, widths, worthwhile))
        counts = [share.schedules for share in shares if share.schedules is not None]
        if any(self.tally.strayed):
            self.target = replace(self.target, isolated=True)
        elif len(counts) == jobs and not any(self.tally.cut_short):
            self.schedules[limit] = 1 + sum(counts)
        return _earliest(shares)

    def _sample(self, limits: list[DelayLimit], last: int) -> FailingRun | None:
        horizons = max(len(self.baseline.outcome.widths), 4), max(self._longest, 4)
        steps = zip(self.target.runtimes, self.baseline.outcome.steps, strict=True)
        favoured = [name for runtime, count in steps if count for name in runtime.favoured]
        work = partial(SearchWorker.sample, limits=limits, horizons=horizons, last=last, favoured=favoured)
        return _earliest(self._spread(self.target, self._jobs, work))

    def _spread(self, target: SearchTarget, jobs: int, work: Callable[[SearchWorker], Share]) -> list[Share]:
        """Do `work` in a process for each worker, until all are done or the time is up."""
        policies.sampling()  # imports them once for all the workers
        workers = [SearchWorker(target, self._plan, self._deadline, self.tally, i, jobs) for i in range(jobs)]
        shares = []
        with ExitStack() as stack:
            running = [stack.enter_context(Fork(partial(work, worker))) for worker in workers]
            # Workers watch the deadline themselves. This margin is for a run that is under way.
            while running and monotonic() < self._deadline + 1:
                for child in select.select(running, [], [], 0.1)[0]:
                    running.remove(child)
                    shares.append(child.result())
                if self._progress is not None:
                    self._progress(self.runs)
        self.unfinished += len(running)
        self._longest = max([self._longest, *(share.longest for share in shares)])
        return shares


def _earliest(shares: list[Share]) -> FailingRun | None:
    return min((share.failing for share in shares if share.failing), default=None)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
