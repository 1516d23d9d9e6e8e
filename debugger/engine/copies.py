"""The checkpoints of a run, and the errands that their copies are sent on."""

from __future__ import annotations

from ..boundary import copy_filter
from ..boundary.record import CAPACITY, is_overwritten
from ..protocol import Errand, Fingerprint, Goal, Mark, Moment, Passed, Revival, Scanned, Strayed
from ..records import CommandError
from .engine import Engine
from .inferior import AgentLink

MAX_CHECKPOINTS = 24
_MAX_LEFT_BY_COPIES = 4
_NEVER = Moment(1 << 62)


class Refused(Exception):
    """A stretch of the past cannot be shown. The text says why."""


def moment_of(checkpoint: AgentLink) -> Moment:
    assert checkpoint.hello.moment is not None
    return checkpoint.hello.moment


def _leads_to(earlier: Moment, later: Moment) -> bool:
    """Within an epoch, a moment can be found only from one that its hops pass through."""
    return earlier.epoch < later.epoch or earlier == Moment(later.epoch, later.hops[: len(earlier.hops)])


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

    def _all(self) -> list[AgentLink]:
        found = [link for link in self._engine.inferior.spares if link.hello.role == "checkpoint"]
        return sorted(found, key=lambda link: (moment_of(link).epoch, len(moment_of(link).hops)))

    def before(self, moment: Moment) -> list[AgentLink]:
        """Those from which a copy can find a moment, oldest first."""
        return [link for link in self._all() if _leads_to(moment_of(link), moment)]

    def find_death(self, is_fault: bool) -> Passed:
        """The last statement that a program which died without a word is known to have begun.

        That is the one in which the record ends, or after a fault the one at which a copy dies too.
        """
        inferior, checkpoint = self._engine.inferior, self._all()[-1]
        goal = Goal("fault" if is_fault else "death")
        link = self.run(
            checkpoint, Errand(_NEVER, checkpoint.hello.position + CAPACITY, (), goal), thin=False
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
        for link in set(self._all()).difference(self.before(moment)):
            self._engine.inferior.drop(link)

    def forget_overwritten(self, position: int) -> None:
        for link in self._all():
            if is_overwritten(link.hello.position, position):
                self._engine.inferior.drop(link)

    def thin(self) -> None:
        """Keep the program's checkpoints dense near the present and sparse far from it."""
        inferior = self._engine.inferior
        if self._is_busy or not self._all():
            return
        self.forget_overwritten(max(link.hello.position for link in self._all()))
        for link in [link for link in inferior.spares if link.hello.is_confined][:-_MAX_LEFT_BY_COPIES]:
            inferior.drop(link)
        while len(kept := [link for link in self._all() if not link.hello.is_confined]) > MAX_CHECKPOINTS:
            times = [moment_of(link).epoch + position for position, link in enumerate(kept)]
            gaps = [(times[i + 1] - times[i - 1]) / (times[-1] - times[i]) for i in range(1, len(kept) - 1)]
            inferior.drop(kept[1 + gaps.index(min(gaps))])

    def scan(
        self,
        checkpoint: AgentLink,
        until: Mark,
        goal: Goal,
        look_from: int = 0,
        effects_from: Moment | None = None,
    ) -> Scanned:
        """Run a stretch again, and see that it comes out the same.

        One that finds its goal may leave a checkpoint near it, so that its stretch need not run again.
        """
        inferior, known, keep = self._engine.inferior, self._all(), False
        errand = Errand(
            until.moment, until.position, (), goal, look_from, bool(until.fingerprint), effects_from
        )
        try:
            link = self.run(checkpoint, errand, thin=False)
            report = link.mail.popleft()
            inferior.drop(link)
            assert isinstance(report, Scanned)
            _compare(until.fingerprint, report.at_end)
            keep = report.found is not None
            return report
        finally:
            for left in self._all():
                if not keep and left not in known:
                    inferior.drop(left)

    def run(
        self, checkpoint: AgentLink, errand: Errand, is_heir: bool = False, thin: bool = True
    ) -> AgentLink:
        """Returns the copy once it has reported or stopped."""
        self._is_busy = True
        try:
            link = self._run(checkpoint, errand._replace(edits=tuple(self._engine.edits)), is_heir)
        finally:
            self._is_busy = False
        if thin:
            self.thin()
        return link

    def _run(self, checkpoint: AgentLink, errand: Errand, is_heir: bool) -> AgentLink:
        engine, inferior = self._engine, self._engine.inferior
        before = list(inferior.spares)

        def revived() -> AgentLink | None:
            new = (link for link in inferior.spares if link not in before)
            return next((link for link in new if link.hello.role == "revived"), None)

        engine.configure(checkpoint)
        inferior.ask(checkpoint, "revive", Revival(None if is_heir else copy_filter.build(), is_heir))
        inferior.wait(lambda: revived() or inferior.interrupted)
        if (link := revived()) is None:
            raise Refused("no copy of the program could be started")
        link.held = None
        link.send("errand", errand)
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
        raise Refused(
            "run again, the program crashed. Does it use memory that it shares with another process?"
        )
