"""One run of a program in the simulation, as the search sees it."""

from __future__ import annotations

import gc
from _thread import _count
from collections.abc import Hashable, Sequence

from ...choices import ChoiceKind, Conditions, ControlledRun, Decide, Identity, Purpose
from . import spin_timer
from .choices import Choice
from .diagnosis import Diagnosis, TaskSnapshot
from .ending import (
    abandon_threads,
    collect_earlier_runs,
    join_threads,
    log_unretrieved,
    open_executors,
    renew,
)
from .errors import VERDICTS
from .patches.loops import give_self_pipe
from .story import LatenessStory
from .world import Simulation


class AsyncioRun(ControlledRun[Choice]):
    _is_usual = True
    """Whether every decision has gone as in a plain run."""
    _halfway: TaskSnapshot | None = None
    _diagnosis: Diagnosis | None = None
    _story: LatenessStory | None = None
    _executors: Sequence[object] = ()
    _has_left_garbage = False
    """Of the class: whether the last run in this process used asyncio."""

    def __init__(self, conditions: Conditions, decide: Decide, purpose: Purpose) -> None:
        self._simulation = simulation = Simulation(conditions, self._pick)
        super().__init__(conditions)
        self._decide, self._scheduler = decide, simulation.scheduler
        self._is_told, self._lines = purpose == "record", list[str]()
        self._scheduler.on_ending, self._scheduler.on_halfway = self._note_ending, self._note_halfway
        simulation.is_replay = purpose == "replay"
        if self._is_told:
            self._story = LatenessStory(simulation.network, conditions.max_delay)
            self._scheduler.on_choice = self._note_choice
        if self.faults_left:
            self._offer_faults()
        if _count():
            self._scheduler.stragglers.note_strangers()
        if AsyncioRun._has_left_garbage and gc.isenabled():
            collect_earlier_runs()
        # When the collector runs depends on all that the process has done, and finalizers are code.
        self._collects, self._collections = gc.isenabled(), gc.get_count()[1:]
        gc.disable()
        self._outer, Simulation.active = Simulation.active, simulation
        spin_timer.start()

    @property
    def steps(self) -> int:
        return self._simulation.scheduler.steps + 1 if self._simulation.in_use else 0

    @steps.setter
    def steps(self, steps: int) -> None:
        self._simulation.scheduler.steps = steps

    def _pick(self, choices: Sequence[Choice]) -> int:
        if not self._simulation.in_use:
            return 0
        index = self._decide(self, choices)
        if index:
            self._is_usual = False
            if choices[index].kind == "fault":
                self.faults_left -= 1
                self._offer_faults()
        return index

    def _offer_faults(self) -> None:
        kinds = self.conditions.faults if self.faults_left > 0 else ()
        self._simulation.may_split, self._simulation.network.may_reset = "split" in kinds, "reset" in kinds

    def _note_choice(self, choices: Sequence[Choice], chosen: Choice) -> None:
        if self._story is not None and self._simulation.failure is None and self._scheduler.ending is None:
            self._story.note(choices, chosen)

    def _note_halfway(self) -> None:
        self._halfway = TaskSnapshot(self._simulation)

    def _note_ending(self, error: BaseException) -> None:
        self._simulation.in_use = self.failed = True
        if isinstance(error, VERDICTS):
            self._log_unretrieved()  # a task that has died is the likelier cause
            self._diagnosis = Diagnosis(self._simulation, error, self._halfway)
            self._lines = self._diagnosis.lines() if self._is_told else []

    def finish(self, error: BaseException | None) -> BaseException | None:
        simulation, scheduler = self._simulation, self._scheduler
        if not simulation.in_use:
            return error
        is_clean = error is None or (isinstance(error, SystemExit) and error.code in (None, 0))
        if len(simulation.threads) > 1:
            self._executors = open_executors(simulation)
            if is_clean and scheduler.ending is None:
                join_threads(simulation)
        if is_clean and scheduler.ending is None:
            self._log_unretrieved()
        return self._outcome(None if is_clean else error) or error

    def _log_unretrieved(self) -> None:
        log_unretrieved(self._simulation, gc.get_count()[1:] == self._collections)

    def _outcome(self, error: BaseException | None) -> BaseException | None:
        simulation, ending = self._simulation, self._scheduler.ending
        if ending is not None and not isinstance(ending, VERDICTS):
            return ending
        if simulation.failure is not None and (error is None or ending is not None):
            self._lines.insert(0, simulation.failure_note)
            return simulation.failure
        if self._is_usual and self._diagnosis is not None and self._diagnosis.excuse is not None:
            return self._diagnosis.excuse
        return ending or error

    def detach(self) -> None:
        simulation, scheduler = self._simulation, self._scheduler
        spin_timer.stop()
        AsyncioRun._has_left_garbage = simulation.in_use
        if len(simulation.threads) > 1:
            abandon_threads(simulation)
        Simulation.active = self._outer
        scheduler.stragglers.close()
        for executor in self._executors:
            renew(executor)
        for loop in simulation.loops:
            give_self_pipe(loop)
        simulation.loops.clear()
        # Each of these leads back here, and a cycle would outlast the run.
        del self._decide, scheduler.pick, scheduler.on_ending, scheduler.on_halfway, scheduler.on_choice
        if self._collects:
            gc.enable()

    def identity(self, choice: Choice) -> Identity:
        return choice.identity

    key = owner = identity

    def place(self, choice: Choice) -> Hashable | None:
        return choice.place()

    def words(self, choice: Choice) -> str:
        return choice.words()

    def kind(self, choice: Choice) -> ChoiceKind:
        return choice.kind

    def clock(self) -> float:
        return self._simulation.clock.now - self._simulation.clock.start

    def next_timer(self) -> float:
        return self._scheduler.lateness.next_timer - self._simulation.clock.start

    def abort(self, error: Exception) -> None:
        self._scheduler.end(error)

    def was_polling(self) -> bool:
        return self._diagnosis is not None and self._diagnosis.was_polling

    def story(self) -> list[str] | None:
        return self._story.lines() if self._story is not None and self._simulation.in_use else None

    def diagnosis(self) -> Sequence[str]:
        return self._lines
