"""Running a program under a recorded schedule, and stopping it where it departs from the record."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from traceback import walk_stack

from ...scheduler import events, hooks, view
from ...scheduler.choices import Chooser, Option
from ...scheduler.kernel.node import Node
from .failure import Failure, place
from .policies.replay import Replay
from .record import checksum, digits, imposing
from .schedule import CHECK_DIGITS, Schedule, stride

_ADVICE = (
    "The program has changed since it was recorded, or depends on something besides its schedule, such as "
    "the wall clock or a file. Explore it again"
)


class Departure(RuntimeError):
    """A replay did something other than what was recorded. The text says where."""


@dataclass
class Awaited:
    """The replay of one call of `explore`, while the program or pytest around that call runs."""

    schedule: Schedule
    reached: bool = False
    error: BaseException | None = None


awaited: Awaited | None = None


@contextmanager
def replaying(schedule: Schedule) -> Iterator[None]:
    """Impose `schedule` on the program that runs in the block.

    The block ends with the recorded failure or with `Departure`, unless it is interrupted.
    """
    with following(schedule) if schedule.call is None else _awaiting(schedule):
        yield


@contextmanager
def following(schedule: Schedule) -> Iterator[None]:
    """`replaying`, for a block that is exactly what was recorded."""
    follower = _Follower(schedule)
    try:
        with (
            imposing(follower, schedule.nodes, schedule.random_seed),
            hooks.listening(follower.opened, events.Opened),
        ):
            yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        follower.conclude(error)
        raise
    follower.conclude(None)


@contextmanager
def _awaiting(schedule: Schedule) -> Iterator[None]:
    global awaited
    awaited = state = Awaited(schedule)
    try:
        yield
    except SystemExit:
        pass
    finally:
        awaited = None
    if state.error is not None:
        raise state.error  # pytest caught it, and a debugger stops only at one that escapes
    if not state.reached:
        raise Departure(f"nothing was replayed: the schedule is for {schedule.call!r}, which did not run")


class _Follower(Chooser):
    def __init__(self, schedule: Schedule) -> None:
        super().__init__(Replay({}), schedule.step_limit, record=False)
        self.max_delay = schedule.max_delay
        self._schedule = schedule
        self._picks = dict(schedule.picks)
        self._stride = stride(schedule.length)
        self._made = 0
        self._sum = 0
        self._first_node: Node | None = None
        self._departure: Departure | None = None

    def opened(self, event: events.Opened) -> None:
        if event.node.index == 0:
            self._first_node = event.node

    def choose(self, options: Sequence[Option]) -> Option:
        schedule, index = self._schedule, self._made
        if index >= schedule.length:
            return self._depart(options, f"after its last decision, number {schedule.length}", "it goes on")
        self._made += 1
        self._sum = checksum(self._sum, options)
        pick = self._picks.get(index, 0)
        check, since = divmod(index, self._stride)
        checked = since == self._stride - 1 or self._made == schedule.length
        if pick >= len(options) or (
            checked and not schedule.checks.startswith(digits(self._sum), check * CHECK_DIGITS)
        ):
            span = f"between decisions {index - since + 1} and" if since else "at decision"
            when = f"{span} {index + 1} of {schedule.length}"
            return self._depart(options, when, "other threads, messages or timers are waiting")
        return options[pick]

    def _depart(self, options: Sequence[Option], when: str, what: str) -> Option:
        assert self._first_node is not None
        node = view.running_node()
        if node is None or node not in view.nodes(self._first_node):
            node = self._first_node
        if self._departure is None:
            self._departure = Departure(
                f"the replay departs from the record {when}, {_whereabouts(node)}: {what}. {_ADVICE}"
            )
        node.transport.abort(node, self._departure, None)
        # The abort has emptied the inboxes, so the other options are gone.
        return options[0] if options[0].kind == "ready" else Option("run", node.index)

    def conclude(self, error: BaseException | None) -> None:
        """Raise `Departure` unless the run was the recorded one to its end."""
        if self._departure is not None:
            if error is self._departure:
                return
            raise self._departure from None
        schedule, failure = self._schedule, Failure.of(error)
        recorded = Failure(schedule.failure, schedule.function)
        outcome = "without a failure" if failure is None else f"with {failure}"
        if self._made < schedule.length:
            what = f"after {self._made} of {schedule.length} decisions: the program ended early, {outcome}"
        elif failure is None or failure._replace(line=0) != recorded:
            what = f"at its end: the program ended {outcome}"
        else:
            return
        text = f"the replay departs from the record {what}, and the record ends with {recorded}. {_ADVICE}"
        raise Departure(text) from (error if failure else None)


def _whereabouts(node: Node) -> str:
    if (top := view.top(node)) is not None:
        here = place(view.frames(top)) or place(frame for frame, _ in walk_stack(sys._getframe()))
        return f"with {top.pid} {here}".rstrip()
    if (last := next(reversed(view.heap(node)), None)) is not None and (at := place(view.frames(last))):
        return f"on node {node.index}, where {last.pid} waits {at}"
    return f"on node {node.index}"
