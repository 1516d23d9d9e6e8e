"""Under pytest: a stop for each test that fails, and none for a failure that a test expects.

A test stops as its error leaves it, so that its fixtures are alive, and going back need not run pytest's
reporting again. Where the error may be wanted, the stop waits for pytest's own verdict, as `--pdb` does.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from ..runtimes.patches import Patches, hide_frame
from .stepping.failures import Failures
from .stepping.pending_stop import PendingStop

Function = Callable[..., Any]

_EXPECTERS = (
    ("_pytest.raises", "RaisesExc"),
    ("_pytest.raises", "RaisesGroup"),
    ("_pytest.python_api", "RaisesContext"),  # before pytest 8.4
    ("unittest.case", "_AssertRaisesContext"),
)
"""The context managers inside which a test wants an exception."""
_VERDICTS = {"setup": "failed in set-up", "teardown": "failed in teardown", "collect": "cannot be collected"}


class FailedTests:
    """`stop` takes a function that finds the stop. `mark` asks for a checkpoint at the next statement."""

    def __init__(
        self,
        failures: Failures,
        stop: Callable[[Callable[[], PendingStop | None]], None],
        mark: Callable[[], None],
    ) -> None:
        self._failures, self._stop, self._mark = failures, stop, mark
        self._test: Any = None
        self._expecters = 0

    def watch(self, patches: Patches) -> None:
        def wrap(module: str, kind: str, name: str, make: Callable[[Function], Function]) -> None:
            patches.on_import(module, lambda found: patches.wrap(vars(found).get(kind), name, make))

        def on_pytest(runner: Any) -> None:
            self._failures.is_expected = self._is_expected
            patches.wrap(runner, "check_interactive_exception", self._judging)
            patches.wrap(runner.SetupState, "setup", partial(_preceded, self._set_up))
            wrap("_pytest.python", "Function", "runtest", self._running)
            wrap("_pytest.unittest", "TestCaseFunction", "runtest", self._running)
            wrap("_pytest.unittest", "TestCaseFunction", "addFailure", partial(_preceded, self._added))
            wrap("_pytest.unittest", "TestCaseFunction", "addError", partial(_preceded, self._added))
            for module, kind in _EXPECTERS:
                wrap(module, kind, "__enter__", partial(_preceded, partial(self._count, 1)))
                wrap(module, kind, "__exit__", partial(_preceded, partial(self._count, -1)))

        patches.on_import("_pytest.runner", on_pytest)

    def _set_up(self, state: object, item: object) -> None:
        self._test, self._expecters = item, 0
        self._mark()

    def _count(self, change: int, *args: object) -> None:
        self._expecters += change

    def _running(self, original: Function) -> Function:
        def runtest(item: Any) -> None:
            self._mark()
            try:
                original(item)
            except BaseException as error:
                hide_frame(error)
                self._raised(item, error)
                raise

        return runtest

    def _added(self, item: Any, case: object, details: Any) -> None:
        """unittest catches a test's error itself, and tells pytest before `tearDown`."""
        if isinstance(details, tuple):
            self._raised(item, details[1])

    def _raised(self, item: Any, error: BaseException) -> None:
        is_failure = isinstance(error, Exception) or type(error) is sys.modules["_pytest.outcomes"].Failed
        if is_failure and not self._is_expected(error):
            self._report(error, f"{item.nodeid} failed")

    def _judging(self, original: Function) -> Function:
        def check_interactive_exception(call: Any, report: Any) -> Any:
            if is_failure := original(call, report):
                self._report(call.excinfo.value, f"{report.nodeid} {_VERDICTS.get(call.when, 'failed')}")
            return is_failure

        return check_interactive_exception

    def _report(self, error: BaseException, title: str) -> None:
        self._stop(lambda: self._failures.stop_for_test(error, title))

    def _is_expected(self, error: BaseException) -> bool:
        """Also asked of what a runtime reports, which is before the test can catch it."""
        skip, pytest = getattr(sys.modules.get("unittest"), "SkipTest", ()), sys.modules["_pytest.outcomes"]
        if self._expecters or isinstance(error, (skip, pytest.Skipped, pytest.XFailed, pytest.Exit)):
            return True
        test = self._test
        owners = (getattr(test, name, None) for name in ("function", "cls"))
        return test is not None and (
            test.get_closest_marker("xfail") is not None
            or any(getattr(owner, "__unittest_expecting_failure__", False) for owner in owners)
        )


def _preceded(before: Function, original: Function) -> Function:
    def call(*args: Any) -> Any:
        before(*args)
        try:
            return original(*args)
        except BaseException as error:
            hide_frame(error)
            raise

    return call
