"""Going back: revive a checkpoint to look for the place, and revive it again to show it.

The program itself waits all the while, so looking back cannot change what it does.
"""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import inf

from ..protocol import Goal, Mark, Moment, Motion, RerunSpec, Returned, Scanned, Strayed
from ..records import CommandError, Exit, Note, Stop
from .copies import Copies, Refused, TooLong, is_loose, moment_of
from .engine import Engine
from .inferior import AgentLink
from .long_stretches import LongStretches
from .new_future import begin_future

_FIRST_WINDOW = 16
"""How many events back a step is first looked for. Tracing only those keeps a short move quick."""
_PATIENCE = 2000
"""A scan that passes more stops than this is given up, and begun again nearer to the end of its stretch."""
_DEATH = "death", 1
_INEXACT = "This stop has no exact place in the history: starting from the event before it."
_FAULTS = signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL


class History:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._copies = engine, Copies(engine)
        self._present = Mark(Moment(0), 0, {})
        """Where the history ends. It is found anew whenever the present is left."""
        engine.on_spare = lambda link: self._copies.thin()
        engine.move_in_past, engine.change_past = self._move_forward, self._change

    # Backwards

    def go_back(self, kind: str) -> Stop:
        """Find the latest earlier point that a reverse command of this kind stops at, and go there."""
        engine = self._engine
        with self._going_back():
            if engine.inferior.agents:
                return self._search(self._start(), engine.ask(0, "goal", kind, engine.focus))
            if kind in ("follow", "finish"):
                raise CommandError(f"`reverse-{kind}` needs a thread: first go back with `reverse-step`")
            return self._back_from_the_end(Goal("continue" if kind == "continue" else "step", node=0))

    @contextmanager
    def _going_back(self) -> Iterator[None]:
        with self._engine.reopened():
            try:
                yield
            except Refused as refusal:
                raise CommandError(f"cannot go back: {refusal}") from None

    def _back_from_the_end(self, goal: Goal) -> Stop:
        engine = self._engine
        if (mark := engine.inferior.last_mark) is not None:
            return self._search(self._leave_present(mark), goal)
        mark, stop = self._copies.find_death(is_fault=-engine.exit_code in _FAULTS)
        # The history ends somewhere inside that statement, and not at its beginning.
        self._leave_present(mark._replace(moment=Moment(mark.moment.epoch, (*mark.moment.hops, _DEATH))))
        return self._search(mark, goal) if goal.kind == "continue" else self._travel(mark.moment, stop)

    def _search(self, start: Mark, goal: Goal) -> Stop:
        """Scan one stretch after another. None can end at a loose checkpoint, so those overlap."""
        stretches = LongStretches(self._copies, self._present)
        until, checkpoints = start, stretches.earlier(start.moment)
        # A window that began inside a message would not know that `step` passes over it.
        is_whole = goal.kind == "continue" or self._engine.settings.on_message == "next"
        patience = inf if is_whole or _DEATH in self._present.moment.hops else _PATIENCE
        stride = 0
        if start.moment.is_loose:
            until = stretches.simplify(start, goal, _PATIENCE)
        while checkpoints:
            end = stretches.rename(until, checkpoint := checkpoints.pop())
            if end is None or end.moment == moment_of(checkpoint):
                continue
            try:
                report = self._scan(checkpoint, end, goal, is_whole, patience)
            except TooLong:
                nearer = stretches.narrow(checkpoint, end)
                checkpoints += [checkpoint, *nearer]
                patience, stride = patience * (1.5 if nearer else 8), 0
                continue
            if report.found is not None:
                return self._travel(*report.found, origin=checkpoint)
            if report.at_start is not None:
                until, goal, stride = report.at_start, report.earlier_goal, 0
                continue
            for _ in range(stride):  # so that the overlap does not make the search quadratic
                if checkpoints and is_loose(checkpoints[-1]):
                    checkpoints.pop()
            stride = 2 * stride + 2
        if goal.kind == "follow":
            raise CommandError(f"the history holds no line of {goal.thread} that led to this")
        if start.moment == until.moment and start.fingerprint:
            raise CommandError("this is the beginning of the history")
        return self._travel(until.moment, None)

    def _scan(
        self, checkpoint: AgentLink, until: Mark, goal: Goal, is_whole: bool, patience: float
    ) -> Scanned:
        """Look in ever wider windows at the end of a stretch."""
        window = until.moment.epoch if is_whole else _FIRST_WINDOW
        while True:
            look_from = until.moment.epoch - window
            report = self._copies.scan(checkpoint, until, goal, look_from, patience=patience)
            if report.found is not None or look_from <= moment_of(checkpoint).epoch:
                return report
            window *= 16

    def go_to(self, event: int) -> Stop:
        """Go back to an event of the timeline."""
        engine = self._engine
        with self._going_back():
            if not engine.inferior.agents:  # it takes a process to say how the events were numbered
                self._back_from_the_end(Goal("step"))
            until, epoch = self._start(), engine.ask(0, "epoch_of", event)
            if until.moment.is_loose:
                until = LongStretches(self._copies, self._present).landmark_after(until.moment)
            # All that lies between runs once under guard, since going forward will run it again.
            for checkpoint in reversed(self._copies.exact_before(until.moment)):
                if until.moment != moment_of(checkpoint):
                    until = self._copies.scan(checkpoint, until, Goal("nothing")).at_start or until
                if until.moment.epoch < epoch or until.moment == Moment(epoch):
                    return self._travel(Moment(epoch), None)
            raise CommandError(f"event {event} is before the beginning of the history")

    def _start(self) -> Mark:
        """Where the user stands."""
        engine = self._engine
        mark: Mark = engine.ask(0, "mark")
        if not mark.fingerprint:
            engine.emit(Note(_INEXACT))
        return mark if engine.in_past else self._leave_present(mark)

    def _leave_present(self, mark: Mark) -> Mark:
        self._present = mark
        self._engine.inferior.pump(0)
        self._copies.forget_overwritten(mark.position)
        if _DEATH not in mark.moment.hops:  # or a copy has named it
            self._copies.find_routes(mark.moment)
        if not self._copies.before(mark.moment):
            raise Refused("the history holds no checkpoint before this point")
        return mark

    def _travel(self, moment: Moment, stop: Stop | None, origin: AgentLink | None = None) -> Stop:
        """A moment that a scan has found in its checkpoint's own epoch is counted from that checkpoint."""
        engine, present = self._engine, self._present
        checkpoint = self._copies.before(moment)[-1]
        if origin is not None and moment_of(origin).epoch == moment.epoch:
            checkpoint = origin
        link = self._copies.run(checkpoint, RerunSpec(moment, present.position, horizon=present.moment))
        if link.held is None or link.held.stop is None:  # it is the present
            engine.inferior.drop(link)
            outcome = engine.return_to_present()
            if isinstance(outcome, Exit):
                raise CommandError("that is the end of the history")
            return outcome
        if stop is not None:
            link.held = link.held._replace(stop=replace(stop, question=link.held.stop.question))
        return engine.show_past(link)

    # Forwards

    def _move_forward(self, motion: Motion) -> Stop | Exit | Motion:
        """Returns what is left of the motion, if it runs into the present."""
        engine, inferior = self._engine, self._engine.inferior
        is_free = motion.kind == "continue" and not any(entry.enabled for entry in engine.breakpoints)
        if is_free and not self._may_stop_unasked():
            return self._go_on(Returned(None, motion), motion)
        try:
            if engine.ask(0, "is_touched"):
                self._travel(engine.ask(0, "mark").moment, engine.stop)
        except Refused as refusal:
            return self._fall_back(str(refusal))
        link = inferior.agents[0]
        engine.resume(link, motion)
        inferior.wait(
            lambda: link.mail or link.held or not link.alive,
            lambda: link.nag("interrupt") if inferior.interrupted else None,
        )
        if link.held is not None and link.alive:
            return engine.arrive(link)
        notice = link.mail[0] if link.mail else Strayed("the copy that showed it has died")
        return self._go_on(notice, motion) if isinstance(notice, Returned) else self._fall_back(notice.text)

    def _may_stop_unasked(self) -> bool:
        """Whether the history may end in a failure or a call of `breakpoint()`."""
        stop = self._engine.present_stop
        return stop is None or stop.reason in ("exception", "deadlock", "breakpoint")

    def _go_on(self, returned: Returned, motion: Motion) -> Stop | Exit | Motion:
        is_exact = bool(self._present.fingerprint)
        outcome = self._engine.return_to_present(returned.stop if is_exact else None)
        if isinstance(outcome, Exit) or returned.stop is not None or returned.rest is None:
            return outcome
        if not is_exact and (returned.rest.kind != "continue" or outcome.reason == "deadlock"):
            return outcome
        return returned.rest._replace(places=motion.places)

    def _fall_back(self, reason: str) -> Stop | Exit:
        self._engine.emit(Note(f"The past cannot be shown further: {reason}. Returning to the present."))
        return self._engine.return_to_present()

    def _change(self) -> None:
        try:
            begin_future(self._engine, self._copies, self._present)
        except (CommandError, Refused) as refusal:
            raise CommandError(f"cannot change the past: {refusal}") from None
