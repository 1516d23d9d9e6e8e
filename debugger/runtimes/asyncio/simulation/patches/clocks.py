"""The clocks of `time` and `datetime`, and `time.sleep`."""

from __future__ import annotations

import concurrent.futures._base
import datetime
import queue
import subprocess
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from ....patches import Patches
from .. import observer
from ..threads import never
from ..world import Simulation, current
from .functions import replace_builtins


def patch(patches: Patches) -> None:
    makers: dict[str, Callable[[Any], Any]] = {"sleep": _sleeping}
    for name in "monotonic", "perf_counter", "time":
        makers[name] = partial(_reading, name == "time", False)
        makers[f"{name}_ns"] = partial(_reading, name == "time", True)
    replace_builtins(patches, time, makers)
    # A debugger gives these a clock of its own.
    for module, name in (threading, "_time"), (queue, "time"), (subprocess, "_time"):
        patches.set(module, name, _reading(False, False, getattr(module, name)))
    patches.set(concurrent.futures._base, "time", time)
    real_now = vars(datetime.datetime)["now"]

    def now(cls: Any, tz: Any = None) -> Any:
        simulation = current()
        return real_now(cls, tz) if simulation is None else cls.fromtimestamp(_read(simulation, True), tz)

    def utcnow(cls: Any) -> Any:
        return real_utcnow(cls) if current() is None else now(cls, datetime.UTC).replace(tzinfo=None)

    patches.set(datetime.datetime, "now", classmethod(now))
    if real_utcnow := vars(datetime.datetime).get("utcnow", None):
        patches.set(datetime.datetime, "utcnow", classmethod(utcnow))


def _read(simulation: Simulation, of_day: bool) -> float:
    clock = simulation.clock
    if not observer.is_debuggers_call():
        simulation.scheduler.note_poll()
        clock.is_watched = True
        clock.read()
    return clock.now + clock.epoch if of_day else clock.now


def _reading(of_day: bool, in_nanoseconds: bool, original: Callable[[], float]) -> Callable[[], float]:
    def read() -> float:
        if (simulation := current()) is None:
            return original()
        seconds = _read(simulation, of_day)
        return int(seconds * 1e9) if in_nanoseconds else seconds

    return read


def _sleeping(original: Callable[[float], None]) -> Callable[[float], None]:
    def sleep(seconds: float, /) -> None:
        simulation = current()
        is_usual = isinstance(seconds, (int, float)) and 0 <= seconds < 1e9
        if simulation is None or not is_usual or observer.is_debuggers_call():
            original(seconds)
        else:
            simulation.scheduler.wait(never, seconds)

    return sleep
