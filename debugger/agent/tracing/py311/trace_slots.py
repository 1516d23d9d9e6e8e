"""Each OS thread's one place for a trace function, which the tracer shares with the program.

The tracer always holds the place, asleep or awake, and keeps the program's trace function as its *guest*.
`sys.settrace` only names the guest. C code, such as that of coverage.py, takes the place without asking. But
that frees the object by which the tracer held it, and so the tracer knows to take it back.

Python's own setter fails if two OS threads are in it at once, so the thread state is written directly.
"""

from __future__ import annotations

import ctypes
import struct
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from ctypes import PYFUNCTYPE, c_int, c_void_p, py_object, pythonapi
from functools import partial
from itertools import pairwise, repeat
from operator import getitem
from types import FrameType, MethodType
from typing import Any, NamedTuple
from weakref import finalize, ref

from ....runtimes.stand_ins import StandIn, replace_builtin
from ..headroom import FRAMES, budget, thread_state

SPARE = 10
"""The frames past its limit that a traced OS thread has, so that its deepest frame can be traced too."""

# `PyThreadState`, from cpython/pystate.h: three pointers, seven integers, and more pointers.
_LEFT, _LIMIT, _TRACING = 0, 1, 3
_POINTERS = struct.calcsize("3P7i0P")
_PROFILE_FUNCTION, _TRACE_FUNCTION, _TRACE_OBJECT = 1, 2, 4

_EVENTS = ("call", "exception", "line", "return", "c_call", "c_exception", "c_return", "opcode")
_Function = PYFUNCTYPE(c_int, py_object, py_object, c_int, py_object)
_set_profile = PYFUNCTYPE(None, c_void_p, py_object)(("PyEval_SetProfile", pythonapi))
_pause = PYFUNCTYPE(None, c_void_p)(("PyThreadState_EnterTracing", pythonapi))
_unpause = PYFUNCTYPE(None, c_void_p)(("PyThreadState_LeaveTracing", pythonapi))
_keep = PYFUNCTYPE(None, py_object)(("Py_IncRef", pythonapi))
_drop = PYFUNCTYPE(None, c_void_p)(("Py_DecRef", pythonapi))
_gettrace, _getprofile, _setprofile = sys.gettrace, sys.getprofile, sys.setprofile


def _pointers() -> memoryview:
    return memoryview((c_void_p * 5).from_address(thread_state() + _POINTERS)).cast("B").cast("P")


def _find_trampoline() -> int:
    """The C function through which Python calls a trace function that is written in Python."""
    before = _gettrace()
    sys.settrace(lambda *_: None)
    found = _pointers()[_TRACE_FUNCTION]
    sys.settrace(before)
    return found


_TRAMPOLINE = _find_trampoline()


def count_without_calls() -> dict[str, Any]:
    """`counts[running[0] // size]` is the running OS thread's count of frames left.

    A tripwire in the deepest frame has no room for any call, and reading a thread-local takes one.
    """
    size, word = ctypes.sizeof(c_int), ctypes.sizeof(c_void_p)
    runtime = memoryview((c_void_p * 128).in_dll(pythonapi, "_PyRuntime")).cast("B").cast("P")
    interpreter = c_void_p.from_address(thread_state() + 2 * word).value
    # In pycore_runtime.h, `tstate_current` is followed by `autoInterpreterState`.
    index = list(pairwise(runtime)).index((thread_state(), interpreter or 0))
    counts = ctypes.cast(3 * word + 2 * size, ctypes.POINTER(c_int))
    return {"counts": counts, "running": runtime[index:], "size": size}


class Guest(NamedTuple):
    function: Callable[..., int]
    argument: object

    def tell(self, frame: FrameType, event: str, arg: object) -> None:
        self.function(self.argument, frame, _EVENTS.index(event), arg)


class _Address:
    """An argument for ctypes that can be withdrawn, so that no call can race with the OS thread's end."""

    def __init__(self, state: c_void_p) -> None:
        self._as_parameter_ = state


