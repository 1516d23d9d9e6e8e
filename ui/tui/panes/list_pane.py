"""Panes of rows that scroll. Most new panes begin here."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, NamedTuple

from textual import events
from textual.binding import BindingType

from ..drawing.canvas import box
from ..drawing.spans import Line, Span, fit, wrap
from .base import Answer, Pane, PaneHost, key

_WHEEL_ROWS = 3


class Row(NamedTuple):
    line: Line
    item: Any = None
    look: str = ""


class RowAt(NamedTuple):
    """The target of a click on a row."""

    position: int


class ListPane(Pane[Answer]):
    """Rows with a cursor. Fill `rows` in `show`; or, for a long list, override `count` and `row`."""

    EMPTY: ClassVar[str] = ""
    HEADER_ROWS: ClassVar[int] = 0
    BINDINGS: ClassVar[list[BindingType]] = [
        key("up,k", "move(-1)"),
        key("down,j", "move(1)"),
        key("pageup", "page(-1)"),
        key("pagedown", "page(1)"),
        key("home", "move(-1_000_000_000)"),
        key("end", "move(1_000_000_000)"),
        key("enter", "choose"),
    ]

    def __init__(self, host: PaneHost) -> None:
        super().__init__(host)
        self.rows: Sequence[Row] = ()
        self.cursor = self.top = 0
        self._shown = range(0)
        self._margin: int | None = None  # the next painting scrolls the cursor this far into view

    def count(self) -> int:
        return len(self.rows)

    def row(self, index: int, width: int) -> Row:
        return self.rows[index]

    def header(self, width: int, shown: range) -> Sequence[Line]:
        """`HEADER_ROWS` lines that do not scroll. It is called before the rows are made."""
        return ()

    def caption(self) -> Line:
        return ()

    def why_empty(self) -> str:
        return self.EMPTY

    def cursor_look(self) -> str:
        return "cursor" if self.has_focus else ""

    def choose(self, item: Any) -> None:
        """Enter was pressed on a row, or it was clicked."""

    def moved(self) -> None:
        """The user has moved the cursor."""

    @property
    def item(self) -> Any:
        """That of the row under the cursor."""
        return self.row(self.cursor, self.size.width - 2).item if self.cursor < self.count() else None

    @property
    def page(self) -> int:
        return max(self.size.height - 1 - self.closed - self.HEADER_ROWS, 1)

    def go_to(self, index: int, margin: int = 0) -> None:
        self.cursor, self._margin = max(min(index, self.count() - 1), 0), margin

    def _scroll(self) -> range:
        count, page = self.count(), self.page
        self.cursor = max(min(self.cursor, count - 1), 0)
        if self._margin is None and page < len(self._shown) and self.cursor in self._shown:
            self._margin = 1  # the pane has shrunk, and must not lose the cursor's row
        if self._margin is not None:
            margin, self._margin = min(self._margin, (page - 1) // 2), None
            if margin and not self.top - margin <= self.cursor < self.top + page + margin:
                self.top = self.cursor - page // 2
            self.top = max(min(self.top, self.cursor - margin), self.cursor + margin + 1 - page)
        self.top = max(min(self.top, count - page), 0)
        self._shown = range(self.top, min(self.top + page, count))
        return self._shown

    def paint(self, width: int, height: int) -> Sequence[Line]:
        count, shown, inner = self.count(), self._scroll(), width - 2
        body: list[Line] = [fit(line, inner) for line in self.header(inner, shown)] if count else []
        for index in shown:
            row = self.row(index, inner)
            look = f"{row.look} {self.cursor_look()}" if index == self.cursor else row.look
            body.append(fit(row.line, inner, look, RowAt(index)))
        if not count:
            text = self.refusal or (self.why_empty() if self.TITLE in self.snapshot.answers else "")
            body = [fit([Span(f" {line}", "muted")], inner) for line in wrap(text, inner - 2, height)]
        thumb = range(0)
        if count > len(shown):
            size = max(len(shown) ** 2 // count, 1)
            start = self.HEADER_ROWS + (len(shown) - size) * shown.start // (count - len(shown))
            thumb = range(start, start + size)
        return box(
            body,
            width,
            height,
            self.title(width),
            caption=self.caption(),
            footer=self.footer(width),
            strong=self.has_focus,
            closed=self.closed,
            thumb=thumb,
        )

    def action_move(self, rows: int) -> None:
        self.go_to(self.cursor + rows)
        self.moved()
        self.redraw()

    def action_page(self, pages: int) -> None:
        self.top += pages * self.page
        self.action_move(pages * self.page)

    def action_choose(self) -> None:
        if (item := self.item) is not None:
            self.choose(item)

    def clicked(self, target: Hashable, times: int) -> None:
        if isinstance(target, RowAt):
            self.action_move(target.position - self.cursor)
            self.row_clicked(times)
        else:
            super().clicked(target, times)

    def row_clicked(self, times: int) -> None:
        self.action_choose()

    def scroll_rows(self, rows: int) -> None:
        self._margin = None  # or the next painting would scroll back to the cursor
        self.top += rows
        self.redraw()

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(_WHEEL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-_WHEEL_ROWS)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.x == self.size.width - 1 and event.y > 0:
            self.capture_mouse()
            self._drag(event.y)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._drag(event.y)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _drag(self, y: int) -> None:
        top = (y - 1 - self.HEADER_ROWS) * (self.count() - self.page) // max(self.page - 1, 1)
        self.scroll_rows(top - self.top)


class TextPane(ListPane[None]):
    """Rows that only scroll, with no cursor."""

    def cursor_look(self) -> str:
        return ""

    def action_move(self, rows: int) -> None:
        self.scroll_rows(rows)

    def action_page(self, pages: int) -> None:
        self.scroll_rows(pages * self.page)

    def clicked(self, target: Hashable, times: int) -> None:
        if not isinstance(target, RowAt):
            super().clicked(target, times)
