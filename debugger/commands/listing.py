"""The command that shows source."""

from __future__ import annotations

import re

from ..records import CommandError, Listing
from ..source.locations import split_location
from .context import Context
from .table import command

_PAGE = 10


@command("list [LOCATION | FIRST,LAST | -]", "Looking", "l", repeats=True, completes="location")
def list_(session: Context, text: str) -> None:
    """Show the source around the selected frame or a location. Again, it shows what follows."""
    sources, here = session.engine.sources, session.queries.place()
    path = session.listed[0] if session.listed else here.path if here else sources.layout.main
    count = _PAGE
    if span := re.fullmatch(r"(?:(.+):)?([0-9]{1,9})\s*,\s*([0-9]{1,9})", text):
        path = sources.find(span[1]).path if span[1] else path
        first, count = int(span[2]), int(span[3]) - int(span[2]) + 1
    elif text == "-":
        first = (
            session.listed[1] - _PAGE if session.listed else here.line - _PAGE // 2 if here else 1
        ) - _PAGE
    elif text not in ("", "."):
        name, what = split_location(text)
        if what.isdecimal():
            path, first = sources.find(name).path if name else path, int(what) - _PAGE // 2
        elif text.endswith(".py"):
            path, first = sources.find(text).path, 1
        else:
            place = sources.locate(text)[0][0]
            path, first = place.path, place.line - _PAGE // 2
    elif session.listed and not text:
        first = session.listed[1]
    else:
        path, first = (here.path, here.line - _PAGE // 2) if here else (path, 1)
    source, first = sources.read(path), max(first, 1)
    lines = source.lines[first - 1 : first - 1 + max(count, 0)]
    if not lines:
        raise CommandError(f"there is nothing to show there: {source.short} has {len(source.lines)} lines")
    session.listed = path, first + len(lines)
    marked = tuple(p.line for entry in session.engine.breakpoints for p in entry.places if p.path == path)
    session.emit(
        Listing(source.short, path, first, lines, here.line if here and here.path == path else None, marked)
    )
