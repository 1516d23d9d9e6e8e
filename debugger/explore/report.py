"""The whole job: search, make sure that the failure repeats, shrink it, and put the result in words."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from time import monotonic

from .forks import Crashed, in_fork
from .schedule import Schedule
from .search import Hit, Plan, Search
from .shrink import shrink
from .story import Telling, tell
from .target import Target

_SHRINK_SECONDS = 4.0


@dataclass
class Report:
    summary: str
    runs: int
    failed: bool = False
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


def investigate(target: Target, plan: Plan, progress: Callable[[int], object] | None = None) -> Report:
    """Explore `target` in forks of this process. Ctrl-C is raised with a note of how far the search got."""
    start = monotonic()
    search = Search(target, plan, progress)
    try:
        try:
            hit = search.run()
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"Interrupted, with no failure in {_runs(search.runs)}.")
            raise
        if hit is None:
            return _all_clear(search, monotonic() - start)
        report = _examine(search, hit, monotonic() - start)
    except Crashed as crash:
        return Report(f"{crash} No schedule could be saved.", search.runs, failed=True)
    if report.schedule is None and not (target.isolated and plan.jobs == 1):
        # Other runs may have caused it, through a library's state or a file.
        again = investigate(replace(target, isolated=True), replace(plan, jobs=1), progress)
        if not again.failed:
            again.notes.append(
                f"One run failed with {hit.failure}, but not when it was repeated alone. Runs may share a "
                "library's state or a file, so the search began again with a new process for each run, one "
                "at a time."
            )
        return again
    return report


def _runs(count: int) -> str:
    return f"{count:,} run{'s' * (count != 1)}"


def _all_clear(search: Search, seconds: float) -> Report:
    first, runs = search.baseline.outcome, search.runs
    report = Report(f"No failure in {_runs(runs)} ({seconds:.1f} s).", runs)
    if first.steps == 0:
        report.notes.append("The program has only one schedule: it never calls stackthreads.run().")
    elif search.schedules == 1:
        report.notes.append(
            "The program has only one schedule: at no point could more than one message, timer or ready "
            "thread go next. On one node a thread runs until it blocks, and a new or woken thread runs at "
            "once. Other orders need threads that sleep or time out, or threads on several nodes."
        )
    elif search.schedules:
        report.notes.append(
            f"The search was exhaustive: the program has {search.schedules:,} schedules with delays of up to "
            f"{search.target.max_delay:g} s, and it ran them all."
        )
    else:
        report.notes.append(
            f"Not every schedule was tried. Delays were of up to {search.target.max_delay:g} s."
        )
    if search.schedules and search.baseline.uses_random:
        report.notes.append("That holds for one seed of `random`, which the program draws from.")
    if search.unfinished:
        report.notes.append(
            f"{_runs(search.unfinished)} had not ended when the time was up, and may never end."
        )
    if search.cut_short:
        report.notes.append(
            f"{_runs(search.cut_short)} reached the limit of {search.target.step_limit:,} steps while a "
            "thread was busy and a timer was pending, and so showed nothing. The clock hardly moves in a "
            "loop that polls: sleep for a moment in the loop, or allow more steps."
        )
    return report


def _examine(search: Search, hit: Hit, seconds: float) -> Report:
    target = search.target
    found = "on the default schedule" if hit.number == 1 else f"by the {hit.policy} policy"
    summary = f"Run {hit.number:,} failed, {found} ({seconds:.1f} s)."
    report = Report(summary, search.runs, failed=True, error=str(hit.failure))
    if hit.failure.name == "StepLimit":
        report.notes.append(
            "If the program only needs longer, raise the limit: --steps, or steps= in a test."
        )
    if hit.failure.name == "Stuck":
        report.notes.append("The replay hangs at the same place: stop it there with Ctrl-C.")
    candidates = [hit]
    if hit.picks and hit.failure.name != "Stuck":
        candidates.insert(0, _shrunk(search, hit))
    for candidate in candidates:
        telling = in_fork(partial(tell, target, candidate))
        if telling.failure == hit.failure:
            report.error, report.output = telling.error, telling.output
            report.schedule = _schedule(target, candidate, telling)
            if not candidate.picks:
                report.notes.insert(0, "Nothing had to happen out of turn.")
            return report
    report.notes.append(
        "The same schedule did not fail again, so none was saved. The program depends on something besides "
        "its schedule, such as the wall clock, a file or asyncio."
    )
    return report


def _shrunk(search: Search, hit: Hit) -> Hit:
    target = search.target
    if hit.failure.name == "StepLimit":
        # Every try would run to the limit. The result is checked against the true one.
        enough = 10 * search.baseline.outcome.steps + 2 * max(hit.picks) + 1000
        target = replace(target, step_limit=min(enough, target.step_limit))
    try:
        return in_fork(partial(shrink, target, hit, _SHRINK_SECONDS), monotonic() + 3 * _SHRINK_SECONDS)
    except (Crashed, TimeoutError):
        return hit


def _schedule(target: Target, hit: Hit, telling: Telling) -> Schedule:
    """The caller knows the program, its arguments and the call."""
    return Schedule(
        program="",
        args=(),
        call=None,
        nodes=target.nodes,
        random_seed=hit.random_seed,
        step_limit=target.step_limit,
        max_delay=target.max_delay,
        failure=hit.failure.name,
        function=hit.failure.function,
        story=tuple(telling.story),
        length=telling.length,
        picks=tuple(telling.picks),
        checks=telling.checks,
    )
