"""What the agent knows of files and code objects."""

from __future__ import annotations

from dataclasses import dataclass
from sys import _getframe
from types import CodeType, FrameType

from ...source.files import Layout
from .code_objects import ByCode
from .loaded_files import LoadedFile, LoadedFiles
from .statement_offsets import find_entries, first_offset

Place = tuple[str, str, int, str]
"""The fields of a `Frame` record. It is a plain tuple so that it can travel in a message's note."""

_MAX_HIDDEN = 10_000
_INLINE = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")


@dataclass(slots=True, eq=False)
class Site:
    """The beginning of a statement. A lambda's body is one only as the first thing that a thread does."""

    place: Place
    key: str
    """The same in every execution of the program."""
    is_lambda: bool = False


class CodeMap:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.files = LoadedFiles(layout)
        self.file = self.files.find
        self._sites: ByCode[dict[int, Site]] = ByCode()
        self.places: ByCode[dict[int, Place]] = ByCode()
        """What `place` has found, by offset. It has nothing of code that is not shown."""
        self._hidden: set[str] = set()  # the names of files that are not shown
        self._libraries = False
        self.marked: frozenset[str] = frozenset()

    def show(self, libraries: bool, marked: frozenset[str]) -> None:
        """Libraries are shown if asked for, and so is each file in `marked`."""
        if (libraries, marked) != (self._libraries, self.marked):
            self._libraries, self.marked = libraries, marked
            self.places.by_id.clear()
            self._hidden.clear()

    def shown(self, filename: str) -> LoadedFile | None:
        file = self.file(filename)
        return file if file and (not file.library or self._libraries or file.path in self.marked) else None

    def sites(self, code: CodeType) -> dict[int, Site]:
        """The statements of a code object, by the offsets at which they begin."""
        sites = self._sites.by_id.get(id(code))
        if sites is None and (file := self.file(code.co_filename)) is not None:
            return self._sites.add(code, self._find_sites(code, file))
        return sites or {}

    def _find_sites(self, code: CodeType, file: LoadedFile) -> dict[int, Site]:
        if code.co_name == "<lambda>":
            place = code.co_qualname, file.short, code.co_firstlineno, file.path
            return {first_offset(code): Site(place, code_key(code), is_lambda=True)}
        statements = self.files.text(file, code).statements
        is_module = code.co_name == "<module>"
        scope = statements.module if is_module else statements.scopes.get((code.co_firstlineno, code.co_name))
        entries = find_entries(code, scope) if scope is not None else {}
        sites = {
            statement: Site(
                (statement.scope.name, file.short, statement.line, file.path), f"{file.path}{statement.start}"
            )
            for statement in entries.values()
        }
        return {offset: sites[statement] for offset, statement in entries.items()}

    def first_line(self, code: CodeType) -> int:
        """The line of a function's first statement."""
        return min((site.place[2] for site in self.sites(code).values()), default=code.co_firstlineno)

    def place(self, frame: FrameType) -> Place | None:
        """Where a frame stands, or None if it is not shown. This runs for every event, so it is cached."""
        code = frame.f_code
        if code.co_filename in self._hidden:
            return None
        try:
            return self.places.by_id[id(code)][frame.f_lasti]
        except KeyError:
            file = self.shown(code.co_filename)
        if file is None:
            if code.co_filename in self.files.by_name and len(self._hidden) < _MAX_HIDDEN:
                self._hidden.add(code.co_filename)
            return None
        place = function_name(code), file.short, frame.f_lineno or code.co_firstlineno, file.path
        (self.places.by_id.get(id(code)) or self.places.add(code, {}))[frame.f_lasti] = place
        return place

    def caller(self, depth: int) -> Place | None:
        """The place of the nearest shown frame, at least `depth` calls out."""
        frame: FrameType | None = _getframe(depth + 1)
        while frame is not None:
            code = frame.f_code
            if code.co_filename not in self._hidden:
                try:  # the cache is read in line, since every reply asks
                    return self.places.by_id[id(code)][frame.f_lasti]
                except KeyError:
                    if (place := self.place(frame)) is not None:
                        return place
            frame = frame.f_back
        return None


def is_inline(code: CodeType) -> bool:
    """A comprehension has a frame in some Pythons and not in others, so it counts as part of its function."""
    return code.co_name in _INLINE


def function_name(code: CodeType) -> str:
    name = code.co_qualname
    while name.endswith(_INLINE):
        name = name.rpartition(".")[0].removesuffix(".<locals>")
    return name or "<module>"


def code_key(code: CodeType) -> str:
    """Names a code object in every execution of the program."""
    return f"{code.co_filename}:{code.co_firstlineno}:{code.co_qualname}"
