"""Looking for a failing schedule: the default one, its neighbours, and then the policies on all cores."""

from __future__ import annotations

import mmap
import os
import random
import select
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from time import monotonic
from traceback import walk_stack
from types import FrameType
from typing import NamedTuple

from ..runtimes.choices import CannotExplore
from ..source.places import program_place
from . import policies
from .failure import Stuck
from .forks import Fork, in_fork
from .policies.base import SearchPolicy
from .policies.exhaustive import ScheduleTree
from .policies.replay import Replay
from .target import SearchTarget
from .trial import FailingRun, Outcome, Trial

_FIRST_RUN_SECONDS = 10.0
_STALL_SECONDS = 4.0
_ROUNDS = (30, 10_000), (5000, 200_000)
"""The runs and steps that the mix spends on each try at running every schedule."""
_BETWEEN_ROUNDS = 200


@dataclass(frozen=True)
class SearchPlan:
    """The search ends after `runs` or `seconds`, whichever comes first."""

    runs: int = sys.maxsize
    seconds: float = inf
    seed: int = 0
    policy: str = policies.MIX
    jobs: int = 0
    """How many processes. Zero for one a core."""

    def random_seed(self, number: int) -> int:
        """What a run seeds `random` with. The default run and the exhaustive ones share number 0."""
        return (self.seed * 1_000_003 + number) % (1 << 63)


class Baseline(NamedTuple):
    """The run on the default schedule."""

    outcome: Outcome
    seconds: float
    uses_random: bool


class _WorkerResult(NamedTuple):
    failing: FailingRun | None = None
    schedules: int | None = None
    """How many there are in this worker's share, if it ran them all."""
    longest: int = 0


