"""Breakpoints on Python 3.11 that need no trace function, since any slows a program several times.

A function with a breakpoint gets a twin of its code, in which a *wire* before that statement wakes the
tracer. Tracing may be off only while no code object that lacks a wire is alive. So whatever escapes the
exchange, such as a frame that has already begun, costs speed and never a stop.
"""

from __future__ import annotations

import builtins
import ctypes
import gc
from collections.abc import Callable, Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field
from types import CodeType, FunctionType
from weakref import WeakValueDictionary, ref

from .codemap import ByCode, CodeMap
from .loading import hear_of_new_code
from .rewriting import Rewrite, family, wired_lines

_NONE: frozenset[int] = frozenset()
_set_item = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.py_object)(
    ("PyTuple_SetItem", ctypes.pythonapi)
)


@dataclass(eq=False)
class _File:
    path: str
    codes: WeakValueDictionary[int, CodeType] = field(default_factory=WeakValueDictionary)
    source: bytes | None = None
    lines: frozenset[int] = _NONE
    unwired: dict[int, ref[CodeType]] = field(default_factory=dict)

    def add(self, code: CodeType) -> list[CodeType]:
        new = [] if id(code) in self.codes else list(family(code))
        self.codes.update({id(member): member for member in new})
        return new


class Tripwires:
    """`on_change` is called when `suffice` may have changed, other than by `lay`."""

    def __init__(self, codemap: CodeMap, on_change: Callable[[], None]) -> None:
        self._codemap, self._on_change = codemap, on_change
        self._files: dict[str, _File | None] = {}
        self._lines: Mapping[str, Set[int]] = {}
        self._marked: set[_File] = set()  # those with breakpoints
        self._fresh: ByCode[_File] = ByCode()
        self._blind = False
        hear_of_new_code(self._arrive)

    @property
    def suffice(self) -> bool:
        """Whether no statement with a breakpoint can run without passing a wire."""
        known = {file.path for file in self._marked} >= self._lines.keys()
        return known and not self._blind and not any(file.unwired for file in self._marked)

    def lay(self, lines: Mapping[str, Set[int]]) -> None:
        """Have wires at just these lines of these paths."""
        if lines == self._lines:
            return
        self._lines = lines
        # Every frame has a function, even a module's, and every function has the built-ins. Listing all
        # objects would write to each, and so copy every page that a checkpoint shares.
        functions = [item for item in gc.get_referrers(vars(builtins)) if type(item) is FunctionType]
        self._blind = gc.get_freeze_count() > 0  # frozen objects are not listed
        for function in functions:
            if (file := self._files.get(function.__code__.co_filename)) is not None:
                file.add(function.__code__)  # a decorator may have made it from another
        for file in filter(None, list(self._files.values())):
            if self._mark(file):
                self._wire(file, list(file.codes.values()), functions)

    def begin(self, code: CodeType) -> None:
        """Hear of code that is about to run. New code is wired only now, for `import` saves it first."""
        if (file := self._fresh.by_id.pop(id(code), None)) is not None:
            self._wire(file, list(family(code)), ())
            self._on_change()

    def _arrive(self, code: CodeType) -> None:
        name = code.co_filename
        if name not in self._files and name[:1] != "<":
            found = self._codemap.file(name)
            self._files[name] = None if found is None or found.library else _File(found.path)
        if (file := self._files.get(name)) is not None:
            new = file.add(code)
            self._mark(file)
            if file.lines:
                self._fresh.add(code, file)
                self._survey(file, new)
                self._on_change()

    def _mark(self, file: _File) -> bool:
        """Bring a file's lines up to date, and say whether they have changed."""
        lines = frozenset(self._lines.get(file.path, ()))
        if lines == file.lines:
            return False
        file.lines = lines
        file.unwired.clear()
        (self._marked.add if lines else self._marked.discard)(file)
        return True

    def _wire(self, file: _File, codes: list[CodeType], functions: Iterable[FunctionType]) -> None:
        self._survey(file, codes)
        stale = [code for code in codes if id(code) in file.unwired or wired_lines(code) - file.lines]
        twins = {}
        with suppress(OSError, SyntaxError, ValueError, RecursionError, MemoryError):
            if stale:
                if file.source is None:
                    with open(file.path, "rb") as source:
                        file.source = source.read()
                rewrite = Rewrite(file.source, stale, file.lines)
                twins = {id(code): twin for code in stale if (twin := rewrite.twin(code)) is not None}
        for twin in twins.values():
            self._survey(file, file.add(twin))
        _exchange(twins, functions, codes)

    def _survey(self, file: _File, codes: Iterable[CodeType]) -> None:
        for code in codes:
            missing = {line for line in file.lines if line >= code.co_firstlineno} - wired_lines(code)
            if missing and min(missing) <= max(line or 0 for _, _, line in code.co_lines()):
                sites = self._codemap.sites(code).values()
                if any(site.place[2] in missing and not site.is_lambda for site in sites):
                    self._await_end(file, code)

    def _await_end(self, file: _File, code: CodeType) -> None:
        key = id(code)

        def ended(_: object) -> None:
            file.unwired.pop(key, None)
            self._on_change()

        file.unwired[key] = ref(code, ended)


def _exchange(
    twins: Mapping[int, CodeType], functions: Iterable[FunctionType], parents: Iterable[CodeType]
) -> None:
    """Put the twins in the functions that exist, and in the code that will make more."""
    for function in functions:
        if id(function.__code__) in twins:
            function.__code__ = twins[id(function.__code__)]
    for parent in parents:
        for index, key in list(enumerate(map(id, parent.co_consts))):
            if key in twins:
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(twins[key]))  # for the tuple to keep
                with suppress(SystemError):  # Python refuses if the tuple is shared
                    _set_item(id(parent.co_consts), index, twins[key])
