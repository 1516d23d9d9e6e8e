"""For pytest: the `explore` marker and the `stdb` fixture. Nothing else is imported until one is used."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .driver import Debugger
    from .explore.testing import Caller

_DEBUGGERS = pytest.StashKey["list[Debugger]"]()
_CALLER = pytest.StashKey["Caller"]()
_running: pytest.Item | None = None


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "explore(nodes, runs, seconds, seed, policy, steps, max_delay, jobs): run a stackthreads test under "
        "many schedules. All arguments are optional keywords.",
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    global _running
    __tracebackhide__ = True
    outer, _running = _running, item
    marker = item.get_closest_marker("explore")
    try:
        if marker is None or not isinstance(item, pytest.Function):
            return (yield)
        test, item.obj = item.obj, _explored(item, marker)
        try:
            return (yield)
        finally:
            item.obj = test
    finally:
        _running = outer
        if _CALLER in item.stash:
            del item.stash[_CALLER]


def _explored(item: pytest.Function, marker: pytest.Mark) -> Callable[..., None]:
    test = item.obj

    def explored(**fixtures: object) -> None:
        from .explore.testing import explore

        __tracebackhide__ = True
        if marker.args:
            raise TypeError("the explore marker takes keywords only, as in @pytest.mark.explore(runs=100)")
        report = explore(functools.partial(test, **fixtures), **marker.kwargs)
        item.add_report_section("call", "explore", report.text())

    return explored


def caller() -> Caller | None:
    """The running test, as `explore` needs to know it."""
    from .explore.testing import Caller

    if _running is None:
        return None
    item, config = _running, _running.config
    if _CALLER not in item.stash:
        start = config.invocation_params.dir
        inner = item.nodeid.partition("::")[2]
        # The debugger traces one process, and shows the program's output itself.
        flags = ["-s", "-n0"] if hasattr(config, "workerinput") else ["-s"]
        command = ["-m", "pytest", *flags, f"{os.path.relpath(item.path, start)}::{inner}"]
        item.stash[_CALLER] = found = Caller(f"{item.path.name}::{inner}", command)
        if hasattr(config, "cache"):
            found.folder = lambda: os.path.relpath(config.cache.mkdir("stackthreads"), start)
    return item.stash[_CALLER]


@pytest.fixture
def stdb(request: pytest.FixtureRequest) -> Iterator[Callable[..., Debugger]]:
    """`stdb(program, *args, **options)` starts a `Debugger`, which is closed when the test ends."""
    started: list[Debugger] = request.node.stash.setdefault(_DEBUGGERS, [])

    def start(program: Any, *args: Any, **options: Any) -> Debugger:
        from .driver import Debugger

        started.append(debugger := Debugger(program, *args, **options))
        closing.callback(debugger.close)
        return debugger

    with ExitStack() as closing:
        yield start
    del request.node.stash[_DEBUGGERS]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed:
        report.sections += [("stdb transcript", d.transcript) for d in item.stash.get(_DEBUGGERS, [])]
    return report
