"""The run on the default schedule, and what it shows of how the program can be searched."""

from __future__ import annotations

import gc
import logging
import os
import random
import signal
import sys
import threading
from dataclasses import replace
from functools import partial
from time import monotonic
from traceback import walk_stack
from types import FrameType
from typing import NamedTuple

from ..runtimes.choices import CannotExplore
from ..source.places import program_place
from .failure import Stuck
from .forks import in_fork
from .libraries import is_third_party, newest_modules
from .policies.replay import Replay
from .sandbox.run import RunSandbox
from .target import SearchTarget
from .trial import ObservedTrial, Outcome, Trial


class Baseline(NamedTuple):
    outcome: Outcome
    seconds: float
    uses_random: bool
    timeouts: list[float]
    libraries: dict[str, str]
    """The modules that can be imported ahead of a run, and their files."""
    uses_third_party: bool
    is_slow: bool
    """Whether it took too much of the time to be made twice. A process for each run then costs little."""
    leaves_state: bool
    """Whether a second run in the same process would not start as the first did."""
    has_fixed_address: bool


def measure(target: SearchTarget, random_seed: int, seconds: float) -> Baseline:
    try:
        return in_fork(partial(_measure, target, random_seed, seconds), monotonic() + seconds + 2)
    except TimeoutError:
        raise _too_long(seconds, "") from None


def _too_long(seconds: float, place: str) -> CannotExplore:
    return CannotExplore(
        f"the first run did not end within {seconds:g} seconds{place and f'; it was {place}'}. "
        "Make the program smaller, or allow more seconds"
    )


def _measure(target: SearchTarget, random_seed: int, seconds: float) -> Baseline:
    places = []

    def give_up(number: int, frame: FrameType | None) -> None:
        places.append(program_place(outer for outer, _ in walk_stack(frame)))
        raise Stuck

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    start, known = monotonic(), len(sys.modules) - ("__main__" in sys.modules)
    trial = ObservedTrial(target, Replay({}))
    outcome = trial.run(random_seed)
    signal.setitimer(signal.ITIMER_REAL, 0)
    if places:
        raise _too_long(seconds, places[0])
    took = monotonic() - start
    is_slow = took > seconds / 4
    uses_random = random.getstate() != random.Random(random_seed).getstate()
    modules = newest_modules(len(sys.modules) - known)
    guard = target.sandbox.guard if isinstance(target.sandbox, RunSandbox) else None
    # A library may read the environment as it is imported, and a fork has none of its OS threads.
    can_preload = threading.active_count() == 1 and not (guard and guard.changed_process)
    return Baseline(
        outcome,
        took,
        uses_random,
        list(trial.timeouts()),
        modules if can_preload else {},
        any(is_third_party(name, origin) for name, origin in modules.items()),
        is_slow,
        not (target.isolated or outcome.failure or is_slow or _repeats(target, random_seed, outcome, took)),
        guard is not None and guard.has_fixed_address,
    )


def _repeats(target: SearchTarget, random_seed: int, first: Outcome, took: float) -> bool:
    before = _footprint()
    second = Trial(replace(target, stall=0.5 + 2 * took), Replay({})).run(random_seed)
    return second == first and _footprint() == before


def _footprint() -> tuple[int, ...]:
    """What would pile up, run after run."""
    gc.collect()
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    handlers = sum(len(getattr(logger, "handlers", ())) for logger in loggers)
    return len(os.listdir("/dev/fd")), threading.active_count(), handlers
