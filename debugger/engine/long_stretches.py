"""Going back inside a long computation, by way of *loose* checkpoints, which a timer took.

No other execution can tell when it has come to a loose checkpoint. But a copy of one can run to a later
moment that has a name, and can name the points on its way by counting from where it began.
"""

from __future__ import annotations

from ..protocol import Goal, Mark, Moment, RerunSpec
from .copies import Copies, TooLong, is_loose, moment_of, order_of, reaches
from .inferior import AgentLink

_NEVER = 1 << 62


class LongStretches:
    """`present` must be a point that a copy can come to."""

    def __init__(self, copies: Copies, present: Mark) -> None:
        self._copies, self._present = copies, present

    def narrow(self, checkpoint: AgentLink, until: Mark) -> list[AgentLink]:
        """Time a stretch, untraced, and run it again to leave checkpoints along it."""
        copies, known = self._copies, self._copies.all()
        spec = _passing(until)._replace(horizon=self._present.moment)
        seconds = copies.report(checkpoint, spec, until).seconds
        copies.report(checkpoint, spec._replace(seconds=seconds), until)
        return [link for link in copies.all() if link not in known]

    def earlier(self, moment: Moment) -> list[AgentLink]:
        """The checkpoints that may lie before a moment, oldest first."""
        direct = self._copies.before(moment)
        if not moment.is_loose:
            return direct
        others = self._copies.before(self.landmark_after(moment).moment)
        return [link for link in others if link not in direct and _may_precede(link, moment)] + direct

    def landmark_after(self, moment: Moment) -> Mark:
        """A later point that has the same name in every execution."""
        present = self._present
        is_near = present.moment.epoch == moment.epoch
        return present if is_near else Mark(Moment(moment.epoch + 1), present.position, {})

    def simplify(self, mark: Mark, goal: Goal, patience: int) -> Mark:
        """A loose point's landmark, if no goal lies on the way there. That saves renaming it.

        A scan cannot judge the first point after a loose checkpoint, so that one is left as it is.
        """
        origin, landmark = self._copies.before(mark.moment)[-1], self.landmark_after(mark.moment)
        way = moment_of(origin).way_to(mark.moment, origin.hello.routes)
        if goal.kind == "step" or sum(count for _, count in way or ()) <= 1:
            return mark
        try:
            report = self._copies.scan(origin, landmark, goal, patience=patience)
        except TooLong:
            return mark
        return landmark if report.found is None and report.earlier_goal == goal else mark

    def rename(self, mark: Mark, checkpoint: AgentLink) -> Mark | None:
        """The same point, as a copy of this checkpoint can find it. None if it cannot.

        Two executions that pass its statement equally often on their way to a landmark began at one point.
        """
        moment, start = mark.moment, moment_of(checkpoint)
        if reaches(checkpoint, moment):
            return mark
        if not moment.is_loose:
            return None
        origin, landmark = self._copies.before(moment)[-1], self.landmark_after(moment)
        after = self._passes(moment, origin, landmark) - self._passes(moment, origin, mark)
        count = self._passes(moment, checkpoint, landmark) - after
        return mark._replace(moment=_counted_from(start, moment, count)) if count > 0 else None

    def _passes(self, moment: Moment, checkpoint: AgentLink, until: Mark) -> int:
        """How often a stretch comes to a moment's statement, in that moment's epoch."""
        spec = _passing(until)._replace(tally=_counted_from(moment_of(checkpoint), moment, _NEVER))
        return self._copies.report(checkpoint, spec, until).tally


def _passing(until: Mark) -> RerunSpec:
    return RerunSpec(until.moment, until.position, (), Goal("nothing"), _NEVER, bool(until.fingerprint))


def _counted_from(start: Moment, moment: Moment, count: int) -> Moment:
    key, _ = moment.hops[-1]
    return Moment(moment.epoch, (*(start.hops if start.epoch == moment.epoch else ()), (key, count)))


def _may_precede(checkpoint: AgentLink, moment: Moment) -> bool:
    start = moment_of(checkpoint)
    if is_loose(checkpoint) or start.epoch < moment.epoch:
        return order_of(start) < order_of(moment.origin)
    return moment.hops[: len(start.hops)] == start.hops
