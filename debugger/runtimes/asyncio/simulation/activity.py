"""Telling, from outside, what an OS thread is doing when it has not come back to the scheduler.

It may be computing, spinning, or blocked in a call that the simulation does not know.
"""

from __future__ import annotations

import dis
import gc
import os
import time
from time import process_time
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from ....source.places import DEBUGGER_FOLDER
from .descriptions import frames_from

_NOT_ITS_OWN_TIME = DEBUGGER_FOLDER + "agent", "<frozen importlib"
_VALUES = {int, float, str, bytes}
_FIXED = type, ModuleType, FunctionType, BuiltinFunctionType, CodeType, FrameType
_JUMPS = {code for name, code in dis.opmap.items() if "JUMP" in name}
_MAX_OBJECTS = 2000
_BRIEF = 0.015
"""A shorter stretch is not looked into, for holding a frame delays the finalizers of its variables."""


def _processor_time(ident: int) -> float:
    if hasattr(time, "pthread_getcpuclockid"):
        return time.clock_gettime(time.pthread_getcpuclockid(ident))
    return process_time()


def _is_runnable(native_id: int) -> bool:
    """On a busy machine it may only be waiting for a core. Linux can tell."""
    try:
        with open(f"/proc/self/task/{native_id}/stat", "rb") as file:
            return file.read().rpartition(b") ")[2].startswith(b"R")
    except OSError:
        return False


def _state(frame: FrameType) -> list[object]:
    """What can be reached from the frame's variables, nearest first. None of the program's code runs."""
    variables = {} if frame.f_locals is frame.f_globals else dict(frame.f_locals)
    objects: list[Any] = [*variables.values(), *map(frame.f_globals.get, frame.f_code.co_names)]
    state: list[object] = []
    seen = set()
    for each in objects:
        kind = type(each)
        if kind in _VALUES:
            state.append(each)
        elif id(each) not in seen and not issubclass(kind, _FIXED):
            seen.add(id(each))
            parts = gc.get_referents(each)
            state.append((id(each), len(each) if kind is bytearray else len(parts)))
            objects += parts[: _MAX_OBJECTS - len(objects)] if len(objects) < _MAX_OBJECTS else ()
    return state


class Activity:
    """Follows one stretch of one OS thread through a series of looks."""

    idle_looks = 0
    """For how many looks in a row it has stood still."""
    busy = 0.0
    """Seconds of processor time that it has used, other than for imports."""
    spun = 0.0
    """Those in which it has gone round a loop and nothing in its reach has changed."""
    code: CodeType | None = None
    """That of the function with the loop."""

    def __init__(self, ident: int, native_id: int) -> None:
        self._ident, self._native_id = ident, native_id
        self._began = self._changed = self._used = _processor_time(ident)
        self._lasting: list[FrameType] = []
        self._state: list[object] | None = None
        self._point: object = None
        self._goes_round = False
        self._in_kernel = os.times().system

    def look(self, frame: FrameType | None) -> None:
        if frame is None:
            return
        used, point = _processor_time(self._ident), (id(frame), frame.f_lasti)
        stands_still = point == self._point and used - self._used < 0.001
        if _is_interrupted(frame):
            self._began, self._changed, stands_still = self._began + used - self._used, used, False
        elif self.busy < _BRIEF or self._has_changed(list(frames_from(frame))) or self._asks_the_kernel(used):
            self._changed, self._goes_round, self._in_kernel = used, False, os.times().system
        elif point != self._point or frame.f_code.co_code[frame.f_lasti] in _JUMPS:
            self._goes_round = True  # and so is not in one long call of C
        self.idle_looks = self.idle_looks + 1 if stands_still and not _is_runnable(self._native_id) else 0
        self._point, self._used = point, used
        self.busy, self.spun = used - self._began, used - self._changed if self._goes_round else 0.0

    def _asks_the_kernel(self, used: float) -> bool:
        """A loop that reads a file, or polls another process, makes progress that no variable shows."""
        return os.times().system - self._in_kernel > 0.04 + (used - self._changed) / 5

    def _has_changed(self, frames: list[FrameType]) -> bool:
        """Calls come and go above the frame with the loop, which is the innermost that has lasted."""
        before, lasting = self._state, [frame for frame in self._lasting if frame in frames]
        self._lasting, self._state = lasting or frames, _state(lasting[0]) if lasting else None
        self.code = lasting[0].f_code if lasting else None
        return before is None or before != self._state


def _is_interrupted(frame: FrameType | None) -> bool:
    """By an import, or by the debugger. Under the debugger every stack begins in its agent."""
    is_inside = False
    while frame is not None:
        is_other = frame.f_code.co_filename.startswith(_NOT_ITS_OWN_TIME)
        if is_inside and not frame.f_code.co_filename.startswith((DEBUGGER_FOLDER, "<")):
            return True
        is_inside, frame = is_inside or is_other, frame.f_back
    return False
