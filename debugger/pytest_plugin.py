"""For pytest: the `explore` marker, `--explore` and the `stdb` fixture. Each is loaded when it is used.

Every run of pytest in an environment that holds this package loads this module, whatever its versions and its
system. So it has old-style hook wrappers (the new need pluggy 1.1), and no stash (pytest 7).
"""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

from . import running_test

if TYPE_CHECKING:
    from .driver import Debugger
    from .explore.pytest_items import ExploredTest

_RUNS, _SECONDS = 100, 2.0
_REASONS_SHOWN = 20
_debuggers: dict[pytest.Item, list[Debugger]] = {}
_explored: dict[pytest.Item, ExploredTest] = {}


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("stackthreads").addoption
    add("--explore", action="store_true", help="run every async test under many schedules")
    add("--explore-runs", type=int, default=_RUNS, metavar="N", help=f"runs of each (default: {_RUNS})")
    add(
        "--explore-seconds",
        type=float,
        default=_SECONDS,
        metavar="S",
        help=f"for each (default: {_SECONDS:g})",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "explore(nodes, runs, seconds, seed, policy, steps, max_delay, faults, max_faults, allow_effects, "
        "jobs): run a test under many schedules. All arguments are optional keywords.",
    )


def _refusal() -> str | None:
    from .platforms import refusal

    return refusal()


def _skip_if_unsupported() -> None:
    if reason := _refusal():
        pytest.skip(f"stackthreads: {reason}")


def _to_explore(item: pytest.Item) -> ExploredTest | None:
    if not isinstance(item, pytest.Function):
        return None
    marker, option = item.get_closest_marker("explore"), item.config.getoption
    is_wanted = option("explore") and inspect.iscoroutinefunction(item.obj)
    if not (marker or is_wanted and not item.get_closest_marker("xfail")) or _refusal():
        return None
    from .explore.pytest_items import ExploredTest

    budget = {"runs": option("explore_runs"), "seconds": option("explore_seconds")}
    return ExploredTest(item, budget if marker is None else marker.kwargs, marker is not None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item) -> Iterator[None]:
    """Outermost, so that the search is no part of the test's timeout. Each of its runs comes here too."""
    outer, running_test.item = running_test.item, item
    try:
        if item not in _explored and (test := _to_explore(item)) is not None:
            _explored[item] = test
            test.search()
        yield
    finally:
        running_test.item = outer
        _explored.pop(item, None)


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup(fixturedef: Any) -> None:
    if fixturedef.scope != "function":
        running_test.wide_fixtures.add(fixturedef)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    if item in _explored:
        _explored[item].before_setup()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Iterator[None]:
    with ExitStack() as undoing:
        if (marker := item.get_closest_marker("explore")) is not None and (marker.args or _refusal()):
            vars(item)["runtest"] = lambda: _refuse_marker(marker)
        elif item in _explored:
            _explored[item].around_call(undoing)
        yield


def _refuse_marker(marker: pytest.Mark) -> None:
    _skip_if_unsupported()
    raise TypeError(f"the explore marker takes keywords only, as in explore(runs=100), not {marker.args!r}")


def pytest_terminal_summary(terminalreporter: Any) -> None:
    reports = (report for group in terminalreporter.stats.values() for report in group)
    results = {report.nodeid: report.explored for report in reports if hasattr(report, "explored")}
    reasons = Counter(reason for _, _, reason in results.values() if reason)
    if not (reasons or terminalreporter.config.getoption("explore")):
        return
    answers = [(runs, has_race) for runs, has_race, reason in results.values() if runs and not reason]
    terminalreporter.section("explore")
    terminalreporter.line(
        f"{len(answers)} explored in {sum(runs for runs, _ in answers):,} runs, "
        f"{sum(has_race for _, has_race in answers)} with a failing schedule; {reasons.total()} not explored"
    )
    for reason, count in reasons.most_common(None if terminalreporter.verbosity > 0 else _REASONS_SHOWN):
        first = next(name for name, (_, _, why) in results.items() if why == reason)
        terminalreporter.line(f"  {first}{f' and {count - 1} more' * (count > 1)}: {reason}")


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
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[Any]) -> Generator[None, Any, None]:
    outcome = yield
    if outcome.excinfo is not None:
        return
    report = outcome.get_result()
    if item in _explored:
        _explored[item].after_phase(call, report)
    if item in _debuggers and report.failed:
        report.sections += [("stdb transcript", debugger.transcript) for debugger in _debuggers[item]]
