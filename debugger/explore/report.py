"""The whole job: search, make sure that the failure repeats, shrink it, and put the result in words."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from time import monotonic

from .attaching import name_of
from .failure import Failure
from .forks import Crashed, in_fork
from .recording import Recording, record
from .schedule import Schedule
from .search import Search, SearchPlan
from .shrink import shrink
from .target import SearchTarget
from .trial import FailingRun

_SHRINK_SECONDS = 4.0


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

    def text(self, with_error: bool = True) -> str:
        parts = [self.summary]
        if with_error:
            parts += [self.output and _titled("The end of its output:", self.output.splitlines()), self.error]
        if self.schedule is not None and self.schedule.story:
            parts.append(_titled("What had to happen out of turn:", self.schedule.story))
        return "\n\n".join(part for part in (*parts, *self.notes) if part)


def _titled(title: str, lines: Sequence[str]) -> str:
    return "\n  ".join([title, *lines])


def investigate(
    target: SearchTarget, plan: SearchPlan, progress: Callable[[int], object] | None = None
) -> Report:
    """Explore `target` in forks of this process. Ctrl-C is raised with a note of how far the search got."""
    start = monotonic()
    search = Search(target, plan, progress)
    try:
        try:
            failing = search.run()
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"Interrupted, with no failure in {_runs(search.runs)}.")
            raise
        if failing is None:
            return _all_clear(search, monotonic() - start)
        report = _examine(search, failing, monotonic() - start)
    except Crashed as crash:
        return Report(f"{crash} No schedule could be saved.", search.runs, failed=True)
    if report.schedule is None and not (target.isolated and plan.jobs == 1):
        # Other runs may have caused it, through a library's state or a file.
        again = investigate(replace(target, isolated=True), replace(plan, jobs=1), progress)
        if not again.failed:
            again.notes.append(
                f"One run failed with {failing.failure}, but not when it was repeated alone. Runs may share "
                "a library's state or a file, so the search began again with a new process for each run, one "
                "at a time."
            )
        return again
    return report


def _runs(count: int) -> str:
    return f"{count:,} run{'s' * (count != 1)}"


def _all_clear(search: Search, seconds: float) -> Report:
    first, runs = search.baseline.outcome, search.runs
    report = Report(f"No failure in {_runs(runs)} ({seconds:.1f} s).", runs)
    runtimes, conditions = search.target.runtimes, search.target.conditions
    used = [runtime for runtime, steps in zip(runtimes, first.steps, strict=True) if steps]
    if not used:
        entry_points = " or ".join(runtime.entry_point for runtime in runtimes)
        report.notes.append(f"The program has only one schedule: it never calls {entry_points}.")
    elif search.schedules == 1:
        advice = " ".join(runtime.advice for runtime in used)
        report.notes.append(
            "The program has only one schedule: at no point could more than one message, timer or ready "
            f"thread go next. {advice}".rstrip()
        )
    elif search.schedules:
        report.notes.append(
            f"The search was exhaustive: the program has {search.schedules:,} schedules with delays of up to "
            f"{conditions.max_delay:g} s, and it ran them all."
        )
    else:
        report.notes.append(f"Not every schedule was tried. Delays were of up to {conditions.max_delay:g} s.")
    if search.schedules and search.baseline.uses_random:
        report.notes.append("That holds for one seed of `random`, which the program draws from.")
    if search.unfinished:
        report.notes.append(
            f"{_runs(search.unfinished)} had not ended when the time was up, and may never end."
        )
    if search.cut_short:
        report.notes.append(
            f"{_runs(search.cut_short)} reached the limit of {conditions.step_limit:,} steps while a "
            "thread was busy and a timer was pending, and so showed nothing. The clock hardly moves in a "
            "loop that polls: sleep for a moment in the loop, or allow more steps."
        )
    return report


def _examine(search: Search, failing: FailingRun, seconds: float) -> Report:
    target = search.target
    found = "on the default schedule" if failing.number == 1 else f"by the {failing.policy} policy"
    summary = f"Run {failing.number:,} failed, {found} ({seconds:.1f} s)."
    report = Report(summary, search.runs, failed=True, failure=failing.failure, error=str(failing.failure))
    if failing.failure.kind == "step limit":
        report.notes.append(
            "If the program only needs longer, raise the limit: --steps, or steps= in a test."
        )
    if failing.failure.kind == "stuck":
        report.notes.append("The replay hangs at the same place: stop it there with Ctrl-C.")
    candidates = [failing]
    if failing.picks and failing.failure.kind != "stuck":
        candidates.insert(0, _shrunk(search, failing))
    for candidate in candidates:
        recording = in_fork(partial(record, target, candidate))
        if recording.failure == failing.failure:
            report.error, report.output = recording.error, recording.output
            report.schedule = _schedule(target, candidate, recording)
            if not candidate.picks:
                report.notes.insert(0, "Nothing had to happen out of turn.")
            return report
    report.notes.append(
        "The same schedule did not fail again, so none was saved. The program depends on something besides "
        "its schedule, such as the wall clock, a file or asyncio."
    )
    return report


def _shrunk(search: Search, failing: FailingRun) -> FailingRun:
    target = search.target
    if failing.failure.kind == "step limit":
        # Every try would run to the limit. The result is checked against the true one.
        enough = 10 * sum(search.baseline.outcome.steps) + 2 * max(failing.picks) + 1000
        limit = min(enough, target.conditions.step_limit)
        target = replace(target, conditions=target.conditions._replace(step_limit=limit))
    try:
        return in_fork(partial(shrink, target, failing, _SHRINK_SECONDS), monotonic() + 3 * _SHRINK_SECONDS)
    except (Crashed, TimeoutError):
        return failing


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
