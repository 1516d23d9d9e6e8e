"""The tracer for Python 3.11. It sleeps while only breakpoints matter, if their tripwires will wake it."""

from __future__ import annotations

import builtins
import ctypes
import dis
import sys
from collections.abc import Callable
from threading import get_ident
from types import CodeType, FrameType
from typing import Any

from ..codemap import ByCode, CodeMap, Site
from ..tracer import Target, is_machinery
from .code_loading import plain_settrace, steer_settrace
from .rewriting import WIRE, label
from .tripwires import Tripwires

Local = Callable[[FrameType, str, Any], Any]

_RETURN_VALUE = dis.opmap["RETURN_VALUE"]
_PendingCall = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)
_NESTED: Any = (((((((int,),),),),),),)
"""isinstance recurses through this, which is the cheapest test for a few levels of headroom."""


class Settrace:
    def __init__(self, target: Target, codemap: CodeMap) -> None:
        self._target = target
        self._locals: ByCode[Local | None] = ByCode()
        self._labelled: ByCode[dict[str, Site]] = ByCode()
        locals_, make_local = self._locals.by_id, self._make_local

        def on_call(frame: FrameType, event: str, arg: Any) -> Any:
            try:
                isinstance(0, _NESTED)
                local = locals_[id(frame.f_code)]
            except KeyError:
                try:
                    local = make_local(frame.f_code)
                except RecursionError:
                    return None
            except RecursionError:
                # Python removes a trace function that raises, and then clears f_trace, which puts it back.
                frame.f_trace = _Rearm()
                frame.f_trace.on_call = on_call
                raise
            frame.f_trace_lines = local is not None  # a line event that nobody hears still costs 7 ns
            return local

        self._on_call = on_call
        self._aimed = False
        self._trace: Local | None = None  # what should be set now
        self._tripped: list[FrameType] = []  # the frames that are between a wire and its statement
        self._os_thread = get_ident()
        self._wires = Tripwires(codemap, target.running_frames, self._settle)
        self._pending_call = _PendingCall(self._settle_later)
        steer_settrace(self._steer)
        setattr(builtins, WIRE, self._on_wire)

    def aim(self) -> None:
        self.rest()
        self._locals.by_id.clear()
        self._labelled.by_id.clear()
        self._tripped = [frame for frame in self._tripped if frame.f_lineno == 0]
        self._wires.lay(self._target.breakpoint_lines, tidy=self._target.wants_only_breakpoints)
        if self._target.wants_anything:
            for frame in self._target.running_frames():
                self._equip(frame)
            self._aimed = True
            self._settle()

    def rest(self) -> None:
        self._aimed, self._trace = False, None
        plain_settrace(None)

    remove = rest

    def _equip(self, frame: FrameType) -> None:
        try:
            local = self._locals.by_id[id(frame.f_code)]
        except KeyError:
            local = self._make_local(frame.f_code)
        frame.f_trace, frame.f_trace_lines = local, local is not None

    def _settle(self) -> None:
        """Sleep or wake."""
        if not self._aimed:
            return
        if get_ident() != self._os_thread:
            ctypes.pythonapi.Py_AddPendingCall(self._pending_call, None)  # it runs in the main OS thread
            return
        asleep = self._target.wants_only_breakpoints and self._wires.suffice()
        self._trace = None if asleep else self._on_call
        plain_settrace(self._on_call if self._tripped else self._trace)

    def _settle_later(self, _: object) -> int:
        self._settle()
        return 0

    def _steer(self, function: Local | None) -> Local | None:
        """A program that restores the trace function, as doctest does, may have saved it before a change."""
        ours = get_ident() == self._os_thread and (function is None or function is self._on_call)
        return self._trace if ours else function

    def _on_wire(self, name: str) -> None:
        if not self._aimed or get_ident() != self._os_thread:
            return
        frame = sys._getframe(1)
        labels = self._labelled.by_id.get(id(frame.f_code))
        if labels is None:
            self._equip(frame)
            labels = self._labelled.by_id.get(id(frame.f_code), {})
        # A false condition is dealt with here: to wake the tracer would add half to its cost.
        if name not in labels or (self._trace is None and self._target.slips_past(frame, labels[name])):
            return
        self._equip(frame)
        if self._trace is None:
            self._tripped.append(frame)
            plain_settrace(self._on_call)

    def untraced(self, listener: Callable[..., None]) -> Callable[..., None]:
        # While a trace function is set, even code that it ignores runs several times slower.
        def call(*fields: Any) -> None:
            if self._trace is None:
                listener(*fields)
                return
            plain_settrace(None)
            try:
                listener(*fields)
            finally:
                plain_settrace(self._trace)  # a stop in the listener may have changed it

        return call

    def _make_local(self, code: CodeType) -> Local | None:
        target, local = self._target, None
        self._wires.begin(code)
        if target.wants_file(code.co_filename):
            sites, returns = target.wanted_sites(code), target.wants_return(code)
            if sites or returns or target.wants_raises:
                local = self._local(sites, returns)
            if WIRE in code.co_names:
                self._labelled.add(code, {label(site.place[2]): site for site in sites.values()})
        return self._locals.add(code, local)

    def _local(self, sites: Any, returns: bool) -> Local:
        target = self._target

        def local(frame: FrameType, event: str, arg: Any) -> None:
            if event == "line":
                if self._tripped and self._tripped[-1] is frame:
                    self._tripped.pop()
                    plain_settrace(self._on_call if self._tripped else self._trace)
                if frame.f_lasti in sites:
                    target.on_statement(frame, sites[frame.f_lasti])
            elif event == "return":
                # A suspension and an unwinding are reported as returns too.
                if returns and frame.f_code.co_code[frame.f_lasti] == _RETURN_VALUE:
                    target.on_return(frame, arg)
            elif event == "exception" and target.wants_raises and not is_machinery(frame, arg[1]):
                target.on_raise(frame, arg[1], arg[2])

        return local


class _Rearm:
    on_call: Local

    def __call__(self, frame: FrameType, event: str, arg: Any) -> None:
        pass

    def __del__(self) -> None:
        plain_settrace(self.on_call)
