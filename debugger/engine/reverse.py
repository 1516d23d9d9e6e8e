"""Going back: revive a checkpoint to look for the place, and revive it again to stop there.

The present process is kept until its successor has arrived, so a refusal loses nothing.
"""

from __future__ import annotations

from dataclasses import replace

from ..protocol import Errand, Fingerprint, Goal, Moment, Scanned, Strayed
from ..records import CommandError, Note, Stop
from .engine import Engine
from .inferior import AgentLink

MAX_CHECKPOINTS = 24
_FIRST_WINDOW = 16
"""How many events back a step is first looked for. Tracing only those keeps a short move quick."""


def _moment(checkpoint: AgentLink) -> Moment:
    assert checkpoint.hello.moment is not None
    return checkpoint.hello.moment


def _compare(expected: Fingerprint, found: Fingerprint) -> None:
    # A variable explains a difference better than the output does, and the output comes first.
    for name, value in reversed(expected.items()):
        if (again := found.get(name, ("unset", 0))) != value:
            outcome = "differently" if again[0] == value[0] else f"as {again[0]}"
            raise CommandError(
                f"cannot go back: run again, the program turned out differently. {name} was {value[0]}, "
                f"and came out {outcome}. Does it depend on the clock, on input, on addresses "
                "or on a generator with no seed?"
            )


class History:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._scanning = False  # a search holds a list of the checkpoints, so none may go
        engine.on_spare = lambda link: self._thin()

    def _checkpoints(self) -> list[AgentLink]:
        found = [link for link in self._engine.inferior.spares if link.hello.role == "checkpoint"]
        return sorted(found, key=lambda link: (_moment(link).epoch, len(_moment(link).hops)))

    def _thin(self) -> None:
        """Keep checkpoints dense near the present and sparse far from it."""
        while not self._scanning and len(kept := self._checkpoints()) > MAX_CHECKPOINTS:
            times = [_moment(link).epoch + position for position, link in enumerate(kept)]
            gaps = [(times[i + 1] - times[i - 1]) / (times[-1] - times[i]) for i in range(1, len(kept) - 1)]
            self._engine.inferior.drop(kept[1 + gaps.index(min(gaps))])

    def _present(self) -> tuple[Moment, Fingerprint]:
        """Where the program stands, and its fingerprint, which is empty if that is not known exactly."""
        engine = self._engine
        moment, fingerprint = engine.ask(0, "present")
        engine.inferior.pump(0)
        if not self._checkpoints():
            raise CommandError("this run has no history: `set history on`, and run it again")
        if not fingerprint:
            engine.emit(
                Note("An interrupt has no exact place in the history: starting from the event before it.")
            )
        return moment, fingerprint

    def go_back(self, kind: str) -> Stop:
        """Find the latest earlier point that a reverse command of this kind stops at, and go there."""
        engine = self._engine
        present, expected = self._present()
        goal: Goal = engine.ask(0, "goal", kind, engine.focus)
        until, checkpoints = present, self._checkpoints()
        for checkpoint in reversed(checkpoints):
            window = until.epoch if kind == "continue" else _FIRST_WINDOW
            while until != _moment(checkpoint):
                report = self._scan(checkpoint, Errand(until, (), goal, until.epoch - window), expected)
                if report.found is not None:
                    moment, stop = report.found
                    nearer = [link for link in self._checkpoints() if link not in checkpoints]
                    usable = nearer and _moment(nearer[0]).epoch < moment.epoch
                    return self._travel(nearer[0] if usable else checkpoint, moment, stop)
                if until.epoch - window <= _moment(checkpoint).epoch:
                    until, expected, goal = _moment(checkpoint), report.at_start, report.earlier_goal
                window *= 16
        if present == until and expected:
            raise CommandError("this is the beginning of the history")
        return self._travel(checkpoints[0], until, None)

    def go_to(self, epoch: int) -> Stop:
        """Go back to an event of the timeline."""
        until, expected = self._present()
        if not 1 <= epoch <= until.epoch:
            raise CommandError(f"there is no event {epoch}: {until.epoch} have happened")
        # All that is being undone runs once under guard, since going forward will run it again.
        for checkpoint in reversed(self._checkpoints()):
            if until != _moment(checkpoint):
                expected = self._scan(checkpoint, Errand(until, (), Goal("nothing")), expected).at_start
                until = _moment(checkpoint)
            if until.epoch < epoch:
                return self._travel(checkpoint, Moment(epoch), None)
        raise CommandError(f"event {epoch} is before the beginning of the history")

    def _scan(self, checkpoint: AgentLink, errand: Errand, expected: Fingerprint) -> Scanned:
        """One that finds its goal may leave a checkpoint near it, so that its stretch need not run again."""
        inferior, known = self._engine.inferior, self._checkpoints()
        self._scanning, keep = True, False
        try:
            link = self._run_errand(checkpoint, errand._replace(edits=tuple(self._engine.edits)))
            report = link.mail.popleft()
            inferior.drop(link)
            assert isinstance(report, Scanned)
            _compare(expected, report.at_end)
            keep = report.found is not None
            return report
        finally:
            self._scanning = False
            for left in self._checkpoints():
                if not keep and left not in known:
                    inferior.drop(left)

    def _travel(self, checkpoint: AgentLink, moment: Moment, stop: Stop | None) -> Stop:
        engine, inferior = self._engine, self._engine.inferior
        known = self._checkpoints()
        link = self._run_errand(checkpoint, Errand(moment, tuple(engine.edits)))
        for later in known[known.index(checkpoint) + 1 :]:
            inferior.drop(later)
        inferior.promote(link)
        assert link.held is not None and link.held.stop is not None
        if stop is not None:
            link.held = link.held._replace(stop=replace(stop, question=link.held.stop.question))
        return engine.arrive(link)

    def _run_errand(self, checkpoint: AgentLink, errand: Errand) -> AgentLink:
        """Returns the revived agent once it has reported or stopped."""
        engine, inferior = self._engine, self._engine.inferior

        def revived() -> AgentLink | None:
            return next((link for link in inferior.spares if link.hello.role == "revived"), None)

        before = list(inferior.spares)
        engine.configure(checkpoint)
        inferior.ask(checkpoint, "revive")
        inferior.wait(revived)
        link = revived()
        if link is None:
            raise CommandError("cannot go back: the program has died")
        link.held = None
        link.send("errand", errand)
        inferior.wait(lambda: link.mail or link.held or not link.alive or inferior.interrupted)
        if link.held is not None or (link.mail and isinstance(link.mail[0], Scanned)):
            inferior.pump(0)
            return link
        for other in [spare for spare in inferior.spares if spare not in before]:
            inferior.drop(other)
        if link.mail and isinstance(link.mail[0], Strayed):
            raise CommandError(f"cannot go back: {link.mail[0].text}")
        if inferior.interrupted:
            raise CommandError("going back was interrupted; the program stands where it stood")
        raise CommandError("cannot go back: run again, the program turned out differently, and ended")
