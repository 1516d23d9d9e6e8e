"""One run of a test in a fork: its fixtures are set up, it is called, and they are torn down.

So each run has its own `tmp_path`, `capsys` and event loop, and a plugin runs the test as it always does.
pytest has no public way to do part of this, and the private names that it takes are all in this file.
"""

from __future__ import annotations

import inspect
import re
import sys
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import pytest

from .. import running_test

_REPORTING = (
    "pytest_runtest_logstart",
    "pytest_runtest_logreport",
    "pytest_runtest_logfinish",
    "pytest_exception_interact",
    "pytest_warning_recorded",
)
_LOOPS = re.compile(r"_\w+_scoped_runner|(.*_)?event_loop|loop")
"""The fixtures in which pytest-asyncio and aiohttp keep a loop."""
_kept: list[object] = []
"""What belongs to the parent's event loop. No finalizer of it may run here."""


def set_up_wide_fixtures(item: Any) -> bool:
    """Those that outlive a test and need no loop, once for all the runs. False if it skips or fails."""
    names, definitions = item.fixturenames, item._fixtureinfo.name2fixturedefs
    on_a_loop = _on_a_loop([each for overrides in definitions.values() for each in overrides])
    wide = [name for name in names if name in definitions and definitions[name][-1].scope != "function"]
    item.fixturenames = [name for name in wide if definitions[name][-1] not in on_a_loop]
    try:
        item._initrequest()
        try:
            item.ihook.pytest_runtest_setup(item=item)
        finally:
            item.ihook.pytest_runtest_teardown(item=item, nextitem=item.parent)
    except (Exception, pytest.skip.Exception, pytest.fail.Exception):
        return False  # pytest will meet it again, and report it
    finally:
        item.fixturenames = names
        item._initrequest()
    return True


def run_in_fork(item: Any, first_error: Callable[[], BaseException | None]) -> None:
    """Raises the test's first error. It spoils the process for any other test."""
    config = item.config
    for name in _REPORTING:
        for implementation in getattr(config.hook, name).get_hookimpls():
            if not inspect.isgeneratorfunction(implementation.function):
                implementation.function = lambda *args: None
    if config.pluginmanager.has_plugin("timeout"):
        config.pluginmanager.unregister(name="timeout")  # its alarm would replace the search's
    if (folders := getattr(config, "_tmp_path_factory", None)) is not None:
        folders._basetemp = Path(tempfile.gettempdir())
    item.repr_failure = item._repr_failure_py = lambda *args, **options: ""  # slower than the run
    _forget_loops()
    item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
    if (error := first_error()) is not None:
        raise error


def _forget_loops() -> None:
    """Have a loop that earlier tests made be made anew, with the fixtures that live on it."""
    for definition in _on_a_loop(running_test.wide_fixtures):
        _kept.append((definition.cached_result, definition._finalizers))
        definition.cached_result, definition._finalizers = None, []
    anyio: Any = sys.modules.get("anyio.pytest_plugin")
    if getattr(anyio, "_current_runner", None) is not None:
        _kept.append((anyio._current_runner, anyio._runner_stack))
        anyio._current_runner, anyio._runner_stack, anyio._runner_leases = None, None, 0


def _on_a_loop(definitions: Collection[Any]) -> set[Any]:
    """The fixtures that are a loop or are async, and those that use them."""
    found = {each for each in definitions if _is_async(each.func) or _LOOPS.fullmatch(each.argname)}
    while True:
        names = {each.argname for each in found}
        if not (more := {each for each in definitions if names.intersection(each.argnames)} - found):
            return found
        found |= more


def _is_async(function: Any) -> bool:
    function = inspect.unwrap(function)
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
