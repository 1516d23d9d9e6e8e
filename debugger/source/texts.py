"""The text of each source file, as the running program loaded it."""

from __future__ import annotations

import functools
import importlib.util
import os
from collections.abc import Callable

from ..records import CommandError, Frame, Note, Record
from .files import Layout, is_stored, read_stored
from .statements import Statement, Statements

MAX_FILE_BYTES = 32 << 20


class Source:
    def __init__(self, path: str, short: str, text: str) -> None:
        self.path, self.short, self.text = path, short, text
        self.lines = tuple(text.removesuffix("\n").split("\n"))
        self.on_disk = False
        """Whether an editor that opens `path` gets this text."""

    @functools.cached_property
    def statements(self) -> Statements:
        try:
            return Statements(self.text)
        except (SyntaxError, ValueError, RecursionError) as error:
            raise CommandError(f"cannot parse {self.short}: {error}") from None

    def place(self, statement: Statement) -> Frame:
        return Frame(statement.scope.name, self.short, statement.line, self.path)


class Texts:
    """`loaded(path)` asks the program for its text, and gives None if it has none or is not running."""

    def __init__(
        self, layout: Layout, loaded: Callable[[str], bytes | str | None], emit: Callable[[Record], None]
    ) -> None:
        self._layout, self._loaded, self._emit = layout, loaded, emit
        self._sources: dict[str, Source] = {}
        self._stamps: dict[str, object] = {}  # of the files that held the text when they were last read
        self._told: set[str] = set()

    def forget(self) -> None:
        """A run begins. Generated code is remembered, so that its breakpoints keep their places."""
        self._sources = {path: self._sources[path] for path in self.generated()}
        self._stamps.clear()
        self._told.clear()

    def generated(self) -> list[str]:
        return [path for path in self._sources if not os.path.isabs(path)]

    def outdated(self) -> list[str]:
        """The files that were edited after they were last read, and before the program loaded them."""
        edited = [path for path, stamp in self._stamps.items() if stamp != _stamp(path) and is_stored(path)]
        return [path for path in edited if self._has_changed(path)]

    def _has_changed(self, path: str) -> bool:
        before = self._sources[path]
        try:
            return self.read(path) is not before
        except CommandError:
            return True

    def read(self, path: str) -> Source:
        stamp, short = _stamp(path), self._layout.short(path)
        if stamp is not None and self._stamps.get(path) == stamp:
            return self._sources[path]
        known, loaded = self._sources.get(path), self._loaded(path)
        self._stamps.pop(path, None)
        try:
            stored: str | None = _decode(_read(path, short), short)
        except CommandError:
            if loaded is None and known is None:
                raise
            stored = None
        text = stored if loaded is None else _decode(loaded, short)
        if known is None or text not in (None, known.text):
            known = self._sources[path] = Source(path, short, text or "")
        known.on_disk = stamp is not None and known.text == stored
        if known.on_disk:
            self._stamps[path] = stamp
        elif isinstance(loaded, bytes) and known.text != stored and path not in self._told:
            self._told.add(path)
            state = "differs on disk" if is_stored(path) else "is no longer on disk"
            self._emit(Note(f"{short} {state}. Until the next run, its lines are those that were loaded."))
        return known


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def _read(path: str, short: str) -> bytes:
    try:
        if not (os.path.isabs(path) and is_stored(path)):
            raise CommandError(f"cannot read {short}: there is no such file")
        if os.path.isfile(path) and os.path.getsize(path) > MAX_FILE_BYTES:
            raise CommandError(f"{short} is over {MAX_FILE_BYTES >> 20} MB, the limit for a source file")
        return read_stored(path)
    except OSError as error:
        raise CommandError(f"cannot read {short}: {error.strerror or error}") from None


def _decode(content: bytes | str, short: str) -> str:
    try:
        return importlib.util.decode_source(content) if isinstance(content, bytes) else content
    except (SyntaxError, ValueError) as error:
        raise CommandError(f"cannot read {short}: {error}") from None
