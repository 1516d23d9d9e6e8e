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
    if simulation is not None and simulation.in_use and len(simulation.threads) == 1:
        scheduler = simulation.scheduler
        main, stragglers = scheduler.main, scheduler.stragglers
        is_alone = main.permit and not stragglers.has_strangers
        with observer.unrecorded():
            spins = is_alone and endless_spins.judge(stragglers.watch(main, scheduler.steps, frame))
        if spins:
            scheduler.end(spin := Spinning(f"{main.words()} spins, and nothing else can run"))
            main.error = None
            scheduler.announce(spin)
            raise spin
