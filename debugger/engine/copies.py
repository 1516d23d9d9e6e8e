"""The checkpoints of a run, and the reruns that their copies make."""

from __future__ import annotations

from math import inf

from ..boundary import seccomp_filter
from ..boundary.record import CAPACITY, is_overwritten
from ..protocol import (
    LOOSE,
    Crowded,
    Fingerprint,
    Goal,
    Mark,
    Moment,
    Passed,
    RerunSpec,
    Revival,
    Scanned,
    Strayed,
)
from ..records import CommandError
from .engine import Engine
from .inferior import AgentLink

MAX_CHECKPOINTS = 24
_MAX_LEFT_BY_COPIES = 6
_NEVER = Moment(1 << 62)


class Refused(Exception):
    """A stretch of the past cannot be shown. The text says why."""


class TooLong(Exception):
    """A scan has run out of patience."""


def moment_of(checkpoint: AgentLink) -> Moment:
    assert checkpoint.hello.moment is not None
    return checkpoint.hello.moment


def is_loose(checkpoint: AgentLink) -> bool:
    return moment_of(checkpoint).is_loose


def reaches(checkpoint: AgentLink, moment: Moment) -> bool:
    return moment_of(checkpoint).way_to(moment, checkpoint.hello.routes) is not None


def order_of(moment: Moment) -> tuple[int, ...]:
    """Of a checkpoint. Among loose ones that different executions took, it is only a guess."""
    ticks = [count for key, count in moment.hops if key == LOOSE]
    return moment.epoch, len(moment.hops) - len(ticks), *ticks


def _compare(expected: Fingerprint, found: Fingerprint) -> None:
    for name, value in reversed(expected.items()):
        if (again := found.get(name, ("unset", 0))) != value:
            outcome = "differently" if again[0] == value[0] else f"as {again[0]}"
            raise Refused(
                f"run again, the program turned out differently. {name} was {value[0]}, and came out "
                f"{outcome}. Does it depend on addresses, or on something that C code reads for itself?"
            )


