"""The source of the code that the program has loaded, as it was then: on disk, in an archive or generated."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from types import CodeType, FrameType
from typing import Any

from ...runtimes.frames import outward
from ...source.files import Layout, is_stored, read_stored
from ...source.places import OWN_FOLDERS, PACKAGE
from ...source.statements import Statements
from . import frame_locals
from .code_objects import ByCode, family

SOURCELESS = ("<string>", "<stdb>", "<frozen ", f"{PACKAGE}__init__.py", *OWN_FOLDERS)
"""How the names begin that never have a source to show. Too much unrelated code shares `<string>`."""
_MAX_AWAITED = 10_000
_IMPORT_DEPTH = 16
"""How many frames a loader may put between `import` and the module's code."""


class Text:
    def __init__(self, content: bytes | str) -> None:
        self.content = content
        self._statements: Statements | None = None

    @property
    def statements(self) -> Statements:
        if self._statements is None:
            try:
                self._statements = Statements(self.content)
            except (SyntaxError, ValueError, RecursionError):
                self._statements = Statements("")
        return self._statements


@dataclass(slots=True, eq=False)
class LoadedFile:
    path: str
    """A real path, which may lead into a zip archive, or the name of generated code."""
    short: str
    library: bool
    stored: bool
    first: Text | None = None
    """A library's is read only when it is needed."""
    latest: Text | None = None


class LoadedFiles:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.by_name: dict[str, LoadedFile | None] = {}
        self._by_path: dict[str, LoadedFile] = {}
        self._unstored: set[str] = set()
        self._programs: set[str] = set()  # the names of code that the program itself has generated
        self._reloaded: ByCode[Text] = ByCode()

    def find(self, filename: str) -> LoadedFile | None:
        """None for our own files, and for code that has no source. Generated code may yet get one."""
        if filename in self.by_name:
            return self.by_name[filename]
        if filename.startswith(SOURCELESS):
            return self.by_name.setdefault(filename, None)
        if filename not in self._unstored and not (filename.startswith("<") and filename.endswith(">")):
            if is_stored(path := os.path.realpath(filename)):
                file = LoadedFile(path, self._layout.short(path), self._layout.is_library(path), stored=True)
                file = self.by_name[filename] = self._by_path.setdefault(path, file)
                if not file.library:
                    self.text(file)
                return file
            _remember(self._unstored, filename)
        content = _registered(filename)
        return None if content is None else self._add_generated(filename, content)

    def _add_generated(self, name: str, content: str) -> LoadedFile:
        text = Text(content)
        file = LoadedFile(name, self._layout.short(name), name not in self._programs, False, text, text)
        self.by_name[name] = self._by_path[name] = file
        return file

    def at(self, path: str) -> LoadedFile | None:
        """A file that has been loaded, or generated code whose source is registered."""
        return self._by_path.get(path) or (None if _registered(path) is None else self.find(path))

    def program_paths(self) -> list[str]:
        for name in list(self._programs):
            self.find(name)
        return [file.path for file in list(self._by_path.values()) if not file.library]

    def text(self, file: LoadedFile, code: CodeType | None = None) -> Text:
        """What that code was compiled from, or else the latest text to be loaded."""
        if file.first is None or file.latest is None:
            file.first = file.latest = Text(_read(file.path))
        if not file.stored and (content := _registered(file.path)) not in (None, file.latest.content):
            file.first = file.latest = Text(content or "")
        return file.latest if code is None else self._reloaded.by_id.get(id(code), file.first)

    def note(self, code: CodeType, filename: str, loader: FrameType | None) -> None:
        """Hear of top-level code that the frame `loader` has just compiled, or is about to run."""
        if filename.startswith(SOURCELESS):
            return
        known = self.by_name.get(filename)
        if known is not None and known.stored and known.latest is not None:
            if (content := _read(known.path)) != known.latest.content:
                known.latest = Text(content)
            for member in family(code) if known.latest is not known.first else ():
                self._reloaded.add(member, known.latest)
            return
        self._unstored.discard(filename)
        file = self.find(filename)
        if file is not None and file.stored:
            return
        # Code that a library generates, as attrs does for a class of the program, is the library's.
        spec = next(_importing(loader), None)
        maker = None if loader is None else self.find(loader.f_code.co_filename)
        if (maker and not maker.library) or (spec is not None and not self._layout.is_library(filename)):
            _remember(self._programs, filename)
            if file is not None:
                file.library = False
        if file is None and spec is not None:
            with suppress(Exception):  # a loader need not have the method, or the source
                if type(source := spec.loader.get_source(spec.name)) is str:
                    self._add_generated(filename, source)


def _remember(names: set[str], name: str) -> None:
    if len(names) >= _MAX_AWAITED:
        names.clear()
    names.add(name)


def _read(path: str) -> bytes:
    try:
        return read_stored(path)
    except OSError:
        return b""


def _registered(name: str) -> str | None:
    """The text in the program's `linecache`, which is where generated code leaves it for tracebacks."""
    entry = getattr(sys.modules.get("linecache"), "cache", {}).get(name, ())
    with suppress(TypeError):
        if len(entry) == 4:
            return "".join(line if line.endswith("\n") else f"{line}\n" for line in entry[2])
    return None


def _importing(loader: FrameType | None) -> Iterator[Any]:
    """The spec of the module whose own code the frame is loading, if it is doing that."""
    for frame in islice(outward(loader), _IMPORT_DEPTH):
        if frame.f_code.co_name == "<module>":
            return
        if frame.f_code.co_filename == "<frozen importlib._bootstrap>":
            yield from filter(None, [frame_locals.read(frame, ("spec",)).get("spec")])
