"""Running a program under a recorded schedule, and stopping it where it departs from the record.

The context managers are classes, because `contextlib.contextmanager` assigns to an attribute of the exception
that passes through it, which a frozen dataclass forbids.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager

from ..runtimes.choices import C, ControlledRun, Explorable
from .attaching import attach, detach, finish, known_runtimes
from .checksums import checksum, digits
from .failure import Failure
from .schedule import CHECK_DIGITS, Schedule, stride

_ADVICE = (
    "The program has changed since it was recorded, or depends on something besides its schedule, such as "
    "the wall clock or a file. Explore it again"
)


class Departure(RuntimeError):
    """A replay did something other than what was recorded. The text says where."""


def replaying(schedule: Schedule) -> AbstractContextManager[None]:
    """Impose `schedule` on the program that runs in the block.

    The block ends with the recorded failure or with `Departure`, unless it is interrupted.
    """
    return Replayer(schedule) if schedule.call is None else PendingReplay(schedule)


class PendingReplay:
    """The replay of one call of `explore`, while the program or pytest around that call runs."""

    current: PendingReplay | None = None

    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule
        self.reached = False
        self.error: BaseException | None = None

    def __enter__(self) -> None:
        PendingReplay.current = self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        PendingReplay.current = None
        if error is not None and not isinstance(error, SystemExit):
            return
        if self.error is not None:
            # pytest caught it, and a debugger stops only at one that escapes.
            raise self.error
        if not self.reached:
            call = self.schedule.call
            raise Departure(
                f"nothing was replayed: the schedule is for {call!r}, which did not run"
            ) from None


class Replayer:
    """`replaying`, for a block that is exactly what was recorded."""

    def __init__(self, schedule: Schedule, runtimes: Sequence[Explorable] | None = None) -> None:
        self._schedule = schedule
        self._runtimes = known_runtimes(schedule.runtimes) if runtimes is None else runtimes
        self._picks = dict(schedule.picks)
        self._stride = stride(schedule.length)
        self._made = 0
        self._sum = 0
        self._departure: Departure | None = None

    def __enter__(self) -> None:
        schedule = self._schedule
        self._runs = attach(self._runtimes, schedule.conditions, schedule.random_seed, self._decide, "replay")

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        final = finish(self._runs, error)
        detach(self._runs)
        if not isinstance(final, KeyboardInterrupt):
            self._conclude(final)
        if final is not None and final is not error:
            raise final

    def _decide(self, run: ControlledRun[C], choices: Sequence[C]) -> int:
        schedule, index = self._schedule, self._made
        if index >= schedule.length:
            return self._depart(run, f"after its last decision, number {schedule.length}", "it goes on")
        self._made += 1
        self._sum = checksum(self._sum, run, choices)
        pick = self._picks.get(index, 0)
        check, since = divmod(index, self._stride)
        checked = since == self._stride - 1 or self._made == schedule.length
        if pick >= len(choices) or (
            checked and not schedule.checks.startswith(digits(self._sum), check * CHECK_DIGITS)
        ):
            span = f"between decisions {index - since + 1} and" if since else "at decision"
            when = f"{span} {index + 1} of {schedule.length}"
            return self._depart(run, when, "other threads, messages or timers are waiting")
        return pick

    def _depart(self, run: ControlledRun[C], when: str, what: str) -> int:
        if self._departure is None:
            point = ", ".join(filter(None, [when, run.whereabouts()]))
            self._departure = Departure(f"the replay departs from the record {point}: {what}. {_ADVICE}")
        run.abort(self._departure)
        return 0

    def _conclude(self, error: BaseException | None) -> None:
        """Raise `Departure` unless the run was the recorded one to its end."""
        if self._departure is not None:
            if error is self._departure:
                return
            raise self._departure from None
        schedule, failure = self._schedule, Failure.of(error, self._runtimes)
        recorded = Failure(schedule.failure, schedule.function)
        outcome = "without a failure" if failure is None else f"with {failure}"
        if self._made < schedule.length:
            what = f"after {self._made} of {schedule.length} decisions: the program ended early, {outcome}"
        elif failure is not None and failure.kind == "deadlock" and recorded.name == "StepLimit":
            return  # version 1 did not look for a cycle at the limit
        elif failure is None or Failure(failure.name, failure.function) != recorded:
            what = f"at its end: the program ended {outcome}"
        else:
            return
        text = f"the replay departs from the record {what}, and the record ends with {recorded}. {_ADVICE}"
        raise Departure(text) from (error if failure else None)