class Copies:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._is_busy = False  # a search holds a list of the checkpoints, so none may go

    def all(self) -> list[AgentLink]:
        found = [link for link in self._engine.inferior.spares if link.hello.role == "checkpoint"]
        return sorted(found, key=lambda link: order_of(moment_of(link)))

    def before(self, moment: Moment) -> list[AgentLink]:
        """Those from which a copy can find a moment, oldest first."""
        return [link for link in self.all() if reaches(link, moment)]

    def exact_before(self, moment: Moment) -> list[AgentLink]:
        return [link for link in self.before(moment) if not is_loose(link)]

    def find_routes(self, present: Moment) -> None:
        """Tell the program's loose checkpoints of the hop that it went on to make after each."""
        own = [link for link in self.all() if not link.hello.is_confined]
        path = [present, *map(moment_of, own), *(edit.moment for edit in self._engine.edits)]
        for link in filter(is_loose, own):
            epoch, (*hops, _) = moment_of(link)
            for later in path:
                *shared, (key, count) = later.hops[: len(hops) + 1] or [(LOOSE, 0)]
                if (later.epoch, shared) == (epoch, hops) and key != LOOSE and not link.hello.routes:
                    way = ((key, count - dict(link.hello.passed).get(key, 0)),)
                    link.hello = link.hello._replace(routes=((Moment(epoch, (*hops, (key, count))), way),))

    def find_death(self, is_fault: bool) -> Passed:
        """The last statement that a program which died without a word is known to have begun.

        That is the one in which the record ends, or after a fault the one at which a copy dies too.
        """
        inferior, checkpoint = self._engine.inferior, self.exact_before(_NEVER)[-1]
        goal = Goal("fault" if is_fault else "death")
        link = self.run(
            checkpoint, RerunSpec(_NEVER, checkpoint.hello.position + CAPACITY, (), goal), thin=False
        )
        certain = last = link.mail.popleft()
        while is_fault and isinstance(last, Passed) and not inferior.interrupted:
            inferior.wait(lambda: link.mail or not link.alive or inferior.interrupted)
            if not link.mail:
                break
            last = link.mail.popleft()
        is_repeated = isinstance(last, Passed) and not link.alive
        inferior.drop(link)
        found: Passed = last if is_repeated else certain
        return found

    def keep_only_before(self, moment: Moment) -> None:
        for link in self.all():
            if not reaches(link, moment) or (is_loose(link) and moment_of(link).epoch == moment.epoch):
                self._engine.inferior.drop(link)

    def forget_overwritten(self, position: int) -> None:
        """The history begins at a checkpoint that is not loose."""
        for link in self.all():
            if not (is_overwritten(link.hello.position, position) or is_loose(link)):
                break
            self._engine.inferior.drop(link)

    def thin(self) -> None:
        """Keep the program's checkpoints dense near the present and sparse far from it."""
        inferior = self._engine.inferior
        if self._is_busy or not self.all():
            return
        self.forget_overwritten(max(link.hello.position for link in self.all()))
        for link in [link for link in inferior.spares if link.hello.is_confined][:-_MAX_LEFT_BY_COPIES]:
            inferior.drop(link)
        while len(kept := [link for link in self.all() if not link.hello.is_confined]) > MAX_CHECKPOINTS:
            times = [moment_of(link).epoch + link.hello.number for link in kept]
            gaps = [(times[i + 1] - times[i - 1]) / (times[-1] - times[i]) for i in range(1, len(kept) - 1)]
            inferior.drop(kept[1 + gaps.index(min(gaps))])

    def scan(
        self,
        checkpoint: AgentLink,
        until: Mark,
        goal: Goal,
        look_from: int = 0,
        effects_from: Moment | None = None,
        patience: float = inf,
    ) -> Scanned:
        is_exact = bool(until.fingerprint)
        spec = RerunSpec(until.moment, until.position, (), goal, look_from, is_exact, effects_from)
        return self.report(checkpoint, spec._replace(patience=patience), until)

    def report(self, checkpoint: AgentLink, spec: RerunSpec, until: Mark) -> Scanned:
        """Run a stretch again, and see that it comes out the same.

        One that finds its goal may leave a checkpoint near it, so that its stretch need not run again.
        """
        inferior, known, keep = self._engine.inferior, self.all(), False
        try:
            link = self.run(checkpoint, spec, thin=False)
            report = link.mail.popleft()
            inferior.drop(link)
            if isinstance(report, Crowded):
                raise TooLong
            assert isinstance(report, Scanned)
            _compare(until.fingerprint, report.at_end)
            keep = report.found is not None or spec.seconds > 0
            return report
        finally:
            for left in self.all():
                if not keep and left not in known:
                    inferior.drop(left)

    def run(
        self, checkpoint: AgentLink, spec: RerunSpec, is_successor: bool = False, thin: bool = True
    ) -> AgentLink:
        """Returns the copy once it has reported or stopped."""
        self._is_busy, spares = True, self._engine.inferior.spares
        try:
            spec = spec._replace(edits=tuple(self._engine.edits), routes=checkpoint.hello.routes)
            link = self._run(checkpoint, spec, is_successor)
        finally:
            self._is_busy = False
        if thin:
            spares.sort(key=lambda spare: spare is checkpoint)  # it stays, for the copy counts from it
            self.thin()
        return link

    def _run(self, checkpoint: AgentLink, spec: RerunSpec, is_successor: bool) -> AgentLink:
        engine, inferior = self._engine, self._engine.inferior
        before = list(inferior.spares)

        def revived() -> AgentLink | None:
            new = (link for link in inferior.spares if link not in before)
            return next((link for link in new if link.hello.role == "revived"), None)

        engine.configure(checkpoint)
        inferior.ask(
            checkpoint, "revive", Revival(None if is_successor else seccomp_filter.build(), is_successor)
        )
        inferior.wait(lambda: revived() or inferior.interrupted)
        if (link := revived()) is None:
            raise Refused("no copy of the program could be started")
        link.held = None
        link.send("rerun", spec)
        inferior.wait(lambda: link.mail or link.held or not link.alive or inferior.interrupted)
        if link.held is not None or (link.mail and not isinstance(link.mail[0], Strayed)):
            inferior.pump(0)
            return link
        for other in [spare for spare in inferior.spares if spare not in before]:
            inferior.drop(other)
        if link.mail:
            raise Refused(link.mail[0].text)
        if inferior.interrupted:
            raise CommandError("going back was interrupted; the program stands where it stood")
        raise Refused("run again, the program crashed")
