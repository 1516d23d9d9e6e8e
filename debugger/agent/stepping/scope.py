"""What to trace, and which events to listen to: no more than the next stop could depend on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from types import CodeType, FrameType

from ...runtimes.base import EventKind
from ..inspection.threads import ThreadTable
from ..reverse.rewinder import Rewinder
from ..tracing.codemap import CodeMap, Site, code_key
from . import plans
from .breakpoints import BreakpointTester
from .stepper import Stepper
from .watchpoints import Watchpoints

_ON_DEMAND: frozenset[EventKind] = frozenset(
    {"left", "forked", "touched", "replied", "mailed", "receiving", "taken"}
)


class TraceScope:
    """The tracer asks this. Its answers hold until the next `update`."""

    def __init__(
        self,
        threads: ThreadTable,
        codemap: CodeMap,
        stepper: Stepper,
        breakpoints: BreakpointTester,
        watchpoints: Watchpoints,
        rewinder: Rewinder,
    ) -> None:
        self._threads, self._codemap, self._stepper = threads, codemap, stepper
        self._breakpoints, self._watchpoints, self._rewinder = breakpoints, watchpoints, rewinder
        self._plan = stepper.plan
        self.wants_anything = self.wants_raises = self.wants_only_breakpoints = False
        self.breakpoint_lines: Mapping[str, Set[int]] = {}
        self.wants_every_statement = False
        self.sought: frozenset[str] | None = None
        """If a moment of the past is sought in this epoch: the keys of the points that must be counted."""
        self.seeking = False
        self.testing = True
        """Whether breakpoints are tested. They are not on the way to a known place in the past."""
        self.watching = False
        self.quiet = True
        """Only breakpoints at statements matter, and nothing but the timeline cares about events."""
        self.only_watching = False
        """It would be quiet, but for watchpoints."""

    def update(self, every_statement: bool) -> None:
        breakpoints, rewinder = self._breakpoints, self._rewinder
        self._plan = plan = self._stepper.plan
        rerun = rewinder.rerun
        every_statement = every_statement or (rerun is not None and rerun.is_between_points)
        self.testing = rerun is None or rerun.tests_breakpoints
        self.watching = self.testing and bool(self._watchpoints.active)
        self.sought = sought = rewinder.sought
        self.seeking = sought is not None
        self.wants_every_statement = plan.everywhere or self.watching or every_statement
        self.wants_raises = "raise" in (sought or ()) or (self.testing and bool(breakpoints.throws))
        more = (
            self.wants_every_statement
            or self.wants_raises
            or bool(plan.codes or plan.places or plan.returning)
        )
        more = more or bool(sought or plan.code_keys)
        self.wants_anything = more or (self.testing and bool(breakpoints.lines))
        self.wants_only_breakpoints, self.breakpoint_lines = not more, breakpoints.lines
        plain = type(plan) is plans.Plan and not (rewinder.awaited or every_statement or self.seeking)
        plain = plain and (rerun is not None or rewinder.horizon is None)
        self.quiet = plain and not (self.watching or breakpoints.catches or (rerun and not rerun.distant))
        self.only_watching = plain and self.watching and rerun is None
        for runtime in self._threads.runtimes:
            runtime.listen(self._wanted_events())

    def _wanted_events(self) -> Set[EventKind]:
        wanted = {*(_ON_DEMAND if self.seeking else _ON_DEMAND & self._breakpoints.catches.keys())}
        if self._plan.stepping or self.watching:
            wanted.add("left")
        rerun = self._rewinder.rerun
        if self._plan.follows or (
            rerun is not None and rerun.goal is not None and rerun.goal.kind == "follow"
        ):
            wanted.add("woke")
        if self.watching:
            wanted.update(("touched", "replied"))
        return wanted

    def running_frames(self) -> Iterable[FrameType]:
        return self._threads.running_frames()

    def wants_file(self, filename: str) -> bool:
        file = self._codemap.shown(filename)
        if file is None:
            return False
        return (
            self.wants_every_statement
            or self.wants_raises
            or self.seeking
            or self._plan.stepping
            or file.path in self.breakpoint_lines
        )

    def wanted_sites(self, code: CodeType) -> Mapping[int, Site]:
        plan = self._plan
        if (
            self.wants_every_statement
            or id(code) in plan.codes
            or (plan.code_keys and code_key(code) in plan.code_keys)
        ):
            return self._codemap.sites(code)
        file = self._codemap.file(code.co_filename)
        assert file is not None
        lines = {line for path, line in self._plan.places if path == file.path}
        lines.update(self.breakpoint_lines.get(file.path, ()) if self.testing else ())
        sought = self.sought or ()
        if not sought and not any(line >= code.co_firstlineno for line in lines):
            return {}
        sites = self._codemap.sites(code).items()
        return {offset: site for offset, site in sites if site.place[2] in lines or site.key in sought}

    def wants_return(self, code: CodeType) -> bool:
        returning = self._plan.returning
        is_sought = self.sought is not None and f"return {code_key(code)}" in self.sought
        return self.watching or is_sought or (returning is not None and returning.f_code is code)
