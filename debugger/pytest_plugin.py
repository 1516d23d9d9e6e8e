"""For pytest: the `explore` marker and the `stdb` fixture. Nothing else is imported until one is used.

Every run of pytest in an environment that holds this package loads this module, whatever its versions and its
system. So it has old-style hook wrappers (the new need pluggy 1.1), and no stash (pytest 7).
"""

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

_debuggers: dict[pytest.Item, list[Debugger]] = {}
_callers: dict[pytest.Item, Caller] = {}
_running: pytest.Item | None = None


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "explore(nodes, runs, seconds, seed, policy, steps, max_delay, jobs): run a stackthreads test under "
        "many schedules. All arguments are optional keywords.",
    )


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Iterator[None]:
    global _running
    outer, _running = _running, item
    marker = item.get_closest_marker("explore")
    try:
        with ExitStack() as undoing:
            if marker is not None and isinstance(item, pytest.Function):
                undoing.callback(setattr, item, "obj", item.obj)
                item.obj = _explored(item, marker)
            yield
    finally:
        _running = outer
        _callers.pop(item, None)


def _skip_if_unsupported() -> None:
    from .platforms import refusal

    if reason := refusal():
        pytest.skip(f"stackthreads: {reason}")


def _explored(item: pytest.Function, marker: pytest.Mark) -> Callable[..., None]:
    test = item.obj

    def explored(**fixtures: object) -> None:
        __tracebackhide__ = True
        _skip_if_unsupported()
        from .explore.testing import explore

        if marker.args:
            raise TypeError("the explore marker takes keywords only, as in @pytest.mark.explore(runs=100)")
        report = explore(functools.partial(test, **fixtures), **marker.kwargs)
        item.add_report_section("call", "explore", report.text())

    return explored


def caller() -> Caller | None:
    """The running test, as `explore` needs to know it."""
    from .explore.testing import Caller

    if _running is None or not hasattr(_running, "path"):  # before pytest 7 it counts as a script
        return None
    item, config = _running, _running.config
    if item not in _callers:
        start = config.invocation_params.dir
        inner = item.nodeid.partition("::")[2]
        # The debugger traces one process, and shows the program's output itself.
        flags = ["-s", "-n0"] if hasattr(config, "workerinput") else ["-s"]
        command = ["-m", "pytest", *flags, f"{os.path.relpath(item.path, start)}::{inner}"]
        _callers[item] = found = Caller(f"{item.path.name}::{inner}", command)
        if hasattr(config, "cache"):
            found.folder = lambda: os.path.relpath(config.cache.mkdir("stackthreads"), start)
    return _callers[item]


@pytest.fixture
def stdb(request: pytest.FixtureRequest) -> Iterator[Callable[..., Debugger]]:
    """`stdb(program, *args, **options)` starts a `Debugger`, which is closed when the test ends."""
    _skip_if_unsupported()
    started = _debuggers[request.node] = []

    def start(program: Any, *args: Any, **options: Any) -> Debugger:
        from .driver import Debugger

        started.append(debugger := Debugger(program, *args, **options))
        closing.callback(debugger.close)
        return debugger

    with ExitStack() as closing:
        closing.callback(_debuggers.pop, request.node)
        yield start


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    outcome = yield
    if item in _debuggers and outcome.excinfo is None and (report := outcome.get_result()).failed:
        report.sections += [("stdb transcript", debugger.transcript) for debugger in _debuggers[item]]
