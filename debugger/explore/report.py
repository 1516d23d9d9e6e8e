"""The whole job: search, make sure that the failure repeats, shrink it, and put the result in words."""

from __future__ import annotations

import mmap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from time import monotonic
from typing import NamedTuple

from .attaching import name_of
from .coverage import count_runs, coverage_notes
from .failure import Failure
from .forks import Crashed, in_fork
from .plan import SearchPlan
from .recording import Recording, record
from .sandbox.run import RunSandbox
from .sandbox.supervisor import supervised
from .schedule import Schedule
from .search import Search
from .shrink import shrink
from .target import SearchTarget
from .trial import FailingRun

_SHRINK_SECONDS = 4.0
_STORY_LINES = 8


@dataclass
class Report:
    summary: str
    runs: int
    failed: bool = False
    failure: Failure | None = None
    """None also if the program's process died."""
    error: str = ""
    output: str = ""
    notes: list[str] = field(default_factory=list)
    schedule: Schedule | None = None
    """None also for a failure that does not repeat."""

    def is_safe_to_repeat(self) -> bool:
        """Whether the failure can happen in the caller's process without hanging it or ending it."""
        failure = self.failure
        if failure is None or failure.kind in ("stuck", "step limit"):
            return False
        return failure.name not in ("SystemExit", "KeyboardInterrupt")

    def text(self, with_error: bool = True) -> str:
        parts = [self.summary]
        if with_error:
            parts += [self.output and _titled("The end of its output:", self.output.splitlines()), self.error]
        if self.schedule is not None and (self.schedule.story or not self.schedule.picks):
            parts.append(tell(self.schedule, _STORY_LINES))
        return "\n\n".join(part for part in (*parts, *self.notes) if part)


def tell(schedule: Schedule, most: int | None = None) -> str:
    """Its story, or the first lines of it."""
    lines = list(schedule.story[:most])
    if hidden := len(schedule.story) - len(lines):
        lines.append(f"and {hidden} more, which `stdb explore --story` prints from the schedule file")
    return (
        _titled("What had to happen out of turn:", lines) if lines else "Nothing had to happen out of turn."
    )


def _titled(title: str, lines: Sequence[str]) -> str:
    return "\n  ".join([title, *lines])


class _Finding(NamedTuple):
    report: Report
    stall: float = 0.0
    candidates: Sequence[FailingRun] = ()
    """The shrunk run, and then the one that was found."""


def investigate(
    target: SearchTarget, plan: SearchPlan, progress: Callable[[int], object] | None = None
) -> Report:
    """Explore `target` in a sandbox. Ctrl-C is raised with a note of how far the search got."""
    runs = memoryview(mmap.mmap(-1, 8)).cast("q")
    if plan.allow_effects:
        target, plan = replace(target, isolated=True), replace(plan, jobs=1)
    for runtime in target.runtimes:
        runtime.prepare()

    def job(sandbox: RunSandbox) -> Report:
        return _investigate(replace(target, sandbox=sandbox), plan, partial(runs.__setitem__, 0))

    try:
        return supervised(job, plan.allow_effects, lambda: progress and progress(runs[0]))
    except Crashed as crash:
        return Report(f"{crash} No schedule could be saved.", runs[0], failed=True)
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(f"Interrupted, with no failure in {count_runs(runs[0])}.")
        raise


def _investigate(target: SearchTarget, plan: SearchPlan, progress: Callable[[int], object]) -> Report:
    # The search imports libraries into its process, and a failure must repeat in one that has none.
    report, stall, candidates = in_fork(partial(_search, target, plan, progress))
    if not candidates or _confirm(replace(target, stall=stall), report, candidates):
        return report
    if target.isolated and plan.jobs == 1:
        report.notes.append(
            "The same schedule did not fail again, so none was saved. The program depends on something "
            "besides its schedule, such as a file or another process."
        )
        return report
    # Other runs may have caused it, through a library's state.
    again = _investigate(replace(target, isolated=True), replace(plan, jobs=1), progress)
    if not again.failed:
        again.notes.append(
            f"One run failed with {report.failure}, but not when it was repeated alone. Runs may share a "
            "library's state, so the search began again with a new process for each run, one at a time."
        )
    return again


def _search(target: SearchTarget, plan: SearchPlan, progress: Callable[[int], object]) -> _Finding:
    start = monotonic()
    search = Search(target, plan, progress)
    failing = search.run()
    took = f"({monotonic() - start:.1f} s)"
    if failing is None:
        summary = f"No failure in {count_runs(search.runs)} {took}."
        return _Finding(Report(summary, search.runs, notes=list(coverage_notes(search))))
    failure = failing.failure
    found = "on the default schedule" if failing.number == 1 else f"by the {failing.policy} policy"
    report = Report(
        f"Run {failing.number:,} failed, {found} {took}.", search.runs, True, failure, str(failure)
    )
    if failing.max_delay > target.conditions.max_delay:
        report.notes.append(
            f"To suit the program's timeouts, it had delays of up to {failing.max_delay:g} s."
        )
    if failure.kind == "step limit":
        report.notes.append(
            "If the program only needs longer, raise the limit: --steps, or steps= in a test."
        )
    if failure.kind == "stuck":
        report.notes.append("The replay hangs at the same place: stop it there with Ctrl-C.")
    shrunk = [_shrunk(search, failing)] if failing.picks and failure.kind != "stuck" else []
    return _Finding(report, search.target.stall, [*shrunk, failing])


def _shrunk(search: Search, failing: FailingRun) -> FailingRun:
    target = search.target.changed(max_delay=failing.max_delay)
    if failing.steps >= target.conditions.step_limit:
        # Every try would run to the limit. The result is checked against the true one.
        enough = 10 * sum(search.baseline.outcome.steps) + 2 * max(failing.picks) + 1000
        target = target.changed(step_limit=min(enough, target.conditions.step_limit))
    try:
        return in_fork(partial(shrink, target, failing, _SHRINK_SECONDS), monotonic() + 3 * _SHRINK_SECONDS)
    except (Crashed, TimeoutError):
        return failing


def _confirm(target: SearchTarget, report: Report, candidates: Sequence[FailingRun]) -> bool:
    """Complete the report from the first of the runs that fails again."""
    for candidate in candidates:
        target = target.changed(max_delay=candidate.max_delay)
        recording = in_fork(partial(record, target, candidate))
        if recording.failure == report.failure:
            report.error, report.output = recording.error, recording.output
            report.schedule = _schedule(target, candidate, recording)
            if recording.faults and len(recording.story) > _STORY_LINES:
                report.notes.insert(0, _titled("Its faults:", recording.faults))
            return True
    return False


def _schedule(target: SearchTarget, failing: FailingRun, recording: Recording) -> Schedule:
    """The caller knows the program, its arguments and the call."""
    return Schedule(
        program="",
        args=(),
        call=None,
        nodes=target.conditions.nodes,
        random_seed=failing.random_seed,
        step_limit=target.conditions.step_limit,
        max_delay=target.conditions.max_delay,
        failure=failing.failure.name,
        function=failing.failure.function,
        story=tuple(recording.story),
        length=recording.length,
        picks=tuple(recording.picks),
        checks=recording.checks,
        runtimes=tuple(name_of(r) for r, n in zip(target.runtimes, recording.steps, strict=True) if n),
        faults=target.conditions.faults,
        max_faults=target.conditions.max_faults,
    )
