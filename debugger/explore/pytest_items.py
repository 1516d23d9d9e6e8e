"""Exploring one test of pytest, and making its run in pytest's own process show the result."""

from __future__ import annotations

import inspect
import random
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

import pytest

from ..runtimes.choices import CannotExplore
from .attaching import known_runtimes
from .callers import caller_of
from .options import checked_options
from .plan import SearchPlan
from .pytest_runs import run_in_fork, set_up_wide_fixtures
from .replay import PendingReplay, Replayer
from .report import Report, investigate
from .schedule import Schedule
from .search import NothingToVary
from .target import DEFAULTS, SearchTarget
from .testing import as_program, run_by_default

_AS_MAIN = " as main"
_VERSION_1 = " #1"
"""Ends the name of a marked test's call in a schedule of version 1, whose run began after the fixtures."""


class ExploredTest:
    """The plugin calls `search` before the test's setup, and the other methods as pytest runs it."""

    def __init__(self, item: pytest.Function, options: Mapping[str, Any], is_marked: bool) -> None:
        self._runs = 0
        self._unexplored = ""  # why the search had no answer
        self._has_race = False
        self._item, self._options, self._is_marked = item, options, is_marked
        self._caller = caller_of(item)
        self._is_async = inspect.iscoroutinefunction(item.obj)
        self._as_main = is_marked and self._is_async and ("nodes" in options or not _has_a_loop(item))
        self._conditions, self._plan = DEFAULTS, SearchPlan()
        self._in_fork = False
        self._error: BaseException | None = None  # the first, in any phase or subtest
        self._verdict: BaseException | None = None  # raised in place of the call
        self._schedule: Schedule | None = None  # imposed on the run in this process
        self._replayer: Replayer | None = None
        self._note = ""
        self._random = random.getstate()

    def search(self) -> None:
        try:
            self._conditions, self._plan = checked_options(**self._options)
            if PendingReplay.current is not None:
                self._join(PendingReplay.current)
            elif (library := _other_library(self._item)) is not None:
                self._unexplored = f"it runs on {library}"
            elif set_up_wide_fixtures(self._item):
                self._conclude(self._investigate())
        except CannotExplore as error:
            if self._is_marked and not isinstance(error, NothingToVary):
                self._verdict = CannotExplore(str(error))
            self._unexplored = str(error).partition(". ")[0]
        except Exception as error:
            self._verdict = error

    def _join(self, pending: PendingReplay) -> None:
        call, name = pending.schedule.call, self._caller.name
        if call in (name, name + _AS_MAIN) or (self._is_marked and call == name + _VERSION_1):
            pending.reached, self._schedule = True, pending.schedule
            self._as_main = self._is_async and call != name

    def _investigate(self) -> Report:
        def run() -> None:
            self._in_fork = True
            run_in_fork(self._item, lambda: self._error)

        target = SearchTarget(run, self._conditions, isolated=True)
        report = investigate(target, self._plan)
        outside = [runtime.outside_error for runtime in known_runtimes()]
        if self._is_marked and self._is_async and report.failure and report.failure.name in outside:
            # In its auto mode a plugin claims every `async def`, also one for a runtime that is not its own.
            self._as_main = True
            return investigate(target, self._plan)
        return report

    def _conclude(self, report: Report) -> None:
        self._runs, schedule = report.runs, report.schedule
        if not report.failed:
            self._item.add_report_section("call", "explore", report.text())
        elif not self._is_marked and schedule is None:
            self._unexplored = (
                f"a run failed in a way that did not repeat: {report.failure or report.summary}"
            )
        elif not self._is_marked and report.runs == 1:
            # Nothing was out of turn, so if it passes here, it needs something that the search takes away.
            self._unexplored = f"it ends with {report.failure} on the search's default schedule"
        elif schedule is None:
            self._verdict = AssertionError(report.text())
        else:
            self._has_race = True
            how = self._caller.save(schedule, self._caller.name + _AS_MAIN * self._as_main, self._flags())
            if report.is_safe_to_repeat() and (self._as_main or not self._is_async):
                self._schedule, self._note = schedule, f"{report.text(with_error=False)}\n\n{how}"
            else:
                # A plugin's loop may be older than the test, and is used by the next one.
                self._verdict = AssertionError(f"{report.text()}\n\n{how}")

    def _flags(self) -> list[str]:
        return [] if self._is_marked else ["--explore"]

    def before_setup(self) -> None:
        if self._schedule is not None and not (self._schedule.call or "").endswith(_VERSION_1):
            self._begin_replay()

    def _begin_replay(self) -> None:
        if self._schedule is not None and self._replayer is None:
            self._replayer = Replayer(self._schedule)
            self._replayer.__enter__()

    def around_call(self, undoing: ExitStack) -> None:
        item, test, runtest = self._item, self._item.obj, self._item.runtest

        def as_main(**fixtures: object) -> None:
            __tracebackhide__ = True
            as_program(partial(test, **fixtures))()

        def run() -> None:
            __tracebackhide__ = True
            if self._verdict is not None:
                raise self._verdict
            self._begin_replay()
            call = partial(pytest.Function.runtest, item) if self._as_main else runtest
            if self._in_fork or self._replayer is not None or (self._is_async and not self._as_main):
                call()
            else:
                run_by_default(SearchTarget(call, self._conditions), self._plan)

        undoing.callback(vars(item).pop, "runtest")
        vars(item)["runtest"] = run
        if self._as_main:
            undoing.callback(setattr, item, "obj", test)
            item.obj = as_main

    def after_phase(self, call: pytest.CallInfo[Any], report: Any) -> None:
        """Also after each subtest."""
        error = None if call.excinfo is None else call.excinfo.value
        if self._error is None and not isinstance(error, (pytest.skip.Exception, pytest.xfail.Exception)):
            self._error = error
            if self._note and error is not None and hasattr(report.longrepr, "addsection"):
                report.longrepr.addsection("explore", self._note)
        if call.when == "call":
            report.explored = self._runs, self._has_race, self._unexplored  # xdist passes it on
        elif call.when == "teardown" and not self._in_fork:
            self._end_replay(report)
            if self._is_marked:
                random.setstate(self._random)

    def _end_replay(self, report: Any) -> None:
        if self._replayer is None:
            return
        try:
            self._replayer.__exit__(None, self._error, None)
        except Exception as late:  # a departure, or what the runtime only logged
            self._error = late
            report.outcome, report.longrepr = "failed", f"{late!r}\n\n{self._note}"
        if PendingReplay.current is not None:
            PendingReplay.current.error = self._error


def _has_a_loop(item: pytest.Function) -> bool:
    """Whether pytest-asyncio, anyio or unittest runs it."""
    is_unittest = hasattr(item.cls, "asyncSetUp")
    return (
        is_unittest or item.get_closest_marker("asyncio") is not None or "anyio_backend" in item.fixturenames
    )


def _other_library(item: pytest.Function) -> str | None:
    backend = getattr(getattr(item, "callspec", None), "params", {}).get("anyio_backend", "asyncio")
    name = backend[0] if isinstance(backend, tuple) else backend
    return "trio" if name == "trio" or item.get_closest_marker("trio") else None
