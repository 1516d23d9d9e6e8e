"""What stands in a frame's `f_trace`, when the tracer's own function for that code is not enough."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from types import FrameType, FunctionType
from typing import Any

from ....source.places import DEBUGGER_FOLDER
from ..headroom import FRAMES
from .rewriting import TRIPWIRE
from .trace_slots import TraceSlot

Local = Callable[[FrameType, str, Any], Any]

_FAST_AS_LOCALS = object.__basicsize__ + 3 * ctypes.sizeof(ctypes.c_void_p) + ctypes.sizeof(ctypes.c_int) + 2
"""The offset of `f_fast_as_locals` in `PyFrameObject`, from `pycore_frame.h`."""
_flag_of = ctypes.cast(_FAST_AS_LOCALS, ctypes.POINTER(ctypes.c_byte))


def forget_snapshot(frame: FrameType) -> None:
    """If anyone has read `f_locals`, Python would write that back as the trace function returns."""
    _flag_of[id(frame)] = 0


def programs_own(frame: FrameType) -> Local | None:
    """The frame's trace function, unless it is one of the tracer's."""
    function = frame.f_trace
    is_ours = type(function) is FunctionType and function.__module__.startswith(__package__)
    return None if is_ours else function


class SharedFrameTracer:
    """Tells a frame's events to the program's trace function, and then to the tracer's."""

    def __init__(self, slot: Callable[[], TraceSlot], theirs: Local | None, ours: Local | None) -> None:
        self._slot, self._theirs, self.ours = slot, theirs, ours
        self._their_lines = True

    def __call__(self, frame: FrameType, event: str, arg: Any) -> None:
        slot = self._slot()
        slot.left[0] += FRAMES
        try:
            if event != "line" or self._their_lines:
                self.tell_guest(slot, frame, event, arg)
            if self.ours is not None:
                self.ours(frame, event, arg)
        except BaseException:
            outlive_error(slot, frame)
            raise
        finally:
            slot.left[0] -= FRAMES

    def tell_guest(self, slot: TraceSlot, frame: FrameType, event: str, arg: Any) -> None:
        code = frame.f_code
        in_tripwire = event not in ("call", "return") and frame.f_lineno == 0 and TRIPWIRE in code.co_names
        if slot.guest is None or in_tripwire or code.co_filename.startswith(DEBUGGER_FOLDER):
            return
        frame.f_trace, frame.f_trace_lines = self._theirs, self._their_lines
        try:
            slot.guest.tell(frame, event, arg)
        finally:
            now = frame.f_trace  # it is shared anew if the guest has set a trace function meanwhile
            self._theirs = now._theirs if isinstance(now, SharedFrameTracer) else programs_own(frame)
            self._their_lines = frame.f_trace_lines
            frame.f_trace, frame.f_trace_lines = self, True
            slot.take_back()


class _Restorer:
    def __init__(self, slot: TraceSlot, frame: FrameType) -> None:
        self._slot, self._frame, self._function = slot, frame, frame.f_trace

    def __del__(self) -> None:
        self._slot.left[0] += FRAMES
        try:
            self._frame.f_trace = self._function
            self._slot.take(keep_guest=True)
        finally:
            self._slot.left[0] -= FRAMES


def outlive_error(slot: TraceSlot, frame: FrameType) -> None:
    """Python removes a trace function that raises, and then clears `f_trace`, which puts both back."""
    if not isinstance(frame.f_trace, _Restorer):
        restorer: Any = _Restorer(slot, frame)
        frame.f_trace = restorer
