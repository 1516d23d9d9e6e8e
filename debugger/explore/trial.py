"""One run of the program under a policy."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from traceback import format_exc
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple

from ..runtimes.choices import C, CannotExplore, ControlledRun, Purpose
from .attaching import attach, detach, finish
from .failure import Failure, Stuck
from .policies.base import SearchPolicy
from .target import SearchTarget

if TYPE_CHECKING:
    import signal
else:
    # `signal` tries to turn every handler into an enum member, which takes a thirtieth of a short run.
    import _signal as signal

_LOOKS = 4


class Outcome(NamedTuple):
    failure: Failure | None
    steps: list[int]
    """How many each of the target's runtimes made."""
    picks: dict[int, int]
    """Those that were not 0, by the number of the decision. Decisions with one choice are not counted."""
    widths: list[int]
    """How many choices each of those decisions had."""
    cut_short: bool
    """It reached the step limit while polling for a timer, which proves nothing."""


class FailingRun(NamedTuple):
    number: int
    """From 1. The lowest wins, so that the result does not depend on which process was quickest."""
    policy: str
    random_seed: int
    failure: Failure
    picks: dict[int, int]
    max_delay: float
    steps: int


class Trial:
    """After `patience` decisions the default schedule takes over, so that no policy starves a thread."""

    purpose: Purpose = "search"

    def __init__(self, target: SearchTarget, policy: SearchPolicy, patience: int = sys.maxsize) -> None:
        self.error: BaseException | None = None
        self.runs: list[ControlledRun[Any]] = []
        self._target = target
        self._choose = policy.choose
        self._patience = patience
        self._picks: dict[int, int] = {}
        self._widths: list[int] = []
        self._idle_looks = self._steps_seen = 0
        self._policy_error = ""

    def decide(self, run: ControlledRun[C], choices: Sequence[C]) -> int:
        made = len(self._widths)
        self._widths.append(len(choices))
        try:
            if made < self._patience and (pick := self._choose(run, choices)):
                self._picks[made] = pick
                return pick
        except RecursionError:
            raise  # the program has used up the stack
        except Exception:
            # It must not pass through the program, which might catch it or be blamed for it.
            self._policy_error, self._patience = format_exc(), 0
        return 0

    def run(self, random_seed: int) -> Outcome:
        target = self._target
        with target.sandbox:
            self.runs = attach(target.runtimes, target.conditions, random_seed, self.decide, self.purpose)
            if target.stall:
                signal.signal(signal.SIGALRM, self._look)
                signal.setitimer(signal.ITIMER_REAL, target.stall / _LOOKS, target.stall / _LOOKS)
            try:
                target.call()
            except BaseException as error:
                self.error = error
            self.error = finish(self.runs, self.error)
            if target.stall:
                signal.setitimer(signal.ITIMER_REAL, 0)
            detach(self.runs)
        if self._policy_error:
            raise CannotExplore(f"the policy failed, not the program:\n{self._policy_error.rstrip()}")
        if isinstance(self.error, CannotExplore):
            raise self.error
        failure = Failure.of(self.error, target.runtimes)
        cut_short = (
            failure is not None and failure.kind == "step limit" and any(r.was_polling() for r in self.runs)
        )
        steps = [run.steps for run in self.runs]
        return Outcome(None if cut_short else failure, steps, self._picks, self._widths, cut_short)

    def _look(self, number: int, frame: FrameType | None) -> None:
        steps = sum(run.steps for run in self.runs)
        self._idle_looks = self._idle_looks + 1 if steps == self._steps_seen else 0
        self._steps_seen = steps
        if self._idle_looks >= _LOOKS:
            self._idle_looks = 0
            raise Stuck(
                f"no runtime operation for {self._target.stall:.0f} seconds. A thread that waits in "
                "a bare loop, or on an OS lock, holds up every other thread"
            )


class ObservedTrial(Trial):
    """A slower one, whose runs can afterwards answer what they answer for a recording."""

    purpose = "record"

    def decide(self, run: ControlledRun[C], choices: Sequence[C]) -> int:
        return super().decide(run, choices) if len(choices) > 1 else 0

    def timeouts(self) -> dict[float, bool]:
        return {length: ran_out for run in self.runs for length, ran_out in run.timeouts().items()}