class Search:
    """After `run`, the attributes say what was covered."""

    baseline: Baseline

    def __init__(
        self, target: SearchTarget, plan: SearchPlan, progress: Callable[[int], object] | None = None
    ) -> None:
        self.target = target
        self.schedules = 0
        """How many schedules the program has, if every one was run."""
        self.unfinished = 0
        """How many runs were still going when the time was up."""
        self._longest = 0  # the most decisions seen in a run
        self._plan = plan
        self._progress = progress
        self._creators = policies.sampling()
        self._jobs = plan.jobs or _cores()
        self._deadline = monotonic() + plan.seconds
        self._parent = os.getpid()
        # Each worker has a cell in each row: its runs, those cut short, and the number of one that failed.
        cells = memoryview(mmap.mmap(-1, 3 * 8 * self._jobs)).cast("q")
        self._runs, self._cut, self._failing_numbers = (cells[row::3] for row in range(3))

    @property
    def runs(self) -> int:
        return sum(self._runs)

    @property
    def cut_short(self) -> int:
        return sum(self._cut)

    def run(self) -> FailingRun | None:
        for runtime in self.target.runtimes:
            runtime.prepare()
        first = self._run_default()
        if first.failure is not None:
            return FailingRun(1, "default", self._plan.random_seed(0), first.failure, {})
        self._longest = len(first.widths)
        self.schedules = 0 if first.widths or first.cut_short else 1
        for work, jobs in self._stages():
            if monotonic() > self._deadline or self.runs >= self._plan.runs:
                break
            if (failing := self._spread(work, jobs)) is not None:
                return failing
        return None

    def _stages(self) -> Iterator[tuple[Callable[[int], _WorkerResult], int]]:
        plan = self._plan
        if plan.policy == policies.EXHAUSTIVE:
            if not self.schedules:
                yield partial(self._enumerate, 1, self._jobs, lambda *_: True), self._jobs
            return
        if plan.policy == policies.MIX and not self.schedules:
            # Small programs get a proof. Others soon move on, since most of their schedules are alike.
            yield partial(self._survey, 1, *_ROUNDS[0], True), 1
            if not self.schedules:
                yield partial(self._sample, self.runs, self.runs + _BETWEEN_ROUNDS), self._jobs
                yield partial(self._survey, self.runs, *_ROUNDS[1], False), 1
        if not self.schedules or self.baseline.uses_random:
            yield partial(self._sample, self.runs, plan.runs), self._jobs

    def _run_default(self) -> Outcome:
        seconds = 60.0 if self._plan.seconds == inf else max(self._plan.seconds, _FIRST_RUN_SECONDS)
        try:
            found = in_fork(partial(self._measure, seconds), monotonic() + seconds + 2)
        except TimeoutError:
            found = ""
        if isinstance(found, str):
            raise CannotExplore(
                f"the first run did not end within {seconds:g} seconds{found and f'; it was {found}'}. "
                "Make the program smaller, or allow more seconds"
            )
        self.baseline = found
        self.target = replace(self.target, stall=max(_STALL_SECONDS, 50 * found.seconds))
        self._runs[0], self._cut[0] = 1, found.outcome.cut_short
        return found.outcome

    def _measure(self, seconds: float) -> Baseline | str:
        """The baseline, or where the program was when its time was up."""
        places = []

        def give_up(number: int, frame: FrameType | None) -> None:
            places.append(program_place(outer for outer, _ in walk_stack(frame)))
            raise Stuck

        signal.signal(signal.SIGALRM, give_up)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        start = monotonic()
        outcome = Trial(self.target, Replay({})).run(self._plan.random_seed(0))
        signal.setitimer(signal.ITIMER_REAL, 0)
        uses_random = random.getstate() != random.Random(self._plan.random_seed(0)).getstate()
        return places[0] if places else Baseline(outcome, monotonic() - start, uses_random)

    def _spread(self, work: Callable[[int], _WorkerResult], jobs: int) -> FailingRun | None:
        """Call `work` with each worker's index, in a process each, until all are done or the time is up."""
        parts = []
        with ExitStack() as stack:
            running = [stack.enter_context(Fork(partial(work, worker))) for worker in range(jobs)]
            # Workers watch the deadline themselves. This margin is for a run that is under way.
            while running and monotonic() < self._deadline + 1:
                for child in select.select(running, [], [], 0.1)[0]:
                    running.remove(child)
                    parts.append(child.result())
                if self._progress is not None:
                    self._progress(self.runs)
        self.unfinished += len(running)
        self._longest = max([self._longest, *(part.longest for part in parts)])
        shares = [part.schedules for part in parts if part.schedules is not None]
        if len(shares) == jobs and not self.cut_short:
            self.schedules = 1 + sum(shares)
        return min((part.failing for part in parts if part.failing), default=None)

    # In the workers

    def _numbers(self, first: int, last: int, step: int) -> Iterator[int]:
        """The numbers of a worker's runs, for as long as they are wanted."""
        for number in range(first, min(last, self._plan.runs) + 1, step):
            if monotonic() > self._deadline or os.getppid() != self._parent:
                return
            if any(self._failing_numbers) and any(0 < failing < number for failing in self._failing_numbers):
                return
            yield number

    def _try(
        self, worker: int, policy: SearchPolicy, random_seed: int, patience: int = sys.maxsize
    ) -> Outcome:
        outcome = self.target.afresh(partial(Trial(self.target, policy, patience).run, random_seed))
        self._runs[worker] += 1
        self._cut[worker] += outcome.cut_short
        return outcome

    def _found(
        self, worker: int, number: int, policy: str, random_seed: int, outcome: Outcome
    ) -> _WorkerResult:
        assert outcome.failure is not None
        self._failing_numbers[worker] = number
        return _WorkerResult(FailingRun(number, policy, random_seed, outcome.failure, outcome.picks))

    def _survey(self, done: int, runs: int, steps: int, eager: bool, worker: int) -> _WorkerResult:
        """Enumerate for as long as the end may be within the bounds. If `eager`, for a while even if not."""
        left, halfway = self._plan.runs - done, (monotonic() + self._deadline) / 2

        def worthwhile(ran: int, pending: int, spent: int) -> bool:
            promising = ran + pending < min(runs, left) or (eager and ran < min(runs, left // 4))
            return promising and spent < steps and monotonic() < halfway

        return self._enumerate(done, 1, worthwhile, worker)

    def _enumerate(
        self, done: int, shares: int, worthwhile: Callable[[int, int, int], bool], worker: int
    ) -> _WorkerResult:
        tree, random_seed = (
            ScheduleTree(self.baseline.outcome.widths, worker, shares),
            self._plan.random_seed(0),
        )
        numbers = self._numbers(done + 1 + worker, self._plan.runs, shares)
        ran = longest = steps = 0
        for picks in tree:
            number = next(numbers, None)
            if number is None or not worthwhile(ran, tree.pending, steps):
                return _WorkerResult(longest=longest)
            outcome = self._try(worker, Replay(picks), random_seed)
            if outcome.failure is not None:
                return self._found(worker, number, policies.EXHAUSTIVE, random_seed, outcome)
            tree.grow(picks, outcome.widths)
            ran, longest, steps = ran + 1, max(longest, len(outcome.widths)), steps + sum(outcome.steps)
        return _WorkerResult(schedules=ran, longest=longest)

    def _sample(self, done: int, last: int, worker: int) -> _WorkerResult:
        names = list(self._creators) if self._plan.policy == policies.MIX else [self._plan.policy]
        horizons = max(len(self.baseline.outcome.widths), 4), max(self._longest, 4)
        patience = 4 * max(horizons) + 1000
        draws = random.Random()
        for number in self._numbers(done + 1 + worker, last, self._jobs):
            name, random_seed = names[number % len(names)], self._plan.random_seed(number)
            draws.seed(random_seed + (1 << 63))  # apart from what the program draws
            policy = self._creators[name](draws, draws.choice(horizons))
            outcome = self._try(worker, policy, random_seed, patience)
            if outcome.failure is not None:
                return self._found(worker, number, name, random_seed, outcome)
        return _WorkerResult()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
