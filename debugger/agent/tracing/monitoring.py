"""The tracer for Python 3.12 and later. Code and lines that are not wanted run at full speed.

An OS thread can lose its turn at any call. So a callback makes none between deciding on `DISABLE` and
returning it, or it might undo what `aim` did meanwhile in another.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from sys import _getframe
from types import CodeType
from typing import Any
from weakref import WeakValueDictionary

from .codemap import Site
from .headroom import FRAMES, budget, lending
from .interface import Target, is_machinery, new_lock, report_yield
from .loaded_files import SOURCELESS, LoadedFiles

monitoring: Any = vars(sys)["monitoring"]
_DISABLE, _EVENTS = monitoring.DISABLE, monitoring.events
_TOOL = 4
"""No kind of tool has a claim to this one, so `DEBUGGER_ID` is left to the program."""
_UNREAD: Mapping[int, Site] = {}
"""All the statements of code that has not run since. To find those of every library at once takes seconds."""


class Monitoring:
    def __init__(self, target: Target, files: LoadedFiles) -> None:
        self._target, self._files = target, files
        self._lock = new_lock()
        self._aimed = False
        self._seen: dict[str, WeakValueDictionary[int, CodeType]] = defaultdict(WeakValueDictionary)
        self._armed: dict[int, tuple[CodeType, Mapping[int, Site], int]] = {}
        self._narrowed: dict[int, bool] = {}  # armed code in which some line has been disabled
        callbacks: dict[int, Callable[..., Any]] = {
            _EVENTS.PY_START: self._on_start,
            _EVENTS.LINE: self._on_line,
            _EVENTS.JUMP: self._on_jump,
            _EVENTS.PY_RETURN: self._on_return,
            _EVENTS.PY_YIELD: self._on_yield,
            _EVENTS.RAISE: self._on_raise,
        }
        monitoring.use_tool_id(_TOOL, "stdb")
        for event, callback in callbacks.items():
            monitoring.register_callback(_TOOL, event, lending(callback))
        monitoring.set_events(_TOOL, _EVENTS.PY_START)

    def aim(self) -> None:
        target = self._target
        with self._lock:
            self._aimed = True
            monitoring.set_events(_TOOL, _EVENTS.PY_START | (_EVENTS.RAISE if target.wants_raises else 0))
            stale = dict(self._armed)
            for filename, codes in list(self._seen.items()):
                if not codes:
                    del self._seen[filename]
                elif target.wants_file(filename):
                    for code in list(codes.values()):
                        self._arm(code)
                        stale.pop(id(code), None)
            for code, _, _ in stale.values():
                self._set(code, {}, 0)

    def adopt(self, codes: Iterable[CodeType]) -> None:
        """Hear of code that began before this tracer did. `aim` must follow."""
        with self._lock:
            for code in codes:
                if not code.co_filename.startswith(SOURCELESS):
                    self._seen[code.co_filename][id(code)] = code

    def rest(self) -> None:
        pass

    def remove(self) -> None:
        with self._lock:
            monitoring.set_events(_TOOL, 0)
            for code, _, _ in list(self._armed.values()):
                self._set(code, {}, 0)

    def untraced(self, listener: Callable[..., None]) -> Callable[..., None]:
        return listener

    def _arm(self, code: CodeType) -> None:
        is_unread = self._armed.get(id(code), (code, _UNREAD))[1] is _UNREAD
        can_wait = is_unread and self._target.wants_every_statement
        sites = _UNREAD if can_wait else self._target.wanted_sites(code)
        returns = _EVENTS.PY_RETURN | _EVENTS.PY_YIELD if self._target.wants_return(code) else 0
        self._set(code, sites, returns | (_EVENTS.LINE | _EVENTS.JUMP if sites or can_wait else 0))

    def _read_sites(self, code: CodeType) -> None:
        with self._lock:
            _, sites, events = self._armed.get(id(code), (code, {}, 0))
            if sites is _UNREAD:
                self._armed[id(code)] = code, self._target.wanted_sites(code), events

    def _set(self, code: CodeType, sites: Mapping[int, Site], events: int) -> None:
        key = id(code)
        _, old_sites, old_events = self._armed.get(key, (code, {}, 0))
        self._armed[key] = code, sites, events
        if not sites.keys() <= old_sites.keys() and self._narrowed.pop(key, False):
            monitoring.set_local_events(_TOOL, code, old_events := 0)  # setting them anew undoes DISABLE
        if events != old_events:
            monitoring.set_local_events(_TOOL, code, events)
        if not events:
            del self._armed[key]

    def _on_start(self, code: CodeType, offset: int) -> Any:
        try:
            if code.co_filename.startswith(SOURCELESS):
                return _DISABLE
            with self._lock:
                seen = self._seen[code.co_filename]
                if code.co_name == "<module>" and id(code) not in seen:
                    self._files.note(code, code.co_filename, _getframe(1).f_back)
                seen[id(code)] = code
                if self._aimed and self._target.wants_file(code.co_filename):
                    self._arm(code)
            return _DISABLE
        finally:
            budget.left[0] -= FRAMES

    def _on_line(self, code: CodeType, line: int) -> Any:
        try:
            frame, key, armed = _getframe(1), id(code), self._armed
            while key in armed and armed[key][1] is _UNREAD:
                self._read_sites(code)
            if key in armed and frame.f_lasti in (sites := armed[key][1]):
                return self._target.on_statement(frame, sites[frame.f_lasti])
            self._narrowed[key] = True
            return _DISABLE
        finally:
            budget.left[0] -= FRAMES

    def _on_jump(self, code: CodeType, source: int, dest: int) -> Any:
        # A loop on one line has no LINE event for its turns. Any other jump is followed by one.
        try:
            key, armed = id(code), self._armed
            if dest > source:
                return _DISABLE
            while key in armed and armed[key][1] is _UNREAD:
                self._read_sites(code)
            if key not in armed or dest not in (sites := armed[key][1]):
                self._narrowed[key] = True
            elif len({line for a, b, line in code.co_lines() if a <= source < b or a <= dest < b}) == 1:
                return self._target.on_statement(_getframe(1), sites[dest])
            return _DISABLE
        finally:
            budget.left[0] -= FRAMES

    def _on_return(self, code: CodeType, offset: int, value: object) -> None:
        try:
            self._target.on_return(_getframe(1), value)
        finally:
            budget.left[0] -= FRAMES

    def _on_yield(self, code: CodeType, offset: int, value: object) -> None:
        try:
            report_yield(self._target, _getframe(1), value)
        finally:
            budget.left[0] -= FRAMES

    def _on_raise(self, code: CodeType, offset: int, error: BaseException) -> None:
        try:
            if self._target.wants_file(code.co_filename) and not is_machinery(frame := _getframe(1), error):
                self._target.on_raise(frame, error, error.__traceback__)
        finally:
            budget.left[0] -= FRAMES
