"""A widget that paints itself as lines of spans, and a box to put round them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import cast

from textual import events
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from .spans import Line, Span, fit, width_of
from .themes import ThemedApp


class Canvas(Widget):
    """Only what is in view is ever made, and only the rows that changed are sent to the terminal."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[tuple[Span, ...]] = []
        self._painted = Size(0, 0)

    def paint(self, width: int, height: int) -> Sequence[Line]:
        """At most `height` lines, each fitted to `width`."""
        raise NotImplementedError

    def clicked(self, target: Hashable, times: int) -> None:
        """The user has clicked a span with this target."""

    def redraw(self) -> None:
        if not self.display or not self.size:
            return
        old = self.lines
        self._repaint()
        width = self._painted.width
        changed = [Region(0, y, width, 1) for y, line in enumerate(self.lines) if old[y : y + 1] != [line]]
        if changed:
            self.refresh(*changed)

    def _repaint(self) -> None:
        self._painted = width, height = self.size
        self.lines = [tuple(line) for line in self.paint(width, height)[:height]]
        self.lines += [(Span(" " * width),)] * (height - len(self.lines))

    def render_line(self, y: int) -> Strip:
        if self._painted != self.size:
            self._repaint()
        return cast(ThemedApp, self.app).span_styles.strip(self.lines[y] if y < len(self.lines) else ())

    def target_at(self, x: int, y: int) -> Hashable:
        for span in self.lines[y] if 0 <= y < len(self.lines) else ():
            x -= width_of([span])
            if x < 0:
                return span.target
        return None

    def on_click(self, event: events.Click) -> None:
        if (target := self.target_at(event.x, event.y)) is not None:
            self.clicked(target, event.chain)


def box(
    body: Sequence[Line],
    width: int,
    height: int,
    title: Line,
    *,
    caption: Line = (),
    footer: Line = (),
    strong: bool = False,
    closed: bool = True,
    thumb: range = range(0),
) -> list[Line]:
    """A frame round lines that are `width - 2` wide. One that is not `closed` has no bottom edge.

    `caption` stands at the right of the top edge, `footer` in the bottom one, and `thumb` marks the right.
    """
    look = "primary" if strong else "faint"
    across, side, corners = ("━", "┃", "┏┓┗┛") if strong else ("─", "│", "╭╮╰╯")

    def edge(ends: str, left: Line, right: Line) -> Line:
        room = max(width - 4, 0)
        left = fit(left, min(width_of(left), room))
        room -= width_of(left)
        right = right if width_of(right) < room else ()
        rule = Span(across * (room - width_of(right)), look)
        return fit([Span(ends[0] + across, look), *left, rule, *right, Span(across + ends[1], look)], width)

    wall, grip, blank = Span(side, look), Span("█", look), [Span(" " * (width - 2))]
    rows = [
        [wall, *(body[y] if y < len(body) else blank), grip if y in thumb else wall]
        for y in range(height - 1 - closed)
    ]
    return [edge(corners[:2], title, caption), *rows, *([edge(corners[2:], (), footer)] if closed else [])]
