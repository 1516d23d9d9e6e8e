"""The simulation of one run, and how the patched functions find it."""

from __future__ import annotations

import threading
from _thread import get_ident
from typing import Any, NoReturn

from ...choices import CannotExplore, Conditions
from ...stackthreads.exploring import RUNTIME as STACKTHREADS
from .choices import Pick
from .clock import VirtualClock
from .network import Network
from .scheduler import ThreadScheduler


class Simulation:
    active: Simulation | None = None

    in_use = False
    """Whether the program has made a loop or started an OS thread. Until then nothing is decided."""
    may_split = is_replay = False
    failure: BaseException | None = None
    """The first exception that asyncio only logged, or that ended an OS thread."""
    failure_note = ""
    set_order: int | None = None
    hashes_given = threads_started = 0

    def __init__(self, conditions: Conditions, pick: Pick) -> None:
        self.clock = VirtualClock()
        self.network = Network(self.clock)
        self.scheduler = ThreadScheduler(conditions, self.clock, self.network, pick)
        self.threads = self.scheduler.threads
        self.loops: list[Any] = []
        self.excepthook = threading.excepthook

    def adopt(self, loop: Any) -> None:
        self.in_use = True
        self.loops.append(loop)
        if (self_pipe := getattr(loop, "_ssock", None)) is not None:  # it was made before the run
            self.network.pairs.add(self_pipe.fileno())

    def refuse(self, reason: str) -> NoReturn:
        self.scheduler.end(refusal := CannotExplore(f"the program cannot be explored: {reason}"))
        raise refusal

    def note_failure(self, error: BaseException, note: str) -> None:
        if self.failure is None and self.scheduler.ending is None:
            self.failure, self.failure_note = error, note


def current() -> Simulation | None:
    """The simulation that the calling OS thread is part of. Our own runtime has a simulation of its own."""
    simulation = Simulation.active
    if simulation is None or get_ident() not in simulation.threads:
        return None
    return simulation if simulation.in_use or not STACKTHREADS.is_running() else None
