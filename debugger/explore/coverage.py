"""Saying how much a search that found no failure has shown."""

from __future__ import annotations

from collections.abc import Iterator

from .search import Search


def count_runs(count: int) -> str:
    return f"{count:,} run{'s' * (count != 1)}"


def coverage_notes(search: Search) -> Iterator[str]:
    conditions, tally = search.target.conditions, search.tally
    usual, *longer = search.limits
    schedules = search.schedules.get(usual)
    bounds = f"delays of up to {usual.seconds:g} s"
    if conditions.faults:
        bounds += f" and at most {conditions.max_faults} of the faults {', '.join(conditions.faults)}"
    if schedules == 1 and not longer:
        runtimes = zip(search.target.runtimes, search.baseline.outcome.steps, strict=True)
        advice = " ".join(runtime.advice for runtime, steps in runtimes if steps)
        yield (
            "The program has only one schedule: at no point could more than one message, timer or ready "
            f"thread go next. {advice}".rstrip()
        )
    elif schedules:
        yield (
            f"The search was exhaustive: the program has {schedules:,} schedule{'s' * (schedules > 1)} with "
            f"{bounds}, and it ran them all."
        )
    else:
        yield f"Not every schedule was tried. Runs had {bounds}."
    if schedules and search.baseline.uses_random:
        yield "That holds for one seed of `random`, which the program draws from."
    if longer:
        yield (
            f"To let the program's timeouts run out, other runs had delays of up to {longer[-1].seconds:g} s."
            + (
                f" Of these, {sum(tally.excused):,} failed only by timing out or by being so late, which "
                f"counts with --max-delay {longer[-1].seconds:g}."
            )
            * any(tally.excused)
        )
    if any(tally.strayed):
        yield (
            f"{count_runs(sum(tally.strayed))} did not follow the plan: the same decisions led to other "
            "choices than before. The program depends on something besides its schedule, such as a file."
        )
    if search.baseline.leaves_state:
        yield "A run leaves something behind in its process, so the search used a new process for each run."
    if search.unfinished:
        yield f"{count_runs(search.unfinished)} had not ended when the time was up, and may never end."
    if any(tally.cut_short):
        yield (
            f"{count_runs(sum(tally.cut_short))} reached the limit of {conditions.step_limit:,} steps while "
            "a thread was busy and a timer was pending, and so showed nothing. The clock hardly moves in a "
            "loop that polls: sleep for a moment in the loop, or allow more steps."
        )
