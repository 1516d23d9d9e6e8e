"""Telling, from outside, what an OS thread is doing when it has not come back to the scheduler.

It may be computing, spinning, or blocked in a call that the simulation does not know.
"""

from __future__ import annotations

import dis
import time
from collections import deque
from time import process_time
from types import FrameType

from ....source.places import DEBUGGER_FOLDER
from .descriptions import frames_from

_AGENT = DEBUGGER_FOLDER + "agent"
_SIMPLE = {int, float, str, bytes, bool, type(None)}
_SIZED = {list, dict, set, deque, bytearray}
_JUMPS = {code for name, code in dis.opmap.items() if "JUMP" in name}
_MAX_FIELDS = 50


def _processor_time(ident: int) -> float:
    if hasattr(time, "pthread_getcpuclockid"):
        return time.clock_gettime(time.pthread_getcpuclockid(ident))
    return process_time()


def _summary(value: object, depth: int = 2) -> object:
    kind = type(value)
    if kind in _SIMPLE:
        return value if value == value else None
    if kind in _SIZED:
        items = list(value.values() if kind is dict else value) if len(value) <= _MAX_FIELDS else []  # type: ignore[attr-defined,arg-type]
        return len(value), [_summary(item, depth - 1) for item in items if depth]  # type: ignore[arg-type]
    if depth and kind.__dictoffset__ and kind.__getattribute__ is object.__getattribute__:
        return id(value), _summary(vars(value), depth)
    return id(value)


def _state(frame: FrameType) -> object:
    names = frame.f_code.co_names
    variables = {} if frame.f_locals is frame.f_globals else dict(frame.f_locals)
    return [_summary(value) for value in (*variables.values(), *map(frame.f_globals.get, names))]


class Activity:
    """Follows one stretch of one OS thread through a series of looks."""

    def __init__(self, ident: int) -> None:
        self._ident = ident
        self._began = self._changed = self._used = _processor_time(ident)
        self._frames: list[tuple[int, object]] = []
        self._point: object = None
        self._goes_round = False
        self.idle_looks = 0
        """For how many looks in a row it has stood still."""
        self.busy = 0.0
        """Seconds of processor time that it has used, other than for imports."""
        self.spun = 0.0
        """Those in which it has gone round a loop and no variable in its reach has changed."""

    def look(self, frame: FrameType | None) -> None:
        if frame is None:
            return
        used, outer = _processor_time(self._ident), frame
        while outer.f_back and not outer.f_code.co_filename.startswith((_AGENT, "<frozen importlib")):
            outer = outer.f_back
        if outer.f_back:  # the debugger has stopped it, or it is importing
            self._began, self._changed, self.idle_looks = self._began + used - self._used, used, 0
        point = id(frame), frame.f_lasti
        if point == self._point and used - self._used < 0.001:
            self.idle_looks += not outer.f_back
        else:
            self.idle_looks = 0
        # Calls come and go above the frame that has the loop, so only frames that are still there count.
        frames = [(id(each), _state(each)) for each in frames_from(frame)][::-1]
        lasting = [(new, old) for new, old in zip(frames, self._frames, strict=False) if new[0] == old[0]]
        if not lasting or any(new != old for new, old in lasting):
            self._changed, self._goes_round = used, False
        elif point != self._point or frame.f_code.co_code[frame.f_lasti] in _JUMPS:
            self._goes_round = True  # and so is not in one long call of C
        self._frames, self._point, self._used = frames, point, used
        self.busy = used - self._began
        self.spun = used - self._changed if self._goes_round else 0.0
