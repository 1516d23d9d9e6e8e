"""The options of `sim` as the choices of a search."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Sequence
from itertools import islice, pairwise
from math import inf

from ....scheduler import settings, view
from ....scheduler.choices import MAX_OPTIONS, Chooser, Option
from ....scheduler.view import Message, Node, Thread
from ..choices import ChoiceKind, Conditions, ControlledRun, Decide, Identity

_KINDS: dict[str, ChoiceKind] = {
    "run": "continue",
    "ready": "resume",
    "message": "arrival",
    "timer": "arrival",
    "wait": "clock",
    "crash": "fault",
    "drop": "fault",
}
_TIMER_IN_REACH = 2.0
"""Virtual seconds. A loop that polls until such a timer is slow, since a turn is a tick, but it does end."""


class SimRun(Chooser, ControlledRun[Option]):
    """Until `detach`, every `run` is a run of `sim` with this as its chooser, and with no real waits."""

    def __init__(self, conditions: Conditions, decide: Decide) -> None:
        ControlledRun.__init__(self, conditions)
        limit = self.step_limit = conditions.step_limit
        self.max_delay = conditions.max_delay
        self._decide = decide
        self._milestones = [sys.maxsize, limit, limit * 98 // 100, limit * 96 // 100]
        self._near_timers: list[set[tuple[float, int]]] = []
        self._overriding = settings.overriding(
            settings.Overrides(conditions.nodes, "sim", settings.current.seed, self, real_waits=False)
        )
        self._overriding.__enter__()

    def detach(self) -> None:
        self._overriding.__exit__()
        del self._overriding, self._decide  # both lead back here, and a cycle would outlast the run

    def choose(self, options: Sequence[Option]) -> Option:
        if self.steps >= self._milestones[-1]:
            self._milestones.pop()
            self._near_timers.append(_near_timers())
        if self.faults_left:
            return self._choose_with_faults(options)
        return options[0] if len(options) == 1 else options[self._decide(self, options)]

    def _choose_with_faults(self, options: Sequence[Option]) -> Option:
        choices = self.with_faults(options)
        return self.spend(choices[self._decide(self, choices) if len(choices) > 1 else 0])

    def with_faults(self, options: Sequence[Option]) -> Sequence[Option]:
        if not self.faults_left or options[0].kind == "ready":
            return options
        kinds, choices = self.conditions.faults, list(options)
        if "drop" in kinds:
            sends = (o for o in options if isinstance(o.subject, Message) and o.subject.kind == "send")
            choices += [option._replace(kind="drop") for option in sends]
        if "crash" in kinds:
            indexes = sorted(node.index for node in _live_nodes() if node.index)
            choices += [Option("crash", index) for index in indexes[:MAX_OPTIONS]]
        return choices

    def spend(self, choice: Option) -> Option:
        self.faults_left -= _KINDS[choice.kind] == "fault"
        return choice

    def limit_error(self, node: Node) -> Exception:
        from .wait_cycles import deadlock_beside_others  # the debugger's model is dear to load

        return deadlock_beside_others(node) or super().limit_error(node)

    def identity(self, choice: Option) -> Identity:
        kind, index, subject = choice
        if isinstance(subject, Message):
            return kind if kind == "drop" else subject.kind, index, subject.source, subject.number
        thread = top_of(index) if kind == "run" else subject
        return kind, index, 0 if thread is None else thread.id, 0

    def key(self, choice: Option) -> Hashable:
        subject = choice.subject
        return choice if subject is None or isinstance(subject, Message) else subject.id

    def owner(self, choice: Option) -> Hashable:
        _, index, subject = choice
        if subject is None:
            return choice
        return (subject.source, index) if isinstance(subject, Message) else subject.id

    def place(self, choice: Option) -> Hashable | None:
        subject = choice.subject
        if subject is None:
            return None
        if isinstance(subject, Message):
            return subject.kind, subject.source == 0, subject.dest == 0
        return tuple((frame.f_code.co_firstlineno, frame.f_lasti) for frame in view.frames(subject)[:4])

    def words(self, choice: Option) -> str:
        return f"the turn of node {choice.node}"

    def kind(self, choice: Option) -> ChoiceKind:
        return _KINDS[choice.kind]

    def node(self, choice: Option) -> int:
        return choice.node

    def due(self, choice: Option) -> float | None:
        running = view.running_node()
        node = None if running is None or choice.kind != "timer" else view.node_at(running, choice.node)
        return None if node is None else deadline_of(node, choice.subject)

    def clock(self) -> float:
        running = view.running_node()
        return 0.0 if running is None else view.clock(running)

    def next_timer(self) -> float:
        now = self.clock()
        pending = (view.timers(node)[1] for node in _live_nodes())
        return min((next((at for at, _ in timers if at > now), inf) for timers in pending), default=inf)

    def was_polling(self) -> bool:
        # The timers of a loop that sleeps or times out come and go. One that is polled for stays.
        return any(earlier & later for earlier, later in pairwise(self._near_timers))


def top_of(index: int) -> Thread | None:
    """The thread on top of a node of the present run. None at its first decision, which no node makes."""
    running = view.running_node()
    node = None if running is None else view.node_at(running, index)
    return None if node is None else view.top(node)


def deadline_of(node: Node, thread: object) -> float | None:
    """None also if many other timers come first."""
    return next((at for at, other in islice(view.timers(node)[1], MAX_OPTIONS) if other is thread), None)


def _live_nodes() -> list[Node]:
    running = view.running_node()
    return [] if running is None else view.nodes(running)


def _near_timers() -> set[tuple[float, int]]:
    return {
        (deadline, thread.id)
        for node in _live_nodes()
        for deadline, thread in islice(view.timers(node)[1], 16)
        if deadline <= view.clock(node) + _TIMER_IN_REACH
    }
