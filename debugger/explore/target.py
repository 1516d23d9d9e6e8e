"""What is explored, and one run of it under a policy."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from types import FrameType
from typing import NamedTuple, TypeVar

from ...scheduler import view
from ...scheduler.choices import MAX_DELAY, Chooser, Option, Policy
from ...scheduler.interrupts import signal
from ..script import compile_script, execute, folder_of
from .failure import Failure, Stuck, is_program
from .forks import in_fork
from .record import imposing

T = TypeVar("T")

STEP_LIMIT = 100_000
_TIMER_IN_REACH = 2.0
"""Virtual seconds. A loop that polls until such a timer is slow, since a turn is a tick, but it does end."""
_LOOKS = 4


@dataclass(frozen=True)
class Target:
    call: Callable[[], object]
    """Runs the program once."""
    nodes: int | None = None
    step_limit: int = STEP_LIMIT
    max_delay: float = MAX_DELAY
    isolated: bool = False
    """Whether each run needs a process of its own to start afresh."""
    stall: float = 0.0
    """Real seconds without a runtime operation after which a run is `Stuck`. Zero for never."""

    def afresh(self, job: Callable[[], T]) -> T:
        """Do a job that runs the program once."""
        return in_fork(job) if self.isolated else job()


def script(path: str, args: Sequence[str]) -> Callable[[], None]:
    """A `Target.call` that runs a script as a new `__main__`, and imports the user's modules anew."""
    code = compile_script(path)
    folder = folder_of(code)

    def call() -> None:
        sys.modules.pop("__main__", None)
        known, folders = len(sys.modules), sys.path[:]
        try:
            execute(code, args, folder)
        finally:
            sys.path[:] = folders
            if len(sys.modules) > known + 1:  # more than `__main__`
                _forget_modules(len(sys.modules) - known)
            sys.modules.pop("__main__", None)

    return call


def _forget_modules(newest: int) -> None:
    """Drop the user's own among the modules that were imported last, which are at the dictionary's end."""
    for name, module in list(islice(reversed(sys.modules.items()), newest)):
        where = getattr(module, "__dict__", {})
        if is_program(where.get("__file__") or next(iter(where.get("__path__", ())), "<frozen >")):
            del sys.modules[name]


class Outcome(NamedTuple):
    failure: Failure | None
    steps: int
    picks: dict[int, int]
    """Those that were not 0, by the number of the choice."""
    widths: list[int]
    """How many options each choice had. A decision with one option is no choice."""
    cut_short: bool
    """It reached the step limit while polling for a timer, which proves nothing."""


class Attempt(Chooser):
    """One run. After `patience` choices the default schedule takes over, so no policy starves a thread."""

    def __init__(self, target: Target, policy: Policy, patience: int = sys.maxsize) -> None:
        super().__init__(policy, target.step_limit, record=False)
        self.max_delay = target.max_delay
        self.error: BaseException | None = None
        self._target = target
        self._patience = patience
        self._picks: dict[int, int] = {}
        self._widths: list[int] = []
        limit = target.step_limit
        self._milestones = [sys.maxsize, limit, limit * 98 // 100, limit * 96 // 100]
        self._near_timers: list[set[tuple[float, int]]] = []
        self._idle_looks = self._steps_seen = 0

    def choose(self, options: Sequence[Option]) -> Option:
        if self.steps >= self._milestones[-1]:
            self._milestones.pop()
            self._near_timers.append(_near_timers())
        if len(options) == 1:
            return options[0]
        made = len(self._widths)
        self._widths.append(len(options))
        if made < self._patience and (pick := self.policy.choose(options)):
            self._picks[made] = pick
            return options[pick]
        return options[0]

    def run(self, random_seed: int) -> Outcome:
        target = self._target
        if target.stall:
            signal.signal(signal.SIGALRM, self._look)
            signal.setitimer(signal.ITIMER_REAL, target.stall / _LOOKS, target.stall / _LOOKS)
        try:
            with imposing(self, target.nodes, random_seed):
                target.call()
        except BaseException as error:
            self.error = error
        if target.stall:
            signal.setitimer(signal.ITIMER_REAL, 0)
        failure = Failure.of(self.error)
        # The timers of a loop that sleeps or times out come and go. One that is polled for stays.
        cut_short = (
            failure is not None
            and failure.name == "StepLimit"
            and any(earlier & later for earlier, later in pairwise(self._near_timers))
        )
        return Outcome(None if cut_short else failure, self.steps, self._picks, self._widths, cut_short)

    def _look(self, number: int, frame: FrameType | None) -> None:
        self._idle_looks = self._idle_looks + 1 if self.steps == self._steps_seen else 0
        self._steps_seen = self.steps
        if self._idle_looks >= _LOOKS:
            self._idle_looks = 0
            raise Stuck(
                f"no runtime operation for {self._target.stall:.0f} seconds. A thread that waits in "
                "a bare loop, or on an OS lock, holds up every other thread"
            )


def _near_timers() -> set[tuple[float, int]]:
    running = view.running_node()
    if running is None:
        return set()
    reach = view.clock(running) + _TIMER_IN_REACH
    soonest = (timer for node in view.nodes(running) for timer in islice(view.timers(node)[1], 16))
    return {(deadline, thread.id) for deadline, thread in soonest if deadline <= reach}
