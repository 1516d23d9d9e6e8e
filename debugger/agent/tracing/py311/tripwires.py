"""Breakpoints on Python 3.11 that need no trace function, since any slows a program several times.

A function with a breakpoint gets a twin of its code, in which a *tripwire* before that statement wakes the
tracer. Tracing may be off only while no code object that lacks a tripwire is alive. So whatever escapes the
exchange, such as a frame that has already begun, costs speed and never a stop.

The program never gets hold of a twin through a function: code that it keeps is not exchanged, and a file's
tripwires are taken out before `__code__` would give it one.
"""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from types import CodeType, FrameType, FunctionType
from weakref import WeakValueDictionary, ref

from ....source.places import DEBUGGER_FOLDER
from .. import frame_locals
from ..code_objects import family
from ..codemap import CodeMap
from ..loaded_files import SOURCELESS, LoadedFile
from .code_loading import hear_of_new_code
from .code_reading import code_of, hear_of_reading
from .rewriting import Recompiler, wired_lines
from .swap_code import all_functions, exchange, kept, other_holders

_FIRST_PATIENCE = 20_000
"""Tracing this many calls takes about as long as laying tripwires again."""


@dataclass(eq=False)
class _WiredFile:
    loaded: LoadedFile
    recompiler: Recompiler
    codes: WeakValueDictionary[int, CodeType] = field(default_factory=WeakValueDictionary)
    exposed: bool = False
    """The program has lately read a function's code, so the file must have no tripwire."""

    def add(self, code: CodeType) -> None:
        if id(code) not in self.codes:
            self.codes.update({id(member): member for member in family(code)})


class Tripwires:
    """`on_change` is called when `suffice` may have a new answer. `exclusive` is the callers' lock."""

    def __init__(
        self,
        codemap: CodeMap,
        running: Callable[[], Iterable[FrameType]],
        on_change: Callable[[], None],
        exclusive: AbstractContextManager[None],
    ) -> None:
        self._codemap, self._running, self._on_change = codemap, running, on_change
        self._exclusive = exclusive
        self._lines: Mapping[str, Set[int]] = {}
        self._files: dict[str, _WiredFile] = {}  # those that have had breakpoints, by the name in their code
        self._roots: WeakValueDictionary[int, CodeType] = WeakValueDictionary()  # all that has arrived
        self._programs: WeakValueDictionary[int, CodeType] = WeakValueDictionary()  # not by an import
        self._fresh: dict[int, ref[CodeType]] = {}  # what may matter, and has not begun
        self._unwired: dict[int, ref[CodeType]] = {}
        self._hopeless = self._working = self._guarding = False
        self._unsure = False  # code that was awaited has died, and may have left copies or functions
        self.patience, self._next_patience = 0, _FIRST_PATIENCE
        """The calls to be traced before the tripwires that were taken out are laid again."""
        hear_of_new_code(self._arrive)

    def suffice(self) -> bool:
        """Whether no statement with a breakpoint can run without passing a tripwire."""
        if self._unsure and not (self._hopeless or self._working or self._fresh or self._unwired):
            self._search()
        return not (self._hopeless or self._working or self._fresh or self._unwired or self._unsure)

    def lay(self, lines: Mapping[str, Set[int]], tidy: bool) -> None:
        """Have tripwires at these lines of these paths, and if `tidy` at no others."""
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
            self._fresh.pop(id(code), None)
            self._on_change()

    def count_call(self) -> None:
        self.patience -= 1
        if self.patience <= 0:
            with self._exclusive:
                for file in self._files.values():
                    file.exposed = False
                self._search()
                self.patience = self._take_patience() if self._unwired else 0
                self._on_change()

    def _take_patience(self) -> int:
        self._next_patience *= 2
        return self._next_patience // 2

    def _expose(self, function: FunctionType) -> None:
        with self._exclusive:
            if any(map(wired_lines, family(code_of(function)))):
                self._files[code_of(function).co_filename].exposed = True
                self.patience = self._take_patience()
                self._search(function)
                self._on_change()

    def _arrive(self, code: CodeType, caller: FrameType | None, may_be_renamed: bool) -> None:
        name, by = code.co_filename, "" if caller is None else caller.f_code.co_filename
        if name.startswith(SOURCELESS):
            return
        with self._exclusive:
            if caller is not None and caller.f_code.co_name == "_compile_bytecode":
                name = frame_locals.read(caller).get("source_path") or name  # which `import` will give it
            if code.co_name == "<module>":
                self._codemap.files.note(code, name, caller)
            self._roots[id(code)] = code
            if not by.startswith(("<frozen ", DEBUGGER_FOLDER)):
                self._programs[id(code)] = code
            if self._lines and (may_be_renamed or self._file(name)):
                self._await_end(self._fresh, code)
                self._on_change()

    def _file(self, name: str) -> _WiredFile | None:
        if name not in self._files:
            loaded = self._codemap.file(name)
            if loaded is not None and loaded.path in self._lines:
                text = self._codemap.files.text(loaded).content
                self._files[name] = _WiredFile(loaded, Recompiler(text if type(text) is bytes else b"", name))
        return self._files.get(name)

    def _search(self, *known: FunctionType) -> None:
        """Find all the code of the files with breakpoints, and wire it. `known` may be hidden from `gc`."""
        self._working = self._unsure = True
        try:
            is_library = self._codemap.layout.is_library
            unwirable = any(is_library(path) or not os.path.isabs(path) for path in self._lines)
            self._hopeless = unwirable or gc.get_freeze_count() > 0
            functions = list({*all_functions(), *known})
            self._gather([*self._roots.values(), *map(code_of, functions)])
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

    def _wire(self, file: _WiredFile, codes: list[CodeType], functions: Sequence[FunctionType]) -> None:
        others = other_holders(codes, functions, self._running())
        lines = self._lines.get(file.loaded.path, frozenset())
        self._survey(codes, lines)
        if file.loaded.library:
            return
        if file.exposed:
            twins = file.recompiler.twins([code for code in codes if wired_lines(code)], frozenset())
        else:
            modules = {id(frame.f_code) for frame in self._running() if frame.f_code.co_name == "<module>"}
            held = kept(codes, others, modules - set(self._programs))
            stale = [code for code in codes if id(code) in self._unwired or wired_lines(code) - lines]
            twins = file.recompiler.twins([code for code in stale if id(code) not in held], lines)
        if twins and not self._guarding:
            self._guarding = True
            hear_of_reading(self._files, self._expose)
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
