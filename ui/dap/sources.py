"""Source files as the editor names them: by path, or by a reference if the text that runs is not on disk."""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ...debugger.records import CommandError
from ...debugger.source.locations import Sources
from .framing import Json
from .references import Numbering
from .request import Arguments


class SourceNames:
    def __init__(self) -> None:
        self.use_uris = False
        self._references: Numbering[tuple[str, str]] = Numbering("source")
        """A path and its text. A later run may load another text, and an editor keeps what it has fetched."""
        self._spellings: dict[str, str] = {}

    def remember(self, path: str) -> str:
        """The engine resolves symbolic links. To be given back another path, an editor opens another tab."""
        if "\0" in path:
            raise CommandError("a path cannot hold a NUL character")
        self._spellings[os.path.realpath(path)] = os.path.abspath(path)
        return os.path.abspath(path)

    def path_of(self, source: Arguments) -> str:
        """The path that the editor means by one of the protocol's `Source` objects."""
        if reference := source.count("sourceReference"):
            return self._references[reference][0]
        path = source.need("path", str)
        return self.remember(_file_of(path) if self.use_uris else path)

    def text_of(self, reference: int) -> str:
        return self._references[reference][1]

    def describe(self, sources: Sources, path: str) -> Json:
        """A `Source` that shows the text that the program runs."""
        described: Json = {"name": os.path.basename(path)}
        try:
            source = sources.read(path)
        except CommandError as error:
            return described | {"presentationHint": "deemphasize", "origin": str(error)}
        is_file = source.on_disk or os.path.isfile(path)
        if is_file:
            spelling = self._spellings.get(path, path)
            described["path"] = Path(spelling).absolute().as_uri() if self.use_uris else spelling
        if not source.on_disk:
            described["sourceReference"] = self._references.number((path, source.text))
            described["origin"] = "as loaded: the file has changed since" if is_file else "not on disk"
        return described


def _file_of(uri: str) -> str:
    try:
        parts = urlsplit(uri)
    except ValueError as error:
        raise CommandError(f"bad URI {uri[:200]!r}: {error}") from None
    if parts.scheme != "file" or parts.netloc not in ("", "localhost"):
        raise CommandError(f"{uri[:200]!r} is not the URI of a file on this machine")
    return unquote(parts.path, errors="surrogateescape")
