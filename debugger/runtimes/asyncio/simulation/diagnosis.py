"""Why a run could not go on, and whether that is the program's fault."""

from __future__ import annotations

import asyncio
from typing import Any

from ...choices import CannotExplore
from .descriptions import describe_task, plain_values
from .errors import Deadlocked, OutOfTurns
from .threads import SimThread
from .world import Simulation

_TIMER_IN_REACH = 30.0
"""Virtual seconds. A loop that polls until such a timer is slow, but it does end."""
_LISTED = 12


class TaskSnapshot:
    """The tasks and timers at one moment."""

    def __init__(self, simulation: Simulation) -> None:
        simulation.set_order = simulation.set_order or 0  # this hashes tasks, which must not make a decision
        tasks: list[Any] = [task for loop in simulation.loops for task in asyncio.all_tasks(loop)]
        self.waiters: dict[Any, object] = {task: task._fut_waiter for task in tasks}
        self.values = {task: plain_values(task) for task in tasks}
        self.deadlines = {thread.deadline for thread in simulation.scheduler.waiting if thread.loop is None}
        self.deadlines |= {t._when for loop in simulation.loops for t in loop._scheduled if not t._cancelled}


class Diagnosis:
    """Made as a verdict falls, before any cleanup. `halfway` is from when half of the steps were gone."""

    def __init__(self, simulation: Simulation, verdict: BaseException, halfway: TaskSnapshot | None) -> None:
        self._now = now = TaskSnapshot(simulation)
        self._halfway = halfway if isinstance(verdict, OutOfTurns) else None
        self._threads = list(simulation.threads.values())
        self.was_polling = False
        self.excuse: CannotExplore | None = None
        """What to say instead of a failure, if the run was the usual one."""
        if self._halfway is not None and simulation.scheduler.is_spinning():
            # The timers of a heartbeat come and go. One that is polled for stays.
            clock, lasting = simulation.clock.now, now.deadlines & self._halfway.deadlines
            self.was_polling = any(clock < deadline < clock + _TIMER_IN_REACH for deadline in lasting)
            if not self.was_polling and now.values != self._halfway.values:
                self.excuse = CannotExplore(
                    "the program was still at work at the limit of its turns. Make it smaller, or raise the "
                    "limit: --steps, or steps= in a test"
                )
        elif isinstance(verdict, Deadlocked) and (awaited := _awaited_from_outside(simulation)):
            self.excuse = CannotExplore(
                f"the program only waits for {awaited}. To explore a server, start its clients in the same "
                "program, and let it end"
            )

    def lines(self) -> list[str]:
        lines = sorted(describe_task(task) + self._remark(task) for task in self._now.waiters)
        lines += [thread.words() for thread in self._threads if _is_worth_telling(thread)]
        more = [f"and {len(lines) - _LISTED} more"] * (len(lines) > _LISTED)
        return ["Not finished:", *(f"  {line}" for line in lines[:_LISTED] + more)]

    def _remark(self, task: Any) -> str:
        waiter = self._now.waiters[task]
        is_stuck = (
            waiter is not None and self._halfway is not None and self._halfway.waiters.get(task) is waiter
        )
        return ", which has not moved for half of the run, as in a deadlock" if is_stuck else ""


def _awaited_from_outside(simulation: Simulation) -> str:
    if simulation.network.bound and not simulation.network.clients:
        return "clients from outside"
    return "a signal" if any(getattr(loop, "_signal_handlers", None) for loop in simulation.loops) else ""


def _is_worth_telling(thread: SimThread) -> bool:
    """One that runs a loop is told of by its tasks, and the main one may have left the program."""
    return thread.loop is None and (thread.number > 0 or thread.place() is not None)
