"""The tracer for Python 3.12 and later. Code and lines that are not wanted run at full speed."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from sys import _getframe
from types import CodeType, FrameType
from typing import Any
from weakref import WeakValueDictionary

from .codemap import Site
from .tracer import Target, is_machinery

monitoring: Any = vars(sys)["monitoring"]
_TOOL, _DISABLE, _EVENTS = monitoring.DEBUGGER_ID, monitoring.DISABLE, monitoring.events


class Monitoring:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._seen: dict[str, WeakValueDictionary[int, CodeType]] = defaultdict(WeakValueDictionary)
        self._armed: dict[int, tuple[CodeType, Mapping[int, Site], int]] = {}
        self._narrowed: set[int] = set()  # armed code in which some line has been disabled
        self._callbacks = {
            _EVENTS.PY_START: self._on_start,
            _EVENTS.LINE: self._on_line,
            _EVENTS.JUMP: self._on_jump,
            _EVENTS.PY_RETURN: self._on_return,
            _EVENTS.RAISE: self._on_raise,
        }
        monitoring.use_tool_id(_TOOL, "stdb")
        for event, callback in self._callbacks.items():
            monitoring.register_callback(_TOOL, event, callback)

    def aim(self) -> None:
        target = self._target
        monitoring.set_events(_TOOL, _EVENTS.PY_START | (_EVENTS.RAISE if target.wants_raises else 0))
        stale = dict(self._armed)
        for filename, codes in list(self._seen.items()):
            if target.wants_file(filename):
                for code in list(codes.values()):
                    self._arm(code)
                    stale.pop(id(code), None)
        for code, _, _ in stale.values():
            self._set(code, {}, 0)

    def rest(self) -> None:
        pass

    def remove(self) -> None:
        monitoring.set_events(_TOOL, 0)
        for code, _, _ in list(self._armed.values()):
            self._set(code, {}, 0)

    def untraced(self, listener: Callable[..., None]) -> Callable[..., None]:
        return listener

    def _arm(self, code: CodeType) -> None:
        sites = self._target.wanted_sites(code)
        returns = _EVENTS.PY_RETURN if self._target.wants_return(code) else 0
        self._set(code, sites, returns | (_EVENTS.LINE | _EVENTS.JUMP if sites else 0))

    def _set(self, code: CodeType, sites: Mapping[int, Site], events: int) -> None:
        _, old_sites, old_events = self._armed.pop(id(code), (code, {}, 0))
        if id(code) in self._narrowed and not sites.keys() <= old_sites.keys():
            self._narrowed.remove(id(code))
            monitoring.set_local_events(_TOOL, code, old_events := 0)  # setting them anew undoes DISABLE
        if events != old_events:
            monitoring.set_local_events(_TOOL, code, events)
        if events:
            self._armed[id(code)] = code, sites, events

    def _on_start(self, code: CodeType, offset: int) -> Any:
        if code.co_filename[:1] != "<":
            self._seen[code.co_filename][id(code)] = code
            if self._target.wants_file(code.co_filename):
                self._arm(code)
        return _DISABLE

    def _on_line(self, code: CodeType, line: int) -> Any:
        frame = _getframe(1)
        return self._at(code, frame, frame.f_lasti)

    def _on_jump(self, code: CodeType, source: int, dest: int) -> Any:
        # A loop on one line has no LINE event for its turns. Any other jump is followed by one.
        armed = self._armed.get(id(code))
        if armed is not None and dest < source and dest in armed[1]:
            lines = {
                line for start, end, line in code.co_lines() if start <= source < end or start <= dest < end
            }
            if len(lines) == 1:
                return self._at(code, _getframe(1), dest)
        self._narrowed.add(id(code))
        return _DISABLE

    def _at(self, code: CodeType, frame: FrameType, offset: int) -> Any:
        armed = self._armed.get(id(code))
        if armed is None or offset not in armed[1]:
            self._narrowed.add(id(code))
            return _DISABLE
        self._target.on_statement(frame, armed[1][offset])
        return None

    def _on_return(self, code: CodeType, offset: int, value: object) -> None:
        self._target.on_return(_getframe(1), value)

    def _on_raise(self, code: CodeType, offset: int, error: BaseException) -> None:
        if self._target.wants_file(code.co_filename) and not is_machinery(frame := _getframe(1), error):
            self._target.on_raise(frame, error, error.__traceback__)
