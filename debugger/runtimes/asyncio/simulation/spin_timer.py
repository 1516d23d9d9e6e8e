"""Noticing a spin of the main OS thread when no other is there to watch it."""

from __future__ import annotations

import threading
from _signal import (  # type: ignore[import-not-found]
    ITIMER_VIRTUAL,
    SIGVTALRM,
    getsignal,
    setitimer,
    signal,
)
from _thread import get_ident
from types import FrameType

from . import observer
from .endless import endless_spins
from .errors import Spinning
from .world import Simulation

_PERIOD = 0.02
"""Seconds of processor time."""


def start() -> None:
    if get_ident() == threading.main_thread().ident:
        if getsignal(SIGVTALRM) is not _look:
            signal(SIGVTALRM, _look)
        setitimer(ITIMER_VIRTUAL, _PERIOD, _PERIOD)


def stop() -> None:
    setitimer(ITIMER_VIRTUAL, 0)


def _look(number: int, frame: FrameType | None) -> None:
    simulation = Simulation.active
    if simulation is None or not simulation.in_use or len(simulation.threads) != 1:
        return
    scheduler = simulation.scheduler
    main, stragglers = scheduler.main, scheduler.stragglers
    if not main.permit or stragglers.has_strangers:
        return
    with observer.unrecorded():
        if not endless_spins.judge(stragglers.watch(main, scheduler.steps, frame)):
            return
        scheduler.end(spin := Spinning(f"{main.words()} spins, and nothing else can run"))
    main.error = None
    scheduler.announce(spin)
    raise spin
