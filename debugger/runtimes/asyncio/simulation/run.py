"""One run of a program in the simulation, as the search sees it."""

from __future__ import annotations

import asyncio
import gc
import signal
import threading
from _signal import ITIMER_VIRTUAL, setitimer  # type: ignore[import-not-found]
from _thread import _count, get_ident
from collections.abc import Hashable, Sequence
from functools import cache
from types import FrameType

from ...choices import CannotExplore, ChoiceKind, Conditions, ControlledRun, Decide, Identity, Purpose
from .choices import Choice
from .descriptions import describe_task
from .ending import abandon_threads, join_threads, log_unretrieved, open_executors, renew
from .errors import VERDICTS, Deadlocked, OutOfTurns, Spinning
from .lateness import next_timer
from .patches.loops import give_self_pipe
from .story import LatenessStory
from .stragglers import is_endless
from .threads import SimThread
from .world import Simulation

_SPIN_LOOK = 0.05
_TIMER_IN_REACH = 30.0
"""Virtual seconds. A loop that polls until such a timer is slow, but it does end."""
_LISTED = 12


class AsyncioRun(ControlledRun[Choice]):
    def __init__(self, conditions: Conditions, decide: Decide, purpose: Purpose) -> None:
        self._simulation = simulation = Simulation(conditions, self._pick)
        super().__init__(conditions)
        self._decide, self._scheduler = decide, simulation.scheduler
        self._was_polling = False
        self._executors: list[object] = []
        self._diagnosis: list[str] = []
        self._story: LatenessStory | None = None
        self._is_told = purpose != "search"
        self._scheduler.on_ending = self._note_ending
        if purpose == "record":
            self._story = LatenessStory(simulation.network, conditions.max_delay)
            self._scheduler.on_choice = self._note_choice
        if self.faults_left:
            self._offer_faults()
        if _count():
            self._scheduler.stragglers.note_strangers()
        # When the collector runs depends on all that the process has done, and finalizers are code.
        self._collects, self._collections = gc.isenabled(), gc.get_count()[1:]
        gc.disable()
        self._outer, Simulation.active = Simulation.active, simulation
        if get_ident() == threading.main_thread().ident:
            _handle_spin_looks()
            setitimer(ITIMER_VIRTUAL, _SPIN_LOOK, _SPIN_LOOK)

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
        if index and choices[index].kind == "fault":
            self.faults_left -= 1
            self._offer_faults()
        return index

    def _offer_faults(self) -> None:
        kinds = self.conditions.faults if self.faults_left > 0 else ()
        self._simulation.may_split, self._simulation.network.may_reset = "split" in kinds, "reset" in kinds

    def _note_choice(self, choices: Sequence[Choice], chosen: Choice) -> None:
        if self._story is not None and self._simulation.failure is None and self._scheduler.ending is None:
            self._story.note(choices, chosen)

    def _note_ending(self, error: BaseException) -> None:
        """Before the cleanup changes what there is to see."""
        simulation, scheduler = self._simulation, self._scheduler
        simulation.in_use = self.failed = True
        if isinstance(error, OutOfTurns) and scheduler.is_spinning():
            now = simulation.clock.now
            self._was_polling = next_timer(scheduler.waiting, now) < now + _TIMER_IN_REACH
        if not isinstance(error, VERDICTS):
            return
        self._log_unretrieved()  # a task that has died is the likelier cause
        if self._is_told:
            tasks = [task for loop in simulation.loops for task in asyncio.all_tasks(loop)]
            lines = sorted(map(describe_task, tasks))
            lines += [thread.words() for thread in simulation.threads.values() if _is_worth_telling(thread)]
            more = [f"and {len(lines) - _LISTED} more"] * (len(lines) > _LISTED)
            self._diagnosis = ["Not finished:", *(f"  {line}" for line in lines[:_LISTED] + more)]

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
            self._diagnosis.insert(0, simulation.failure_note)
            return simulation.failure
        if isinstance(ending, Deadlocked) and simulation.network.bound and not simulation.network.clients:
            return CannotExplore(
                "the program only waits for clients from outside. To explore a server, start its clients in "
                "the same program, and let it end"
            )
        return ending or error

    def detach(self) -> None:
        simulation, scheduler = self._simulation, self._scheduler
        setitimer(ITIMER_VIRTUAL, 0)
        if len(simulation.threads) > 1:
            abandon_threads(simulation)
        Simulation.active = self._outer
        scheduler.stragglers.close()
        for executor in self._executors:
            renew(executor)
        for loop in simulation.loops:
            give_self_pipe(loop)
        simulation.loops.clear()
        del self._decide, scheduler.pick, scheduler.on_ending, scheduler.on_choice  # each leads back here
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
        return self._was_polling

    def story(self) -> list[str] | None:
        return self._story.lines() if self._story is not None and self._simulation.in_use else None

    def diagnosis(self) -> Sequence[str]:
        return self._diagnosis


def _is_worth_telling(thread: SimThread) -> bool:
    """One that runs a loop is told of by its tasks, and the main one may have left the program."""
    return thread.loop is None and (thread.number > 0 or thread.place() is not None)


@cache
def _handle_spin_looks() -> None:
    signal.signal(signal.SIGVTALRM, _look_for_a_spin)


def _look_for_a_spin(number: int, frame: FrameType | None) -> None:
    """OS threads that wait watch the one that runs. This is for a main OS thread that is alone."""
    simulation = Simulation.active
    if simulation is not None and simulation.in_use and len(simulation.threads) == 1:
        scheduler = simulation.scheduler
        main, stragglers = scheduler.main, scheduler.stragglers
        is_alone = main.permit and not stragglers.has_strangers
        if is_alone and is_endless(stragglers.watch(main, scheduler.steps, frame)):
            scheduler.end(spin := Spinning(f"{main.words()} spins, and nothing else can run"))
            main.error = None
            scheduler.announce(spin)
            raise spin
