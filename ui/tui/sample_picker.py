"""What `stdb` shows when it is given no program: the samples."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence

from textual.app import ComposeResult
from textual.binding import Binding

from ..samples import Sample, samples
from .drawing.canvas import Canvas, box
from .drawing.spans import Line, Span, fit, spread, words, wrap
from .drawing.themes import ThemedApp
from .panes.base import key
from .panes.list_pane import RowAt

_SIDE_BY_SIDE = 110
_SOFT_BREAK = re.compile(r"(?<![.:])\n(?! {4}|- ) *")
"""In a docstring: not at a sentence's end, nor before a command or an item of a list."""
_STORY_ROWS = 14
_GREETING = " Choose a sample to debug. For your own program: stdb PROGRAM [ARGS]"


class SampleList(Canvas, can_focus=True):
    BINDINGS = [
        key("up,k", "move(-1)"),
        key("down,j", "move(1)"),
        key("pageup,home", "move(-1000)"),
        key("pagedown,end", "move(1000)"),
        key("enter", "choose"),
    ]

    def __init__(self, offered: Sequence[Sample]) -> None:
        super().__init__()
        self._samples = offered
        self._cursor = self._top = 0

    def paint(self, width: int, height: int) -> Sequence[Line]:
        room = height - 2
        if width >= _SIDE_BY_SIDE:
            left = min(width * 55 // 100, 100)
            boxes = zip(self._list(left, room), self._story(width - left, room), strict=False)
            middle: list[Line] = [[*first, *second] for first, second in boxes]
        else:
            listed = max(room - _STORY_ROWS, room // 3)
            middle = self._list(width, listed) + self._story(width, room - listed)
        keys = [Span(" ↑↓", "key"), Span(" choose "), Span(" enter", "key"), Span(" debug it ")]
        foot = spread(keys, [Span(" q", "key"), Span(" quit ")], width)
        return [
            fit([Span(" stdb ", "badge"), Span(_GREETING)], width, "bar"),
            *middle,
            fit(foot, width, "bar"),
        ]

    def _list(self, width: int, height: int) -> list[Line]:
        self._top = max(min(self._top, self._cursor), self._cursor - height + 3)
        wide = max(len(sample.name) for sample in self._samples)
        rows = [
            fit(
                [Span(f" {sample.name:<{wide}}  ", "bold"), Span(sample.summary, "muted")],
                width - 2,
                "cursor" if index == self._cursor else "",
                RowAt(index),
            )
            for index, sample in enumerate(self._samples)
        ]
        caption = [Span(f" {self._cursor + 1} of {len(rows)} ", "muted")]
        return box(
            rows[self._top :],
            width,
            height,
            [Span(" Samples ", "bold primary")],
            caption=caption,
            strong=True,
        )

    def _story(self, width: int, height: int) -> list[Line]:
        sample = self._samples[self._cursor]
        lines = [[Span(f" {line}", "bold")] for line in wrap(sample.summary, width - 4, 3)]
        for paragraph in sample.description.split("\n\n"):
            parts = _SOFT_BREAK.sub(" ", paragraph).split("\n")
            lines += [[], *(words(f" {line}") for part in parts for line in wrap(part, width - 4, 50))]
        return box(
            [fit(line, width - 2) for line in lines], width, height, [Span(f" {sample.name} ", "bold")]
        )

    def action_move(self, rows: int) -> None:
        self._cursor = max(min(self._cursor + rows, len(self._samples) - 1), 0)
        self.redraw()

    def action_choose(self) -> None:
        self.app.exit(str(self._samples[self._cursor].path))

    def clicked(self, target: Hashable, times: int) -> None:
        if isinstance(target, RowAt):
            self.action_move(target.position - self._cursor)
            if times == 2:
                self.action_choose()

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1)


class SamplePicker(ThemedApp):
    """Its result is the chosen sample's path."""

    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [Binding("q,escape,ctrl+c", "quit", priority=True), Binding("T", "toggle_theme")]

    def compose(self) -> ComposeResult:
        yield SampleList(samples())


def choose_sample() -> str | None:
    path: str | None = SamplePicker().run()
    return path
