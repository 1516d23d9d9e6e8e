"""Breakpoints on Python 3.11 that need no trace function, since any slows a program several times.

A function with a breakpoint gets a twin of its code, in which a *wire* before that statement wakes the
tracer. Tracing may be off only while no code object that lacks a wire is alive. So whatever escapes the
exchange, such as a frame that has already begun, costs speed and never a stop.
"""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType, FrameType, FunctionType
from weakref import WeakValueDictionary, ref

from ..codemap import CodeMap
from .code_loading import hear_of_new_code
from .rewriting import Source, family, wired_lines
from .swap_code import all_functions, exchange, other_holders, unkept

_real_path = lru_cache(maxsize=4096)(os.path.realpath)


@dataclass(eq=False)
class _File:
    source: Source
    codes: WeakValueDictionary[int, CodeType] = field(default_factory=WeakValueDictionary)

    def add(self, code: CodeType) -> None:
        if id(code) not in self.codes:
            self.codes.update({id(member): member for member in family(code)})


class Tripwires:
    """`on_change` is called, in any OS thread, when `suffice` may have a new answer."""

    def __init__(
        self,
        codemap: CodeMap,
        running: Callable[[], Iterable[FrameType]],
        on_change: Callable[[], None],
        exclusive: AbstractContextManager[None],
    ) -> None:
        self._exclusive = exclusive
        self._codemap, self._running, self._on_change = codemap, running, on_change
        self._lines: Mapping[str, Set[int]] = {}
        self._files: dict[str, _File] = {}  # those that have had breakpoints, by the name in their code
        self._roots: WeakValueDictionary[int, CodeType] = WeakValueDictionary()  # all that has arrived
        self._fresh: dict[int, ref[CodeType]] = {}  # what may matter, and has not begun
        self._unwired: dict[int, ref[CodeType]] = {}
        self._hopeless = self._working = False
        self._unsure = False  # code that was awaited has died, and may have left copies or functions
        hear_of_new_code(self._arrive)

    def suffice(self) -> bool:
        """Whether no statement with a breakpoint can run without passing a wire."""
        if self._unsure and not (self._hopeless or self._working or self._fresh or self._unwired):
            with suppress(RecursionError):
                self._search()
        return not (self._hopeless or self._working or self._fresh or self._unwired or self._unsure)

    def lay(self, lines: Mapping[str, Set[int]], tidy: bool) -> None:
        """Have wires at these lines of these paths, and if `tidy` at no others."""
        added = any(not wanted <= self._lines.get(path, set()) for path, wanted in lines.items())
        if added or (tidy and lines != self._lines):
            self._lines = lines
            self._search()

    def begin(self, code: CodeType) -> None:
        """Hear of code that is about to run. New code is wired only now, for `import` saves it first."""
        if id(code) in self._fresh:
            if (file := self._file(code.co_filename)) is not None:
                file.add(code)
                unsure = self._unsure  # what dies here has never run, so it leaves nothing
                self._wire(file, list(family(code)), ())
                self._unsure = unsure
            del self._fresh[id(code)]
            self._on_change()

    def _arrive(self, code: CodeType, may_be_renamed: bool) -> None:
        if code.co_filename[:1] != "<":
            with self._exclusive:
                self._roots[id(code)] = code
                if self._lines and (may_be_renamed or self._file(code.co_filename)):
                    self._await_end(self._fresh, code)
                    self._on_change()

    def _file(self, name: str) -> _File | None:
        if name not in self._files and name[:1] != "<" and (path := _real_path(name)) in self._lines:
            self._files[name] = _File(Source(path, name))
        return self._files.get(name)

    def _search(self) -> None:
        """Find all the code of the files with breakpoints, and wire it."""
        self._working = self._unsure = True
        try:
            libraries = any(self._codemap.layout.is_library(path) for path in self._lines)
            self._hopeless = libraries or gc.get_freeze_count() > 0
            functions = all_functions()
            self._gather([*self._roots.values(), *(function.__code__ for function in functions)])
            self._fresh.clear()
            self._unwired.clear()
            for file in list(self._files.values()):
                self._wire(file, list(file.codes.values()), functions)
            self._unsure = False
        finally:
            self._working = False

    def _gather(self, codes: Iterable[CodeType]) -> None:
        for code in codes:
            if (file := self._file(code.co_filename)) is not None:
                file.add(code)

    def _wire(self, file: _File, codes: list[CodeType], functions: Sequence[FunctionType]) -> None:
        others = other_holders(codes, functions, self._running())
        lines = self._lines.get(file.source.path, frozenset())
        self._survey(codes, lines)
        if not self._codemap.layout.is_library(file.source.path):
            stale = [code for code in codes if id(code) in self._unwired or wired_lines(code) - lines]
            twins = file.source.twins(unkept(stale, others), lines)
            for twin in twins.values():
                file.add(twin)
                self._survey(family(twin), lines)
            exchange(twins, functions, codes)

    def _survey(self, codes: Iterable[CodeType], lines: Set[int]) -> None:
        for code in codes:
            missing = {line for line in lines if line >= code.co_firstlineno} - wired_lines(code)
            if missing and min(missing) <= max(line or 0 for _, _, line in code.co_lines()):
                sites = self._codemap.sites(code).values()
                if any(site.place[2] in missing and not site.is_lambda for site in sites):
                    self._await_end(self._unwired, code)

    def _await_end(self, awaited: dict[int, ref[CodeType]], code: CodeType) -> None:
        key = id(code)

        def ended(_: object) -> None:
            with self._exclusive:
                awaited.pop(key, None)
                self._unsure = True
                self._on_change()

        awaited[key] = ref(code, ended)