class TraceSlot:
    """`on_call(slot, frame, event, arg)` is the trace function. Only `switch` is for other OS threads."""

    def __init__(self, on_call: Callable[..., Any], on_guest: Callable[[TraceSlot], None]) -> None:
        self._on_call, self._on_guest = on_call, on_guest
        state = c_void_p(thread_state())
        self._address, self._pointers = _Address(state), _pointers()
        self.left = budget.left[: _TRACING + 1]
        self.pause, self.unpause = partial(_pause, state), partial(_unpause, state)
        self.guest: Guest | None = None
        self.on = self.resting = False
        self.tripped: list[FrameType] = []
        """The frames that are between a tripwire and its statement."""
        self._displaced: list[tuple[int, object]] = []  # the profile function, while the place is lost
        self._watcher: ref[Any] | None = None

    @property
    def is_paused(self) -> bool:
        return self.left[_TRACING] > 0

    def switch(self, on: bool) -> None:
        self.on = on
        with suppress(ctypes.ArgumentError, ValueError):  # its OS thread has ended
            self.keep_spare()
            if not self._displaced:  # with no call from here to the last, no other OS thread gets a turn
                self._pointers[_TRACE_FUNCTION] = _TRAMPOLINE if on else 0
                self.left[_TRACING] += 1
                _unpause(self._address)  # which tells the interpreter

    def keep_spare(self) -> None:
        """Both numbers move, so the depth stays true, which is what a greenlet takes along."""
        wanted, left = sys.getrecursionlimit() + SPARE * self.on, self.left
        left[_LEFT], left[_LIMIT] = left[_LEFT] + wanted - left[_LIMIT], wanted

    def take(self, keep_guest: bool = False) -> None:
        """Take the place, and make a guest of whatever is in it."""
        pointers = self._pointers
        if not keep_guest:
            function = pointers[_TRACE_FUNCTION]
            self.guest = Guest(_Function(function), _gettrace()) if function else None
        holder = MethodType(self._on_call, self)
        self._watcher = ref(holder, self._alarm())
        _keep(holder)
        old, pointers[_TRACE_OBJECT], pointers[_TRACE_FUNCTION] = pointers[_TRACE_OBJECT], id(holder), 0
        del holder  # or whatever kept this frame would keep it
        _drop(old)
        if self._displaced:
            function, argument = self._displaced.pop()
            _set_profile(function, argument) if function else _setprofile(None)
        self._on_guest(self)

    def take_back(self) -> None:
        if self._displaced:
            self.take()

    def _alarm(self) -> Callable[[object], object]:
        """The holder dies before the new function is set. So this has the next call or return look.

        It is all built-in iterators: no other OS thread may get a turn in the middle of Python's setter.
        """
        functions = map(getitem, repeat(self._pointers), repeat(_PROFILE_FUNCTION))
        saved = map(self._displaced.append, zip(functions, iter(_getprofile, self), strict=False))
        return partial(next, zip(saved, map(_setprofile, repeat(self._on_profile)), strict=False))

    def _on_profile(self, frame: FrameType, event: str, arg: object) -> None:
        self.left[_LEFT] += FRAMES
        try:
            function, argument = self._displaced[-1]
            self.take()
            if function:
                Guest(_Function(function), argument).tell(frame, event, arg)
        finally:
            self.left[_LEFT] -= FRAMES

    def invite(self, function: object) -> None:
        self.take_back()
        self.guest = None if function is None else Guest(_Function(_TRAMPOLINE), function)
        self._on_guest(self)

    def close(self) -> None:
        self._watcher = None
        del self._address._as_parameter_
        self.left.release()
        self._pointers.release()


class TraceSlots:
    """`on_guest` must `switch` a slot, which is new or may have another guest."""

    def __init__(self, on_call: Callable[..., Any], on_guest: Callable[[TraceSlot], None]) -> None:
        self._on_call, self._on_guest = on_call, on_guest
        self.all: set[TraceSlot] = set()
        self.local = threading.local()
        replace_builtin("sys", "gettrace", self._gettrace)
        replace_builtin("sys", "settrace", self._settrace)
        start = partial(self._start, sys.modules["_thread"].start_new_thread)
        replace_builtin("_thread", "start_new_thread", start)
        replace_builtin("_thread", "start_new", start)
        if "threading" in sys.modules:
            replace_builtin("threading", "_start_new_thread", start)

    def current(self) -> TraceSlot:
        """An OS thread that C code has started gets its slot only here."""
        slot: TraceSlot | None = getattr(self.local, "slot", None)
        if slot is None:
            slot = self.local.slot = TraceSlot(self._on_call, self._on_guest)
            self.local.mortal = set()  # freed with the OS thread, just before its state is
            finalize(self.local.mortal, self._close, slot).atexit = False
            slot.take()  # before others can switch it on, or the tracer would be taken for a guest
            self.all.add(slot)
            self._on_guest(slot)
        return slot

    def _close(self, slot: TraceSlot) -> None:
        self.all.discard(slot)
        slot.close()

    def _gettrace(self) -> object:
        guest = self.current().guest
        return None if guest is None else guest.argument

    def _settrace(self, function: object, /) -> None:
        slot = self.current()
        slot.pause()
        try:
            slot.invite(function)
        finally:
            slot.unpause()

    def _start(self, start: Callable[..., int], function: Any, /, *rest: Any) -> int:
        def run(*args: Any, **named: Any) -> None:
            self.current().left[_LEFT] += 3  # this frame and the stand-in are not the program's
            function(*args, **named)

        return start(StandIn(function, run) if callable(function) else function, *rest)
