"""`explore`: searching the schedules of one function, from a test."""

from __future__ import annotations

import inspect
import random
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from .. import running_test
from . import policies
from .attaching import known_runtimes
from .callers import Caller, caller_of
from .options import checked_options
from .plan import SearchPlan
from .policies.replay import Replay
from .replay import PendingReplay, Replayer
from .report import Report, investigate
from .target import DEFAULTS, SearchTarget
from .trial import Trial


def explore(
    function: Callable[..., object],
    /,
    *args: object,
    nodes: int | None = None,
    runs: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    policy: str = policies.MIX,
    steps: int = DEFAULTS.step_limit,
    max_delay: float | None = None,
    faults: str | Iterable[str] = (),
    max_faults: int = DEFAULTS.max_faults,
    allow_effects: bool = False,
    jobs: int | None = None,
) -> Report:
    """Call `function(*args)` under many schedules, and raise its failure if it has one.

    An `async def` is run as `main`; a plain function must call `run` or `asyncio.run` itself. Each run is
    made in a fork, and so starts from the caller's present state. One more, the failing or the default one,
    is made in the caller's process. The options are those of `stdb explore`; the default budget is 500 runs
    or 10 seconds. Raises `CannotExplore` where that command exits with 2.
    """
    __tracebackhide__ = True
    if not callable(function):
        raise TypeError(f"explore() takes a function, not {type(function).__name__}: write explore(f, *args)")
    if any(runtime.is_running() for runtime in known_runtimes()):
        raise RuntimeError("explore() cannot be called inside run()")
    conditions, plan = checked_options(
        nodes=nodes,
        runs=runs,
        seconds=seconds,
        seed=seed,
        policy=policy,
        steps=steps,
        max_delay=max_delay,
        faults=faults,
        max_faults=max_faults,
        allow_effects=allow_effects,
        jobs=jobs,
    )
    target = SearchTarget(as_program(function, args), conditions, isolated=True)
    caller = caller_of(running_test.item)
    caller.calls += 1
    name = f"{caller.name} #{caller.calls}"
    state = random.getstate()
    try:
        if PendingReplay.current is not None:
            return _replay(target, name, PendingReplay.current)
        report = investigate(target, plan)
        if report.failed:
            _fail(target, report, name, caller)
        run_by_default(target, plan)
        return report
    finally:
        random.setstate(state)


def as_program(function: Callable[..., object], args: Sequence[object] = ()) -> Callable[[], object]:
    if not inspect.iscoroutinefunction(function):
        return partial(function, *args)
    return next(filter(None, (runtime.as_main(function, args) for runtime in known_runtimes())))


def run_by_default(target: SearchTarget, plan: SearchPlan) -> None:
    """A run in this process, for coverage and for whatever the test looks at afterwards."""
    __tracebackhide__ = True
    trial = Trial(target, Replay({}))
    if trial.run(plan.random_seed(0)).failure is not None and trial.error is not None:
        raise trial.error


def _replay(target: SearchTarget, name: str, pending: PendingReplay) -> Report:
    """Under `stdb --replay` nothing is searched."""
    __tracebackhide__ = True
    if pending.schedule.call != name:
        run_by_default(target, SearchPlan())
        return Report("Ran the default schedule only, on the way to a replay.", 1)
    pending.reached = True
    try:
        with Replayer(pending.schedule):
            target.call()
    except BaseException as error:
        pending.error = error
        raise
    raise AssertionError("a replay ends with its failure or with Departure")


def _fail(target: SearchTarget, report: Report, name: str, caller: Caller) -> None:
    """Raise the failure itself where that is safe, so that pytest shows its frames and values."""
    __tracebackhide__ = True
    if (schedule := report.schedule) is None:
        raise AssertionError(report.text())
    if not report.is_safe_to_repeat():
        raise AssertionError(f"{report.text()}\n\n{caller.save(schedule, name)}")
    try:
        with Replayer(schedule):
            target.call()
    except BaseException as error:
        if schedule.failure not in ("Skipped", "XFailed"):
            note = f"\n{report.text(with_error=False)}\n\n{caller.save(schedule, name)}"
            vars(error).setdefault("__notes__", []).append(note)  # a frozen dataclass refuses `add_note`
        raise
