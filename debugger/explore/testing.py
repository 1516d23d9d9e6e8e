"""`explore`: searching the schedules of one function, from a test."""

from __future__ import annotations

import inspect
import os
import random
import re
import shlex
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import inf

from ..program import HASH_SEED
from ..runtimes.choices import Conditions, Explorable
from . import policies
from .attaching import known_runtimes, max_nodes
from .plan import SearchPlan
from .policies.replay import Replay
from .replay import PendingReplay, Replayer
from .report import Report, investigate
from .schedule import MAX_SECONDS, Schedule, save_as_new
from .target import DEFAULTS, SearchTarget
from .trial import Trial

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
    steps: int = DEFAULTS.step_limit,
    max_delay: float = DEFAULTS.max_delay,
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
    if any(runtime.is_running() for runtime in known_runtimes()):
        raise RuntimeError("explore() cannot be called inside run()")
    _check(policy, seed, max_delay, seconds, nodes=nodes, runs=runs, steps=steps, jobs=jobs)
    call = _as_program(function, args, known_runtimes())
    target = SearchTarget(call, Conditions(nodes, steps, max_delay), isolated=True)
    caller = _caller()
    caller.calls += 1
    name = f"{caller.name} #{caller.calls}"
    state = random.getstate()
    try:
        if PendingReplay.current is not None:
            return _replay(target, name, PendingReplay.current)
        if runs is None and seconds is None:
            runs, seconds = RUNS, SECONDS
        report = investigate(target, SearchPlan(runs or sys.maxsize, seconds or inf, seed, policy, jobs or 0))
        if report.failed:
            _fail(target, report, name, caller)
        _run_by_default(target, SearchPlan(seed=seed))
        return report
    finally:
        random.setstate(state)


def _as_program(
    function: Callable[..., object], args: tuple[object, ...], runtimes: Sequence[Explorable]
) -> Callable[[], object]:
    if not inspect.iscoroutinefunction(function):
        return partial(function, *args)
    return next(filter(None, (runtime.as_main(function, args) for runtime in runtimes)))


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
        most = {"nodes": max_nodes(), "jobs": 512}.get(name, sys.maxsize)
        if count is not None and (type(count) is not int or not 1 <= count <= most):
            raise ValueError(f"{name} must be a whole number from 1 to {most:,}, not {count!r}")


def _caller() -> Caller:
    plugin = sys.modules.get(f"{__name__.rsplit('.', 2)[0]}.pytest_plugin")
    caller: Caller | None = plugin.caller() if plugin else None
    return caller or _script


def _run_by_default(target: SearchTarget, plan: SearchPlan) -> None:
    """A run in this process, for coverage and for whatever the test looks at afterwards."""
    __tracebackhide__ = True
    trial = Trial(target, Replay({}))
    if trial.run(plan.random_seed(0)).failure is not None and trial.error is not None:
        raise trial.error


def _replay(target: SearchTarget, name: str, pending: PendingReplay) -> Report:
    """Under `stdb --replay` nothing is searched."""
    __tracebackhide__ = True
    if pending.schedule.call != name:
        _run_by_default(target, SearchPlan())
        return Report("Ran the default schedule only, on the way to a replay.", 1)
    pending.reached = True
    try:
        with Replayer(pending.schedule, known_runtimes(pending.schedule.runtimes)):
            target.call()
    except BaseException as error:
        pending.error = error
        raise
    raise AssertionError("a replay ends with its failure or with Departure")


def _fail(target: SearchTarget, report: Report, name: str, caller: Caller) -> None:
    """Raise the failure itself where that is safe, so that pytest shows its frames and values."""
    __tracebackhide__ = True
    schedule, failure = report.schedule, report.failure
    if schedule is None or failure is None:
        raise AssertionError(report.text())
    if failure.kind in ("stuck", "step limit") or failure.name in ("SystemExit", "KeyboardInterrupt"):
        raise AssertionError(f"{report.text()}\n\n{_save(schedule, name, caller)}")
    try:
        with Replayer(schedule, known_runtimes(schedule.runtimes)):
            target.call()
    except BaseException as error:
        if schedule.failure not in ("Skipped", "XFailed"):
            note = f"\n{report.text(with_error=False)}\n\n{_save(schedule, name, caller)}"
            vars(error).setdefault("__notes__", []).append(note)  # a frozen dataclass refuses `add_note`
        raise


def _save(schedule: Schedule, name: str, caller: Caller) -> str:
    stem = re.sub(r"[^\w-]+", "_", caller.name.rpartition("::")[2], flags=re.ASCII)[:80].strip("_")
    path = save_as_new(schedule._replace(program=caller.name, call=name), os.path.join(caller.folder(), stem))
    words = ["stdb", "--replay", path, "-ex", "run", *caller.command]
    text = f"To open it at the failure:\n  {shlex.join(words)}"
    if os.environ.get("PYTHONHASHSEED") != HASH_SEED:
        text += f"\nIf the order of a set matters to it, first run it again with PYTHONHASHSEED={HASH_SEED}."
    return text
