"""The tracer for Python 3.11. It sleeps while only breakpoints matter, if their tripwires will wake it."""

from __future__ import annotations

import builtins
import dis
import sys
from collections.abc import Callable, Iterable
from threading import get_ident
from types import CodeType, FrameType
from typing import Any

from .codemap import ByCode, CodeMap, Site
from .rewriting import WIRE, label
from .tracing import Target, is_machinery
from .tripwires import Tripwires

Local = Callable[[FrameType, str, Any], Any]

_RETURN_VALUE = dis.opmap["RETURN_VALUE"]
_NO_SITES: dict[str, Site] = {}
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
        self._tripped: FrameType | None = None  # a frame that is between a wire and its statement
        self._os_thread = get_ident()
        self._wires = Tripwires(codemap, self._settle)
        setattr(builtins, WIRE, self._on_wire)

    def aim(self, running: Iterable[FrameType]) -> None:
        self.rest()
        self._locals.by_id.clear()
        self._labelled.by_id.clear()
        self._wires.lay(self._target.breakpoint_lines)
        if self._target.wants_anything:
            for frame in running:
                self._equip(frame)
            self._aimed = True
            self._settle()

    def rest(self) -> None:
        self._aimed, self._trace = False, None
        sys.settrace(None)

    remove = rest

    def _equip(self, frame: FrameType) -> None:
        try:
            local = self._locals.by_id[id(frame.f_code)]
        except KeyError:
            local = self._make_local(frame.f_code)
        frame.f_trace, frame.f_trace_lines = local, local is not None

    def _settle(self) -> None:
        """Sleep or wake."""
        if self._aimed and get_ident() == self._os_thread:
            asleep = self._target.wants_only_breakpoints and self._wires.suffice
            self._trace = None if asleep else self._on_call
            tripped = self._tripped is not None and self._tripped.f_trace is not None
            sys.settrace(self._on_call if tripped else self._trace)

    def _on_wire(self, name: str) -> None:
        if not self._aimed or get_ident() != self._os_thread:
            return
        frame = sys._getframe(1)
        if self._trace is None:
            # A false condition is dealt with here: to wake the tracer would add half to its cost.
            site = self._labelled.by_id.get(id(frame.f_code), _NO_SITES).get(name)
            if site is not None and self._target.slips_past(frame, site):
                return
        self._equip(frame)
        if self._trace is None and frame.f_trace is not None:
            self._tripped = frame
            sys.settrace(self._on_call)

    def untraced(self, listener: Callable[..., None]) -> Callable[..., None]:
        # While a trace function is set, even code that it ignores runs several times slower.
        def call(*fields: Any) -> None:
            if self._trace is None:
                listener(*fields)
                return
            sys.settrace(None)
            try:
                listener(*fields)
            finally:
                sys.settrace(self._trace)  # a stop in the listener may have changed it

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
                if self._tripped is frame:
                    self._tripped = None
                    sys.settrace(self._trace)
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
        sys.settrace(self.on_call)
