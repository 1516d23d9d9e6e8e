"""The tracer for Python 3.11."""

from __future__ import annotations

import dis
import sys
from collections.abc import Callable, Iterable
from types import CodeType, FrameType
from typing import Any

from .tracing import Target, is_machinery

Local = Callable[[FrameType, str, Any], Any]

_RETURN_VALUE = dis.opmap["RETURN_VALUE"]
_MAX_CODES = 100_000
_NESTED: Any = (((((((int,),),),),),),)
"""isinstance recurses through this, which is the cheapest test for a few levels of headroom."""


class Settrace:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._locals: dict[int, Local | None] = {}
        self._codes: list[CodeType] = []  # kept alive, so that their ids stay theirs
        locals_, make_local = self._locals, self._make_local

        def on_call(frame: FrameType, event: str, arg: Any) -> Any:
            try:
                isinstance(0, _NESTED)
                return locals_[id(frame.f_code)]
            except KeyError:
                pass
            except RecursionError:
                # Python removes a trace function that raises, and then clears f_trace, which puts it back.
                frame.f_trace = _Rearm()
                frame.f_trace.on_call = on_call
                raise
            try:
                return make_local(frame.f_code)
            except RecursionError:
                return None

        self._on_call = on_call
        self._aimed = False

    def aim(self, running: Iterable[FrameType]) -> None:
        self._locals.clear()
        self._codes.clear()
        if not self._target.wants_anything:
            self.remove()
            return
        for frame in running:
            key = id(frame.f_code)
            frame.f_trace = self._locals[key] if key in self._locals else self._make_local(frame.f_code)
        self._aimed = True
        sys.settrace(self._on_call)

    def rest(self) -> None:
        self._aimed = False
        sys.settrace(None)

    remove = rest

    def untraced(self, listener: Callable[[Any], None]) -> Callable[[Any], None]:
        # While a trace function is set, even code that it ignores runs several times slower.
        def call(event: Any) -> None:
            if sys.gettrace() is not self._on_call:
                listener(event)
                return
            sys.settrace(None)
            try:
                listener(event)
            finally:
                if self._aimed:  # a stop in the listener may have changed that
                    sys.settrace(self._on_call)

        return call

    def _make_local(self, code: CodeType) -> Local | None:
        if len(self._codes) > _MAX_CODES:
            self._locals.clear()
            self._codes.clear()
        target, local = self._target, None
        if target.wants_file(code.co_filename):
            sites, returns = target.wanted_sites(code), target.wants_return(code)
            if sites or returns or target.wants_raises:
                local = self._local(sites, returns)
        self._codes.append(code)
        self._locals[id(code)] = local
        return local

    def _local(self, sites: Any, returns: bool) -> Local:
        target = self._target

        def local(frame: FrameType, event: str, arg: Any) -> None:
            if event == "line":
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
