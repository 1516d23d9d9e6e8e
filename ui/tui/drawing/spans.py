"""Lines of styled text, and fitting them to a width. No markup is parsed, so any text stays text."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

from ....debugger.pids import titled
from ....debugger.text import printable

_PID = re.compile(r"(<\d+\.\d+\.\d+>)")
_text_of = itemgetter(0)


class Span(NamedTuple):
    text: str
    look: str = ""
    """Words that `SpanStyles` knows, a space between them. Later ones win."""
    target: Hashable = None
    """What a click on it chooses."""


Line = Sequence[Span]


def clean(text: str) -> str:
    """Text that takes one row, and cannot drive the terminal."""
    return text if text.isprintable() else printable(text.expandtabs(4)).replace("\n", "\\n")


@lru_cache(maxsize=4096)
def _cells(text: str) -> int:
    return cell_len(clean(text))


def width_of(line: Line) -> int:
    return sum(map(_cells, map(_text_of, line)))


def fit(line: Line, width: int, look: str = "", target: Hashable = None) -> list[Span]:
    """Pad or cut to exactly `width` cells. `look` and `target` lie under the spans' own."""
    fitted = []
    room, too_long = width, width_of(line) > width
    for span in line:
        text, size = clean(span.text), _cells(span.text)
        if too_long and size >= room:
            text, size = set_cell_size(text, room - 1) + "…" if room > 0 else "", room
        fitted.append(Span(text, f"{look} {span.look}" if look else span.look, span.target or target))
        room -= size
        if room <= 0:
            return fitted
    return [*fitted, Span(" " * room, look, target)]


def spread(left: Line, right: Line, width: int) -> list[Span]:
    """`right` stands at the right edge, and `left` is cut to make room."""
    right = fit(right, min(width_of(right), width))
    return [*fit(left, width - width_of(right)), *right]


def window(line: Line, start: int, length: int) -> list[Span]:
    """Some of a line's characters, at a cost that does not depend on the rest."""
    kept = []
    for span in line:
        if text := span.text[max(start, 0) : max(start + length, 0)]:
            kept.append(span._replace(text=text))
        start -= len(span.text)
    return kept


def pid(text: str, name: str | None = None) -> Span:
    """A thread's pid and name, in its colour."""
    return Span(titled(text, name), f"@{text}")


def words(text: str, look: str = "") -> list[Span]:
    """A sentence in which every pid has its thread's colour."""
    parts = _PID.split(text)
    return [pid(part) if index % 2 else Span(part, look) for index, part in enumerate(parts) if part]


def wrap(text: str, width: int, most: int) -> list[str]:
    """Break after spaces, into at most `most` lines that lose nothing. The last keeps all that is left."""
    lines: list[str] = []
    text, start = clean(text), 0
    while len(lines) < most - 1 and width > 1:
        window = text[start : start + 2 * width]
        head = window[:width] if window.isascii() else chop_cells(window, width)[0]
        if start + len(head) >= len(text):
            break
        cut = head.rfind(" ") + 1
        lines.append(head[:cut] if cut > width // 3 else head or text[start])
        start += len(lines[-1])
    return [*lines, text[start:]]


def first_that_fits(width: int, choices: Iterable[Line]) -> Line:
    """Or else the last."""
    line: Line = ()
    for line in choices:
        if width_of(line) <= width:
            break
    return line
