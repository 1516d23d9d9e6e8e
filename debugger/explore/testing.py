"""`explore`: searching the schedules of one function, from a test."""

from __future__ import annotations

import inspect
import os
import random
import re
import shlex
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from math import inf

from ...scheduler import run
from ...scheduler.choices import MAX_DELAY
from ...scheduler.settings import MAX_NODES
from ...scheduler.view import running_node
from ..script import HASH_SEED
from . import policies, replay
from .policies.replay import Replay
from .report import Report, investigate
from .schedule import MAX_SECONDS, Schedule, save_as_new
from .search import Plan
from .target import STEP_LIMIT, Attempt, Target

RUNS, SECONDS = 500, 10.0


@dataclass
class Caller:
    """The test, or else the script, that calls `explore`."""

    name: str = "program"
    command: list[str] = field(default_factory=lambda: sys.argv[:])
    """The words that make `stdb` run it."""
    folder: Callable[[], str] = lambda: tempfile.mkdtemp(prefix="stackthreads-")  # noqa: E731
    calls: int = 0


_script = Caller()


def explore(
    function: Callable[..., object],
    /,
    *args: object,
    nodes: int | None = None,
    runs: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    policy: str = policies.MIX,
    steps: int = STEP_LIMIT,
    max_delay: float = MAX_DELAY,
    jobs: int | None = None,
) -> Report:
    """Call `function(*args)` under many schedules, and raise its failure if it has one.

    An `async def` is run as `main`; a plain function must call `run` itself. Each run is made in a fork,
    and so starts from the caller's present state. One more, the failing or the default one, is made in the
    caller's process. The options are those of `stdb explore`; the default budget is 500 runs or 10 seconds.
    """
    __tracebackhide__ = True
    if not callable(function):
        raise TypeError(f"explore() takes a function, not {type(function).__name__}: write explore(f, *args)")
    if running_node() is not None:
        raise RuntimeError("explore() cannot be called inside run()")
    _check(policy, seed, max_delay, seconds, nodes=nodes, runs=runs, steps=steps, jobs=jobs)
    call = (
        partial(run, function, *args) if inspect.iscoroutinefunction(function) else partial(function, *args)
    )
    target = Target(call, nodes, steps, max_delay, isolated=True)
    caller = _caller()
    caller.calls += 1
    name = f"{caller.name} #{caller.calls}"
    state = random.getstate()
    try:
        if replay.awaited is not None:
            return _replay(target, name, replay.awaited)
        if runs is None and seconds is None:
            runs, seconds = RUNS, SECONDS
        report = investigate(target, Plan(runs or sys.maxsize, seconds or inf, seed, policy, jobs or 0))
        if report.failed:
            _fail(target, report, name, caller)
        _run_by_default(target, Plan(seed=seed))
        return report
    finally:
        random.setstate(state)


def _check(policy: str, seed: int, max_delay: float, seconds: float | None, **counts: int | None) -> None:
    if policy not in policies.names():
        raise ValueError(f"there is no policy {policy!r}: write one of {', '.join(policies.names())}")
    if type(seed) is not int:
        raise ValueError(f"seed must be a whole number, not {seed!r}")
    for name, value, least in (
        ("max_delay", max_delay, 0),
        ("seconds", 1 if seconds is None else seconds, 0.001),
    ):
        if not isinstance(value, (int, float)) or not least <= value <= MAX_SECONDS:
            raise ValueError(f"{name} must be a number from {least} to {MAX_SECONDS:,}, not {value!r}")
    for name, count in counts.items():
        most = {"nodes": MAX_NODES, "jobs": 512}.get(name, sys.maxsize)
        if count is not None and (type(count) is not int or not 1 <= count <= most):
            raise ValueError(f"{name} must be a whole number from 1 to {most:,}, not {count!r}")


def _caller() -> Caller:
    plugin = sys.modules.get(f"{__name__.rsplit('.', 2)[0]}.pytest_plugin")
    caller: Caller | None = plugin.caller() if plugin else None
    return caller or _script


def _run_by_default(target: Target, plan: Plan) -> None:
    """A run in this process, for coverage and for whatever the test looks at afterwards."""
    __tracebackhide__ = True
    attempt = Attempt(target, Replay({}))
    if attempt.run(plan.random_seed(0)).failure is not None and attempt.error is not None:
        raise attempt.error


def _replay(target: Target, name: str, awaited: replay.Awaited) -> Report:
    """Under `stdb --replay` nothing is searched."""
    __tracebackhide__ = True
    if awaited.schedule.call != name:
        _run_by_default(target, Plan())
        return Report("Ran the default schedule only, on the way to a replay.", 1)
    awaited.reached = True
    try:
        with replay.following(awaited.schedule):
            target.call()
    except BaseException as error:
        awaited.error = error
        raise
    raise AssertionError("a replay ends with its failure or with Departure")


def _fail(target: Target, report: Report, name: str, caller: Caller) -> None:
    """Raise the failure itself where that is safe, so that pytest shows its frames and values."""
    __tracebackhide__ = True
    schedule = report.schedule
    if schedule is None:
        raise AssertionError(report.text())
    if schedule.failure in ("Stuck", "StepLimit", "SystemExit", "KeyboardInterrupt"):
        raise AssertionError(f"{report.text()}\n\n{_save(schedule, name, caller)}")
    try:
        with replay.following(schedule):
            target.call()
    except BaseException as error:
        if schedule.failure not in ("Skipped", "XFailed"):
            error.add_note(f"\n{report.text(with_error=False)}\n\n{_save(schedule, name, caller)}")
        raise


def _save(schedule: Schedule, name: str, caller: Caller) -> str:
    stem = re.sub(r"[^\w-]+", "_", caller.name.rpartition("::")[2], flags=re.ASCII)[:80].strip("_")
    path = save_as_new(schedule._replace(program=caller.name, call=name), os.path.join(caller.folder(), stem))
    words = ["stdb", "--replay", path, "-ex", "run", *caller.command]
    text = f"To open it at the failure:\n  {shlex.join(words)}"
    if os.environ.get("PYTHONHASHSEED") != HASH_SEED:
        text += f"\nIf the order of a set matters to it, first run it again with PYTHONHASHSEED={HASH_SEED}."
    return text
